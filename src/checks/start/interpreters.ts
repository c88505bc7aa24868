import type { Fault } from "../../foundation/findings.ts";
import { isKnown } from "../../foundation/unknown.ts";
import { checkAccess } from "../access/permissions.ts";
import { notFound } from "../files/missing.ts";
import type { Process } from "./process.ts";
import { afterOptions } from "./wrappers.ts";

/** The file that an interpreter is told to run. An option that is not listed may change that, and ends the attempt. */
type MainFile = (args: string[]) => string | undefined;

const firstOperand =
  (flags: RegExp, valued?: RegExp): MainFile =>
  (args) =>
    afterOptions(args, flags, valued)?.[0];

const jar: MainFile = (args) => {
  const at = args.indexOf("-jar");
  // What an unknown word or an @file holds may name a class, or ask for the version.
  const isPlain = at >= 0 && args.slice(0, at).every((arg) => /^-(D|X|ea|server|javaagent:|-[\w-]+=)/.test(arg));
  return isPlain ? args[at + 1] : undefined;
};

const node: MainFile = (args) => {
  const [path] = afterOptions(args, /^--(max[\w-]+=\d+|enable-source-maps|no-warnings|no-deprecation)$/) ?? [];
  // Without an extension, Node tries several.
  return path && /\.[cm]?[jt]s$/.test(path) ? path : undefined;
};

const INTERPRETERS: [RegExp, MainFile][] = [
  [/^(platform-)?python[\d.]*$/, firstOperand(/^-[BbdEIOqsSu]+$|^-[WX].+/, /^-[WX]$/)],
  [/^node(js)?$/, node],
  [/^(perl|ruby)[\d.]*$/, firstOperand(/^-[wWT]+$|^-I.+/, /^-I$/)],
  [/^php[\d.]*$/, firstOperand(/^-[fnq]$|^-d.+/, /^-[cd]$/)],
  [/^java$/, jar],
];

/** `python3 /app/main.py` and `java -jar app.jar` need that file. What the file then loads is not followed. */
export function checkMainFile(names: string[], args: string[], process: Process): Fault[] {
  const path = INTERPRETERS.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1](args);
  if (!path || !isKnown(path) || path.startsWith("-") || path.includes("*")) return [];
  const { view, cwd } = process;
  const lookup = view.lookup(path, { cwd });
  if (lookup.status === "unknown") return [];
  const fault =
    lookup.status === "missing" ? notFound(view, path, lookup, cwd) : checkAccess(process, "read", path, lookup);
  if (!fault) return [];
  return [process.mayAppear(lookup.path, false) ? { ...fault, severity: "warning" } : fault];
}
