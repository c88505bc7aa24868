import { posix } from "node:path";
import type { Named } from "../../filesystem/named.ts";
import { CHROOT } from "./chroot.ts";
import { COMPANIONS } from "./companions.ts";
import { DAEMON_LAUNCHERS } from "./daemon-launchers.ts";
import { ENV } from "./env.ts";
import { FILE_TOOLS } from "./file-tools.ts";
import { FIND } from "./find.ts";
import { INSTALLERS } from "./installers.ts";
import { INTERPRETERS } from "./interpreters.ts";
import { JAVA } from "./java.ts";
import { holds, type ProgramModel } from "./model.ts";
import { NODE } from "./node.ts";
import { PYTHON } from "./python.ts";
import { SERVICE_FOLDERS } from "./service-folders.ts";
import { SHELLS } from "./shells.ts";
import { SUPERVISORD } from "./supervisord.ts";
import { SYSTEM_TOOLS } from "./system-tools.ts";
import { TEXT_TOOLS } from "./text-tools.ts";
import { QUIET_TOOLS } from "./unmodelled.ts";
import { USER_SWITCHERS } from "./user-switchers.ts";
import { WRAPPERS } from "./wrappers.ts";

/** Every program that is followed. The first row that fits is used. */
const TABLE: ProgramModel[] = [
  SHELLS,
  ENV,
  WRAPPERS,
  USER_SWITCHERS,
  CHROOT,
  DAEMON_LAUNCHERS,
  SUPERVISORD,
  SERVICE_FOLDERS,
  JAVA,
  PYTHON,
  NODE,
  COMPANIONS,
  INTERPRETERS,
  FILE_TOOLS,
  TEXT_TOOLS,
  SYSTEM_TOOLS,
  FIND,
  INSTALLERS,
  QUIET_TOOLS,
].flat();

export interface Recognised {
  model: ProgramModel;
  name: string;
  args: string[];
}

/** Finds the row for a file, by its names and its content. */
export function recognise(file: Named, argv: string[], isShellScript = false): Recognised | undefined {
  const { names, args, isProven } = namesOf(file, argv);
  for (const model of TABLE) {
    const name = names.findLast((each) => model.names.test(each));
    if (name === undefined || (isShellScript && !model.isShellScript)) continue;
    if (isProven || !model.marks || holds(file.node, ...model.marks)) return { model, name, args };
  }
  return undefined;
}

function namesOf(file: Named, [zero = "", ...args]: string[]): { names: string[]; args: string[]; isProven?: boolean } {
  const called = posix.basename(zero).replace(/^-/, "");
  const real = posix.basename(file.path);
  if (/^(busybox|toybox)/.test(called)) return { names: args.slice(0, 1), args: args.slice(1) };
  // Red Hat's coreutils-single makes each tool a script whose #! line names the program, and the script's path follows.
  const [, isShebang, tool] = /^--coreutils-prog(-shebang)?=(.*)/.exec(args[0] ?? "") ?? [];
  if (tool)
    return { names: [tool.replace(/^ginstall$/, "install")], args: args.slice(isShebang ? 2 : 1), isProven: true };
  // A copy of BusyBox may have any name, such as sh.
  const isMultiCall =
    /^(busybox|coreutils|toybox)/.test(real) ||
    (real !== called && file.node.size < 2 ** 23 && holds(file.node, "BusyBox v"));
  return { names: isMultiCall ? [called] : [real, called], args };
}
