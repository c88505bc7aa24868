// find and xargs: scripts list their drop-ins with them, and change whole trees.

import { posix } from "node:path";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Arguments } from "../process/arguments.ts";
import { type Outcome, ran, together, uncertain } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { namesIn } from "../process/reads.ts";
import { noteWrite } from "../process/writes.ts";
import { ACTION, parseExpression } from "./find-expression.ts";
import { handOver } from "./hand-over.ts";
import { type Invocation, MULTI_CALL, type ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

const FINDUTILS = ["findutils", ...MULTI_CALL];

export const FIND: ProgramModel[] = [
  { names: /^find$/, marks: FINDUTILS, follow: find },
  { names: /^xargs$/, marks: FINDUTILS, follow: xargs },
];

const MOST_FILES = 200;

function find(invocation: Invocation): Outcome {
  const { process } = invocation;
  const args = invocation.args.filter((arg) => !/^-([LHP]|follow)$/.test(arg));
  const first = args.findIndex((arg) => /^[-!(]/.test(arg));
  const [given, expression] = first < 0 ? [args, []] : [args.slice(0, first), args.slice(first)];
  const roots = given.length > 0 ? given : ["."];
  const at = expression.findIndex((arg) => /^-(exec|execdir|delete)$/.test(arg));
  const follows = invocation.args.some((arg) => /^-(L|follow)$/.test(arg));
  // -H follows only the links that are roots.
  const starts = invocation.args.includes("-H") ? roots.map((root) => root.replace(/\/?$/, "/")) : roots;
  // Without an action, find prints what the whole expression selects.
  const hasAction = at >= 0 || expression.some((arg) => ACTION.test(arg));
  const tests = hasAction ? expression.slice(0, at < 0 ? undefined : at) : ["(", ...expression, ")"];
  const paths = search(starts, tests, follows, process);
  const format = expression.includes("-printf")
    ? expression[expression.indexOf("-printf") + 1]
    : expression.includes("-print0")
      ? "%p\\0"
      : "%p\\n";
  if (at < 0) return ran({ output: paths?.map((path) => show(path, format)).join("") });
  if (paths?.length === 0) return ran({ output: "" });
  if (expression[at] === "-delete") {
    for (const path of paths ?? roots) noteWrite(path, process);
    return ran();
  }
  const end = expression.findIndex((arg, index) => index > at && (arg === ";" || arg === "+"));
  const command = expression.slice(at + 1, end < 0 ? undefined : end);
  const each =
    paths?.length && expression[at] === "-exec" ? paths : roots.map((root) => `${root.replace(/\/$/, "")}/${UNKNOWN}`);
  // The tests may select the roots themselves too.
  if (each !== paths && /^ch(mod|own|grp)$/.test(command[0] ?? "")) each.push(...roots);
  const all = together(
    each.map((path) =>
      runSide(
        invocation,
        command.map((word) => word.replaceAll("{}", path)),
      ),
    ),
  );
  // With `;`, find succeeds whatever its command does.
  const outcome = each === paths && expression[end] === "+" ? all : uncertain(all);
  return ran({
    faults: each === paths ? outcome.faults : outcome.faults.filter(({ rule }) => rule !== "not-writable"),
  });
}

function show(path: string, format = UNKNOWN): string {
  const parts: Record<string, string> = { "%p": path, "%f": posix.basename(path), "\\n": "\n", "\\0": "\0" };
  return format.replace(/[%\\]./g, (directive) => parts[directive] ?? UNKNOWN);
}

function runSide(invocation: Invocation, argv: string[]): Outcome {
  return handOver(invocation, argv, invocation.process.with({ isMain: false, input: undefined }));
}

/** The paths that pass the tests. Undefined if those, or the files, are not known. */
function search(roots: string[], expression: string[], follow: boolean, process: Process): string[] | undefined {
  const parsed = parseExpression(expression, process);
  if (!parsed) return undefined;
  const { test, depths } = parsed;
  const found: string[] = [];
  const pending = roots.map((path) => ({ path, depth: 0 })).reverse();
  for (let next = pending.pop(), seen = 0; next; next = pending.pop()) {
    const { path, depth } = next;
    const lookup = process.view.lookup(path, { cwd: process.cwd, follow: follow || path.endsWith("/") });
    if (lookup.status === "unknown" || ++seen > 10 * MOST_FILES || found.length > MOST_FILES) return undefined;
    if (depth === 0 && process.world.mayBeWritten(`${lookup.path}/*`)) return undefined;
    if (lookup.status === "missing") continue;
    const passes = depth >= depths["-mindepth"] && test(path, lookup.node);
    if (passes === undefined) return undefined;
    if (passes) found.push(path);
    const names = lookup.node.type === "directory" && depth < depths["-maxdepth"] ? namesIn(path, process) : [];
    if (!names || names.length > 10 * MOST_FILES) return undefined;
    pending.push(
      ...names.toReversed().map((name) => ({ path: `${path.replace(/\/$/, "")}/${name}`, depth: depth + 1 })),
    );
  }
  return expression.includes("-quit") ? found.slice(0, 1) : found;
}

function xargs(invocation: Invocation): Outcome {
  const { input } = invocation.process;
  const args = new Arguments(invocation.args, SYNTAX.xargs);
  const isPlain =
    input !== undefined &&
    isKnown(input) &&
    !/["'\\]/.test(input) &&
    args.hasOnly("0 r I i n P null replace no-run-if-empty");
  const words = isPlain
    ? input.split(args.has("0 null") ? "\0" : args.has("I i replace") ? "\n" : /\s+/).filter(Boolean)
    : undefined;
  if (args.operands.length === 0)
    return ran({ output: words && args.hasOnly("r") ? `${words.join(" ")}\n` : undefined });
  const mayNotRun = args.has("r I i replace no-run-if-empty");
  if (words?.length === 0 && mayNotRun) return ran({ output: "" });
  const marker = args.has("I i replace") ? args.get("I i replace") || "{}" : undefined;
  const commands = marker
    ? (words?.slice(0, MOST_FILES) ?? [UNKNOWN]).map((word) =>
        args.operands.map((operand) => operand.replaceAll(marker, word)),
      )
    : [[...args.operands, ...(words && !args.has("n") ? words : [UNKNOWN_WORDS])]];
  const all = together(commands.map((argv) => runSide(invocation, argv)));
  return words || !mayNotRun ? all : uncertain(all);
}
