import type { Fault } from "../../domain/findings.ts";
import { UNKNOWN } from "../../domain/unknown.ts";
import type { Named } from "../../filesystem/named.ts";
import { readFile } from "../../filesystem/nodes.ts";
import type { Lookup } from "../../filesystem/view.ts";
import { checkAccess } from "../access/permissions.ts";
import { isElf } from "../elf/elf.ts";
import { notFound } from "../files/missing.ts";
import type { Process } from "../process/process.ts";
import { HEAD_SIZE, identify, type NonProgram, notAProgram, parseShebang } from "./formats.ts";

/** How far execve gets with a path. */
export type Execution =
  | { outcome: "unknown"; asked: string; path: string }
  | { outcome: "refused"; fault: Fault }
  | { outcome: "unrecognised"; file: Named; format: NonProgram }
  /** `scripts` are those whose #! lines led to this binary, outermost first. */
  | { outcome: "binary"; file: Named; argv: string[]; scripts: Named[] };

const MOST_NESTED_SCRIPTS = 5;

/** Follows #! lines down to the binary that will really run. */
export function execute(first: string, firstArgv: string[], process: Process): Execution {
  let [path, argv] = [first, firstArgv];
  const scripts: Named[] = [];
  const refuse = (fault: Fault): Execution => ({ outcome: "refused", fault });

  for (;;) {
    const script = scripts.at(-1)?.asked;
    const lookup = process.view.lookup(path, { cwd: process.cwd });
    const file = openForExec(path, lookup, process);
    if (!file) return { outcome: "unknown", asked: path, path: lookup.path };
    if ("rule" in file) return refuse(script ? asInterpreterFault(file, script) : file);

    const head = readFile(file.node, 0, HEAD_SIZE);
    if (file.node.mounted && head.toString().startsWith(UNKNOWN))
      return { outcome: "unknown", asked: path, path: lookup.path };
    if (isElf(head)) return { outcome: "binary", file, argv, scripts };
    const shebang = parseShebang(head);
    if (!shebang) {
      const format = identify(file.node);
      return script
        ? refuse(asInterpreterFault(notAProgram(path, format), script))
        : { outcome: "unrecognised", file, format };
    }
    // The kernel needs no read permission, but the interpreter opens the script like any file.
    const denied = checkAccess(process, "read", path, lookup);
    if (denied) return refuse({ ...denied, message: `${denied.message}, and a script must be read to run` });
    if (scripts.push(file) > MOST_NESTED_SCRIPTS) {
      const message = `${first} has more nested #! interpreters than Linux allows: ${scripts.map(({ asked }) => asked).join(" > ")}`;
      return refuse({
        rule: "missing-interpreter",
        severity: "error",
        path: first,
        message,
        hint: "name a binary in its #! line",
      });
    }
    argv = [shebang.interpreter, ...(shebang.argument === undefined ? [] : [shebang.argument]), path, ...argv.slice(1)];
    path = shebang.interpreter;
  }
}

/** The checks that programs, interpreters and ELF loaders all pass. Undefined if the file arrives at run time. */
export function openForExec(asked: string, lookup: Lookup, process: Process): Named | Fault | undefined {
  if (lookup.status === "unknown") return undefined;
  if (lookup.status === "missing") return notFound(process.view, asked, lookup, process.cwd);
  const { path, node } = lookup;
  if (node.type === "file") return checkAccess(process, "execute", asked, lookup) ?? { asked, path, node };
  const [inside] = node.type === "directory" ? node.children.keys() : [];
  return {
    rule: "not-executable",
    severity: "error",
    path: asked,
    message: `${asked} is ${node.type === "directory" ? "a directory" : "a device or pipe"}, not a program`,
    hint: inside
      ? `name the program in it, such as ${asked}/${inside}, or correct the COPY`
      : "copy the program itself to this path",
  };
}

/** Reports an interpreter's fault as a fault of the script that names it. */
export function asInterpreterFault(fault: Fault, script: string): Fault {
  if (fault.rule !== "not-found") return { ...fault, chain: [`${script}:1`, ...(fault.chain ?? [])] };
  const name = fault.path;
  const base = { ...fault, rule: "missing-interpreter", path: script, subject: name } as const;
  if (name.endsWith("\r")) {
    const message = `${script} has CRLF line endings, so its #! line names "${name}", which does not exist`;
    return {
      ...base,
      message,
      hint: "save the file with LF line endings; in .gitattributes, *.sh text eol=lf",
      evidence: [],
    };
  }
  const hint = name.includes(" ")
    ? "Linux passes all the rest of a #! line as one argument: use env -S, or move the options into the script"
    : `install ${name} in the final stage, or name an interpreter that the image has`;
  return { ...base, message: `the interpreter of ${script} is missing: ${fault.message}`, hint };
}
