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
import { holds, type Invocation, type ProgramModel, UTIL_LINUX } from "./model.ts";
import { checkOwner } from "./operands.ts";
import { refusedAfterCommand, refuseOption } from "./refusals.ts";
import { SYNTAX } from "./syntax.ts";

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

/** The same for a program that needs the user's entry, and may be given other groups. Those may open any file. */
export function runAsAccount(
  invocation: Invocation,
  user: string | undefined,
  groups: (string | undefined)[],
  argv: string[],
  process = invocation.process,
): Outcome {
  const named = groups.filter((group) => group !== undefined);
  const [name, ownGroup] = user?.split(":") ?? [];
  const fault = checkOwner(invocation, name, [ownGroup, ...named].join(), true);
  return fault ? failed(fault) : runAs(invocation, named.length > 0 ? UNKNOWN : user, argv, process);
}

function userThenCommand(invocation: Invocation): Outcome {
  const [spec, ...argv] = invocation.args;
  return spec === undefined || spec.startsWith("-") ? ran() : runAs(invocation, spec, argv);
}

function setpriv(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, SYNTAX.setpriv);
  if (args.has("d dump")) return ran();
  const [user, group] = [args.get("reuid euid"), args.get("regid egid")];
  if (args.has("regid egid rgid") && !args.has("clear-groups init-groups keep-groups groups") && !args.isOpen)
    return refuseOption(
      invocation,
      "a new group",
      "it is not told what becomes of the other groups",
      "add --init-groups or --clear-groups",
    );
  const stranger = checkOwner(invocation, user ?? args.get("ruid"), group ?? args.get("rgid"), args.has("init-groups"));
  if (stranger) return failed(stranger);
  const process = args.has("reset-env") ? withSession(invocation.process) : invocation.process;
  // Capabilities that it keeps, and groups that it names, may open any file.
  const isPlain = !args.has("ambient-caps groups keep-groups") && (user === undefined || group !== undefined);
  if (!isPlain) return handOver(invocation, args.operands, process.with({ user: ANYONE }));
  if (user === undefined) return handOver(invocation, args.operands, process);
  const setting = { ...parseUser(`${user}:${group}`, invocation.file.asked), imageGroups: args.has("init-groups") };
  const { identity, fault } = resolveUser(process.view, setting);
  return fault ? failed(fault) : handOver(invocation, args.operands, process.with({ user: identity }));
}

/** These read PAM's and their own settings, which may add to the environment and to the search paths. */
function withSession(process: Process): Process {
  const searchPaths = ["PATH", "LD_LIBRARY_PATH"].map(
    (name) => [name, `${UNKNOWN}:${process.env.get(name) ?? ""}`] as const,
  );
  const env = new Map([...process.env, ...searchPaths, ["USER", FILLED], ["LOGNAME", FILLED]]);
  return process.with({ env, mayBeSet: ANY_VARIABLE });
}

/** runuser -u runs no shell, so it refuses these. */
const FOR_A_SHELL = ["c", "f", "l", "s"];

function su(invocation: Invocation): Outcome {
  const process = withSession(invocation.process);
  const inOrder = new Arguments(invocation.args, { ...SYNTAX.su, inOrder: true });
  const isDirect = inOrder.has("u user");
  const misplaced = (taken: Arguments): string | undefined =>
    FOR_A_SHELL.find((letter) => isDirect && taken.has(letter))?.replace(/^/, "-");
  const refusal = holds(invocation.file.node, "util-linux") && refusedAfterCommand(invocation, SYNTAX.su, misplaced);
  if (refusal) return refusal;
  const args = isDirect ? inOrder : new Arguments(invocation.args, SYNTAX.su);
  const groups = ["g", "group", "G", "supp-group"].flatMap((name) => args.all(name));
  if (isDirect) {
    const [program = [], rest] = [args.operands.slice(0, 1), args.operands.slice(1)];
    const argv = rest[0] === "--" && !args.hasDashes ? [...program, ...rest.slice(1)] : args.operands;
    return runAsAccount(invocation, args.get("u user"), groups, argv, process);
  }
  const [user = "root", ...rest] = args.operands.filter((operand) => operand !== "-");
  const isLogin = args.has("l login") || args.operands.includes("-");
  const shell =
    args.get("s shell") ??
    (args.has("m p preserve-environment")
      ? undefined
      : accountsOf(process.view).find(({ name }) => name === user)?.shell);
  const command = args.get("c command session-command");
  const argv = [shell || "/bin/sh", ...(command === undefined ? [] : ["-c", command]), ...rest];
  return runAsAccount(invocation, user, groups, argv, isLogin ? process.with({ cwd: UNKNOWN }) : process);
}

function sudo(invocation: Invocation): Outcome {
  const isDoas = invocation.name === "doas";
  const args = new Arguments(invocation.args, isDoas ? SYNTAX.doas : SYNTAX.sudo);
  if (args.has(isDoas ? "C L" : "e l v K V edit list validate version")) return ran();
  if (args.has("h i s D R host login shell chdir chroot")) return unfollowed(invocation);
  const at = args.operands.findIndex((operand) => !operand.includes("="));
  const process = withSession(invocation.process);
  const settings = args.operands
    .slice(0, Math.max(at, 0))
    .map((text) => [text.slice(0, text.indexOf("=")), text.slice(text.indexOf("=") + 1)] as const);
  const [user = "#0", group] = [args.get("u user"), args.get("g group")];
  const argv = args.operands.slice(settings.length);
  const next = process.with({ env: new Map([...process.env, ...settings]) });
  // `#1000` is an ID.
  if (!user.startsWith("#")) return runAsAccount(invocation, user, [group?.replace(/^#/, "")], argv, next);
  const stranger = checkOwner(invocation, "", group?.replace(/^#/, ""));
  return stranger ? failed(stranger) : runAs(invocation, group === undefined ? user.slice(1) : UNKNOWN, argv, next);
}

function chpst(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, SYNTAX.chpst);
  if (args.has("/")) return unfollowed(invocation, "it changes the root directory");
  const { process } = invocation;
  const next = process.with({
    cwd: args.has("C") ? UNKNOWN : process.cwd,
    ...(args.has("e U") && { mayBeSet: ANY_VARIABLE }),
  });
  const spec = args.get("u");
  const [user = "", ...groups] = spec?.replace(/^:/, "").split(":") ?? [];
  // After a colon come IDs. BusyBox takes them without one.
  const needsEntry = !spec?.startsWith(":") && !holds(invocation.file.node, "BusyBox v");
  const stranger = checkOwner(invocation, user, groups.join(), needsEntry);
  return stranger
    ? failed(stranger)
    : runAs(invocation, groups.length > 1 ? UNKNOWN : spec?.replace(/^:/, ""), args.operands, next);
}
