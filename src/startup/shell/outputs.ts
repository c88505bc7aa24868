import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { accountsOf } from "../access/accounts.ts";
import type { Process } from "../process/process.ts";

const MACHINES: Record<string, string> = {
  amd64: "x86_64",
  arm64: "aarch64",
  ppc64le: "ppc64le",
  s390x: "s390x",
  riscv64: "riscv64",
};

/** What the few programs that scripts find their way with would print. Undefined where that is not certain. */
export function outputOf(program: string, given: string[], process: Process): string | undefined {
  const name = posix.basename(program);
  if (name === "mktemp" && given.every((arg) => /^-[dqtu]+$/.test(arg)))
    return `${process.env.get("TMPDIR") ?? "/tmp"}/tmp.${UNKNOWN}`;
  if (!given.every(isKnown)) return undefined;
  const args = given.filter((arg) => arg !== "--");
  const command = [name, ...args.filter((arg) => arg.startsWith("-"))].join(" ");
  const [path, ...others] = args.filter((arg) => !arg.startsWith("-"));
  const { view, cwd, user } = process;

  if (path === undefined) {
    const account = (): string | undefined => accountsOf(view).find(({ uid }) => uid === user.uid)?.name;
    if (command === "id -u") return user.uid?.toString();
    if (command === "id -g") return user.gid?.toString();
    if (command === "whoami" || command === "id -un" || command === "id -u -n") return account();
    if (command === "uname" || command === "uname -s") return "Linux";
    return command === "uname -m" ? MACHINES[process.subject.image.platform.architecture] : undefined;
  }
  if (command === "basename" && others.length <= 1) return posix.basename(path, others[0]);
  if (others.length > 0) return undefined;
  if (command === "dirname") return posix.dirname(path);
  const lookup = view.lookup(path, { cwd, follow: command !== "readlink" });
  if (lookup.status !== "found") return undefined;
  if (command === "readlink") return lookup.node.type === "symlink" ? lookup.node.target : undefined;
  return /^(realpath|readlink -[fem])$/.test(command) ? lookup.path : undefined;
}
