import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { type Dialect, describeShell, USE_BASH } from "./dialect.ts";
import { withItem } from "./state.ts";

const LETTERS: Record<string, string> = { e: "errexit", a: "allexport", f: "noglob", n: "noexec", u: "nounset" };

const NAMES = `allexport braceexpand debug emacs errexit errtrace functrace hashall histexpand history ignoreeof
  interactive interactive-comments keyword monitor noclobber noexec noglob nolog notify nounset onecmd physical pipefail
  posix privileged stdin verbose vi xtrace`.split(/\s+/);

/** What `set -o` lists. */
export function optionNames({ hasPipefail }: Dialect): string[] {
  return NAMES.filter((name) => name !== "pipefail" || hasPipefail);
}

export interface ShellOptions {
  options: ReadonlySet<string>;
  operands: string[];
  setsArguments: boolean;
  /** An option that this shell refuses. */
  fault?: Fault;
}

/** The options of `set`, and of a shell's own command line. A letter without a long name here is stored as it is. */
export function parseShellOptions(
  args: string[],
  before: ReadonlySet<string>,
  dialect: Dialect,
  script: string,
): ShellOptions {
  const operands = [...args];
  let options = before;
  const refuse = (option: string, hint: string): ShellOptions => {
    const message = `${describeShell(dialect)} refuses the option "${option}" of ${script}`;
    return {
      options,
      operands,
      setsArguments: false,
      fault: { rule: "script-syntax", severity: "error", path: script, distinct: option, message, hint },
    };
  };

  for (let arg = operands[0]; arg !== undefined && /^[-+]/.test(arg); arg = operands[0]) {
    operands.shift();
    if (arg === "--" || arg === "-") return { options, operands, setsArguments: arg === "--" || operands.length > 0 };
    if (!isKnown(arg)) return { options: new Set(), operands: [UNKNOWN_WORDS], setsArguments: true };
    if (/[^\w+-]/.test(arg))
      return refuse(arg, "on a #! line all options are one argument: move them into a set command");
    for (const letter of arg.startsWith("--") ? [arg] : arg.slice(1)) {
      const name = letter === "o" || letter === "O" ? (operands.shift() ?? "") : (LETTERS[letter] ?? letter);
      if (letter === "o" && name !== "" && isKnown(name) && !NAMES.includes(name))
        return refuse(name, "correct the option's name");
      const isBashOnly =
        name === "pipefail"
          ? !dialect.hasPipefail
          : dialect.kind === "dash" && /^([BHPThk]|errtrace|functrace|posix)$/.test(name);
      if (isBashOnly) return refuse(name.length === 1 ? `-${name}` : name, USE_BASH);
      options = withItem(options, name, arg.startsWith("-"));
    }
  }
  // `set $FLAGS` may have turned anything off.
  return {
    options: operands[0]?.startsWith(UNKNOWN_WORDS) ? new Set() : options,
    operands,
    setsArguments: operands.length > 0,
  };
}
