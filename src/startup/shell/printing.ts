import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { Flow } from "./flow.ts";
import type { Call } from "./shell.ts";
import { assign, forgetVariables } from "./state.ts";

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\\": "\\", 0: "\0" };

function withEscapes(text: string): string {
  return text.replace(/\\(0\d+|.)/gs, (_, letter) => ESCAPES[letter] ?? UNKNOWN);
}

export function echo({ state, scope }: Call, args: string[]): Flow {
  const isDash = scope.shell.dialect.kind === "dash";
  const at = args.findIndex((arg, index) => !(isDash ? arg === "-n" && index === 0 : /^-[neE]+$/.test(arg)));
  const [flags, words] = at < 0 ? [args.join(""), []] : [args.slice(0, at).join(""), args.slice(at)];
  const text = words.join(" ").replaceAll(UNKNOWN_WORDS, UNKNOWN);
  const line = (isDash || flags.includes("e") ? withEscapes(text) : text) + (flags.includes("n") ? "" : "\n");
  return { ok: scope.shell.write(state, scope, line) };
}

export function printf({ state, scope }: Call, args: string[]): Flow {
  const [variable, ...rest] = args[0] === "-v" ? args.slice(1) : [undefined, ...args];
  const [pattern = "", ...values] = (rest[0] === "--" ? rest.slice(1) : rest) as string[];
  const text = format(pattern, values);
  if (variable === undefined) return { ok: scope.shell.write(state, scope, text) };
  return {
    ok: /^\w+$/.test(variable)
      ? assign(state, variable, [text])
      : forgetVariables(state, [variable.replace(/\[.*/s, "")]),
  };
}

function format(pattern: string, values: string[]): string {
  if (!isKnown(pattern) || values.includes(UNKNOWN_WORDS) || pattern.length * values.length > 100_000) return UNKNOWN;
  const left = values.toReversed();
  const once = (): string =>
    pattern.replace(/%[-+ #\d.*]*.|\\(0\d+|.)/gs, (directive) => {
      if (directive.startsWith("\\")) return withEscapes(directive);
      if (directive === "%%") return "%";
      const value = left.pop() ?? "";
      if (directive === "%b") return withEscapes(value);
      const isPlain =
        directive === "%d" ? /^(0|-?[1-9]\d*)$/.test(value) : directive === "%q" && /^[\w./:=-]+$/.test(value);
      return directive === "%s" || isPlain ? value : UNKNOWN;
    });
  // The format is used again until the values run out.
  let text = once();
  while (left.length > 0 && left.length < values.length) text += once();
  return text;
}
