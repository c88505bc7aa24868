import { asPossible, type Fault } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { checkReadable } from "../kernel/execve.ts";
import type { Process } from "../process/process.ts";
import { afterOptions } from "./wrappers.ts";

/** The file that an interpreter is told to run. An option that is not listed may change that, and ends the attempt. */
type MainFile = (args: string[]) => string | undefined;

type Interpreter = [name: RegExp, symbol: string, mainFile: MainFile];

const firstOperand =
  (flags: RegExp, valued?: RegExp): MainFile =>
  (args) =>
    afterOptions(args, flags, valued)?.[0];

const jar: MainFile = (args) => {
  const at = args.indexOf("-jar");
  // In `java $JAVA_OPTS -jar`, what is not known is taken for options.
  const isOption = (arg: string): boolean => !isKnown(arg) || /^-(D|X|ea|server|javaagent:|-[\w-]+=)/.test(arg);
  return at >= 0 && args.slice(0, at).every(isOption) ? args[at + 1] : undefined;
};

const node: MainFile = (args) => {
  const [path] = afterOptions(args, /^--(max[\w-]+=\d+|enable-source-maps|no-warnings|no-deprecation)$/) ?? [];
  // Without an extension, Node tries several.
  return path && /\.[cm]?[jt]s$/.test(path) ? path : undefined;
};

/** A program may be called `node` and be something else, so each must also have one of its interpreter's symbols. */
const INTERPRETERS: Interpreter[] = [
  [/^(platform-)?python[\d.]*$/, "\0Py_", firstOperand(/^-[BbdEIOqsSu]+$|^-[WX].+/, /^-[WX]$/)],
  [/^node(js)?$/, "\0_ZN4node5Start", node],
  [/^perl[\d.]*$/, "\0perl_run", firstOperand(/^-[wWT]+$|^-I.+/, /^-I$/)],
  [/^ruby[\d.]*$/, "\0ruby_run_node", firstOperand(/^-[wW]+$|^-I.+/, /^-I$/)],
  [/^php[\d.]*$/, "\0zend_", firstOperand(/^-[fnq]$|^-d.+/, /^-[cd]$/)],
  [/^java$/, "\0JLI_Launch", jar],
];

/** Linkers put the names of dynamic symbols near the start. */
const SEARCHED = 16 * 2 ** 20;

const interpretersIn = oncePerFile((file) => {
  const head = readFile(file, 0, SEARCHED);
  return INTERPRETERS.filter(([, symbol]) => head.includes(symbol));
});

/** `python3 /app/main.py` and `java -jar app.jar` need that file. What the file then loads is not followed. */
export function checkMainFile(program: FileNode, names: string[], args: string[], process: Process): Fault[] {
  const isNamed = ([pattern]: Interpreter): boolean => names.some((name) => pattern.test(name));
  const path = INTERPRETERS.some(isNamed) ? interpretersIn(program).find(isNamed)?.[2](args) : undefined;
  if (!path || !isKnown(path) || path.startsWith("-") || path.includes("*")) return [];
  const lookup = process.view.lookup(path, { cwd: process.cwd });
  const fault = checkReadable(path, lookup, process);
  if (!fault) return [];
  return [process.mayAppear(lookup.path, false) ? asPossible(fault) : fault];
}
