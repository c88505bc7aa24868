// Programs that execute a command as another user.

import { parseUser } from "../../domain/container.ts";
import type { Fault } from "../../domain/findings.ts";
import { FILLED, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { accountsOf } from "../access/accounts.ts";
import { ANYONE, resolveUser } from "../access/identity.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, type Outcome, ran } from "../process/outcome.ts";
import { ANY_VARIABLE, Process } from "../process/process.ts";
import { handOver, unfollowed } from "./hand-over.ts";
import { type Invocation, type ProgramModel, UTIL_LINUX } from "./model.ts";

export const USER_SWITCHERS: ProgramModel[] = [
  { names: /^(gosu(-\w+)?|su-exec)$/, marks: ["user-spec", "tianon/gosu"], follow: userThenCommand },
  { names: /^(s6-)?setuidgid$/, marks: ["setuidgid"], follow: userThenCommand },
  { names: /^setpriv$/, marks: UTIL_LINUX, follow: setpriv },
  { names: /^(su|runuser)$/, marks: [...UTIL_LINUX, "login.defs"], follow: su },
  { names: /^(sudo|doas)$/, marks: ["sudoers", "SUDO_", "doas.conf"], follow: sudo },
  { names: /^chpst$/, marks: ["-u user[:group]", "BusyBox v"], follow: chpst },
];

/** The process as `user[:group]`, or why there is no such user. */
export function asUser(spec: string, process: Process, setBy: string): Process | Fault {
  const { identity: user, fault } = resolveUser(process.view, parseUser(spec, setBy));
  const home = accountsOf(process.view).find(({ uid }) => uid === user.uid)?.home || FILLED;
  return fault ?? process.with({ user, env: new Map([...process.env, ["HOME", home]]) });
}

/** Executes a command as a user; with none, as the same one. */
export function runAs(
  invocation: Invocation,
  spec: string | undefined,
  argv: string[],
  process = invocation.process,
): Outcome {
  // An unquoted `$UID:$GID` is one word, whatever its values. A bare `$USER` may be none, or the whole command.
  if (spec?.includes(UNKNOWN_WORDS) && !spec.includes(":"))
    return unfollowed(invocation, "its arguments are only known at run time");
  const next = spec === undefined ? process : asUser(spec, process, invocation.file.asked);
  return next instanceof Process ? handOver(invocation, argv, next) : failed(next);
}

function userThenCommand(invocation: Invocation): Outcome {
  const [spec, ...argv] = invocation.args;
  return spec === undefined || spec.startsWith("-") ? ran() : runAs(invocation, spec, argv);
}

function setpriv(invocation: Invocation): Outcome {
  const valued = "reuid regid ruid euid rgid egid groups inh-caps ambient-caps bounding-set securebits pdeathsig";
  const args = new Arguments(invocation.args, { valued, inOrder: true });
  if (args.has("d dump")) return ran();
  const [user, group] = [args.get("reuid euid"), args.get("regid egid")];
  // Capabilities that it keeps, and groups that it names, may open any file.
  const isPlain = !args.has("ambient-caps groups keep-groups") && (user === undefined || group !== undefined);
  if (!isPlain) return handOver(invocation, args.operands, invocation.process.with({ user: ANYONE }));
  if (user === undefined) return handOver(invocation, args.operands);
  const { view } = invocation.process;
  const setting = { ...parseUser(`${user}:${group}`, invocation.file.asked), imageGroups: args.has("init-groups") };
  const { identity, fault } = resolveUser(view, setting);
  return fault ? failed(fault) : handOver(invocation, args.operands, invocation.process.with({ user: identity }));
}

/** These read PAM's and their own settings, which may add to the environment and to the search paths. */
function withSession(process: Process): Process {
  const searchPaths = ["PATH", "LD_LIBRARY_PATH"].map(
    (name) => [name, `${UNKNOWN}:${process.env.get(name) ?? ""}`] as const,
  );
  const env = new Map([...process.env, ...searchPaths, ["USER", FILLED], ["LOGNAME", FILLED]]);
  return process.with({ env, mayBeSet: ANY_VARIABLE });
}

function su(invocation: Invocation): Outcome {
  const valued = "c command session-command s shell g group G supp-group u user w whitelist-environment";
  const direct = new Arguments(invocation.args, { valued, inOrder: true });
  const process = withSession(invocation.process);
  if (direct.has("u user")) return runAs(invocation, direct.get("u user"), direct.operands, process);
  const args = new Arguments(invocation.args, { valued });
  const [user = "root", ...rest] = args.operands.filter((operand) => operand !== "-");
  const isLogin = args.has("l login") || args.operands.includes("-");
  const shell =
    args.get("s shell") ??
    (args.has("m p preserve-environment")
      ? undefined
      : accountsOf(process.view).find(({ name }) => name === user)?.shell);
  const command = args.get("c command session-command");
  const argv = [shell || "/bin/sh", ...(command === undefined ? [] : ["-c", command]), ...rest];
  return runAs(
    invocation,
    args.has("g group G supp-group") ? UNKNOWN : user,
    argv,
    isLogin ? process.with({ cwd: UNKNOWN }) : process,
  );
}

function sudo(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, { valued: "u user g group C D chdir h p r t T U", inOrder: true });
  if (args.has("l v k K V")) return ran();
  if (args.has("i s login shell D chdir")) return unfollowed(invocation);
  const at = args.operands.findIndex((operand) => !operand.includes("="));
  const process = withSession(invocation.process);
  const settings = args.operands
    .slice(0, Math.max(at, 0))
    .map((text) => [text.slice(0, text.indexOf("=")), text.slice(text.indexOf("=") + 1)] as const);
  const user = args.has("g group") ? UNKNOWN : (args.get("u user") ?? "0").replace(/^#/, "");
  return runAs(
    invocation,
    user,
    args.operands.slice(settings.length),
    process.with({ env: new Map([...process.env, ...settings]) }),
  );
}

function chpst(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, { valued: "u U b e / C n l L m d o p f c r t", inOrder: true });
  if (args.has("/")) return unfollowed(invocation, "it changes the root directory");
  const { process } = invocation;
  const next = process.with({
    cwd: args.has("C") ? UNKNOWN : process.cwd,
    ...(args.has("e U") && { mayBeSet: ANY_VARIABLE }),
  });
  const spec = args.get("u")?.replace(/^:/, "");
  return runAs(invocation, spec && spec.split(":").length > 2 ? UNKNOWN : spec, args.operands, next);
}
