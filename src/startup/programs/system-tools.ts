// Tools that scripts use to find paths, users and the platform, and what they would print.

import { posix } from "node:path";
import { FILLED, isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { accountsOf, groupsOf } from "../access/accounts.ts";
import { findProgram } from "../kernel/search-path.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, type Outcome, printed, ran } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { namesIn } from "../process/reads.ts";
import { checkWrite, noteWrite } from "../process/writes.ts";
import { COREUTILS, type Invocation, type ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

const line = (text: string | undefined): Outcome => printed(text === undefined ? undefined : `${text}\n`);
const NO: Outcome = ran({ succeeds: false, output: "" });

function tool(
  names: RegExp,
  follow: (args: Arguments, invocation: Invocation) => Outcome,
  marks = COREUTILS,
): ProgramModel {
  return {
    names,
    marks,
    follow: (invocation) =>
      invocation.args.every(isKnown) ? follow(new Arguments(invocation.args), invocation) : ran(),
  };
}

const MACHINES: Record<string, string> = {
  amd64: "x86_64",
  arm64: "aarch64",
  ppc64le: "ppc64le",
  s390x: "s390x",
  riscv64: "riscv64",
};

export const SYSTEM_TOOLS: ProgramModel[] = [
  tool(/^(true|false)$/, (_, { name }) => (name === "true" ? printed("") : NO)),
  tool(/^(id|whoami)$/, identity),
  tool(/^(uname|arch)$/, (args, { name, process }) => {
    const machine = MACHINES[process.subject.image.platform.architecture];
    if (name === "arch" || (args.has("m") && args.hasOnly("m"))) return line(machine);
    return line(args.hasOnly("s") ? "Linux" : args.has("a") ? `Linux ${UNKNOWN}` : undefined);
  }),
  tool(/^dirname$/, ({ operands }) => line(operands.length === 1 ? posix.dirname(operands[0] ?? "") : undefined)),
  tool(/^basename$/, (args) =>
    line(
      args.hasOnly("") && args.operands.length <= 2
        ? posix.basename(args.operands[0] ?? "", args.operands[1]) || args.operands[0]?.charAt(0)
        : undefined,
    ),
  ),
  tool(/^(readlink|realpath)$/, resolve),
  tool(/^ls$/, list),
  tool(/^printenv$/, ({ operands: [name] }, { process }) =>
    name === undefined || process.env.has(name) || process.mayBeSet(name) ? line(process.env.get(name ?? "")) : NO,
  ),
  { names: /^mktemp$/, marks: COREUTILS, follow: makeTemporary },
  { names: /^which$/, marks: ["PATH"], isShellScript: true, follow: which },
];

function identity(args: Arguments, { name, process }: Invocation): Outcome {
  const { view, user } = process;
  if (args.operands.length > 0) return accountId(args, process);
  if (view.lookup("/etc/passwd").status === "unknown" && (name === "whoami" || args.has("n"))) return ran();
  const account = accountsOf(view).find(({ uid }) => uid === user.uid);
  if (name === "whoami" || (args.has("u") && args.has("n"))) return line(account?.name);
  if (args.has("g") && args.has("n")) return line(groupsOf(view).find(({ gid }) => gid === user.gid)?.name);
  return line((args.has("u") ? user.uid : args.has("g") ? user.gid : undefined)?.toString());
}

/** `id -u NAME` and `id -g NAME`. A name that is not in /etc/passwd may still come from NSS. */
function accountId(args: Arguments, process: Process): Outcome {
  const account = accountsOf(process.view).find(({ name }) => name === args.operands.join(" "));
  const mayDiffer = process.env.has("NSS_WRAPPER_PASSWD") || process.mayAppear("/etc/passwd", false);
  if (!account || mayDiffer || !args.hasOnly("u g")) return ran();
  return line(String(args.has("u") ? account.uid : args.has("g") ? account.gid : FILLED));
}

function resolve(args: Arguments, { name, process }: Invocation): Outcome {
  const follow = name === "realpath" || args.has("f e m");
  if (args.operands.length !== 1 || !args.hasOnly("f e m")) return ran();
  const lookup = process.view.lookup(args.operands[0] ?? "", { cwd: process.cwd, follow });
  if (lookup.status === "unknown")
    return line(process.world.hasWritten(lookup.mount) || !follow ? undefined : lookup.path);
  if (lookup.status === "missing")
    return line(follow && !args.has("e") && lookup.at === lookup.path ? lookup.path : undefined);
  if (follow) return line(lookup.path);
  return lookup.node.type === "symlink" ? line(lookup.node.target) : NO;
}

function list(args: Arguments, { process }: Invocation): Outcome {
  const operands = args.operands.length > 0 ? args.operands : ["."];
  const lookups = operands.map((path) => process.view.lookup(path, { cwd: process.cwd }));
  const [first] = lookups;
  if (!args.hasOnly("1 A d") || !first) return ran();
  if (lookups.every((lookup) => lookup.status === "found" && (args.has("d") || lookup.node.type !== "directory")))
    return line(operands.toSorted().join("\n"));
  if (lookups.length > 1 || first.status === "unknown" || process.mayAppear(`${first.path}/*`, false)) return ran();
  const names = first.status === "found" ? namesIn(first.path, process) : undefined;
  if (first.status === "missing") return NO;
  return printed(
    names
      ?.filter((name) => args.has("A") || !name.startsWith("."))
      .map((name) => `${name}\n`)
      .join(""),
  );
}

function makeTemporary({ args: given, process }: Invocation): Outcome {
  const args = new Arguments(given, SYNTAX.mktemp);
  const [template] = args.operands;
  if (template?.startsWith("/") && args.hasOnly("d directory q u")) {
    const path = template.replace(/X{3,}[^/]*$/, UNKNOWN);
    noteWrite(path, process);
    return ran({ output: `${path}\n` });
  }
  if (template !== undefined || !args.hasOnly("d directory q t u")) return line(FILLED);
  const folder = process.env.get("TMPDIR") || "/tmp";
  const fault = args.has("u") ? undefined : checkWrite(`${folder}/tmp.XXXXXXXXXX`, "entry", process);
  if (fault) return failed(fault);
  noteWrite(`${folder}/tmp.${UNKNOWN}`, process);
  return ran({ output: `${folder}/tmp.${UNKNOWN}\n` });
}

function which({ args, process }: Invocation): Outcome {
  const [name = "", ...others] = args;
  if (others.length > 0 || !isKnown(name) || name.startsWith("-")) return ran();
  if (name === "") return NO;
  const program = findProgram(name, process);
  return typeof program === "object" ? { ...failed(program), isAnswer: true } : line(program);
}
