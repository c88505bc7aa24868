// A run that is killed cannot clean up. So the name of all that it makes says which process made it, and when.

import { createHash, randomBytes } from "node:crypto";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { errorCode } from "./errors.ts";

/** Longer than any run. It is all that can be known of one on another machine, or in another container. */
const LONGEST_RUN_MS = 24 * 3600 * 1000;
const BOOT_ID = "/proc/sys/kernel/random/boot_id";
const NAME = /(?:^|[/:])imagegate-([\da-f]{10})-(\d+)-([\da-z]+)-[\da-f]{12}$/;

/** For a folder, a container, a volume or an image's tag. */
export function ownedName(): string {
  const parts = [
    processSpace() ?? "0".repeat(10),
    process.pid,
    Date.now().toString(36),
    randomBytes(6).toString("hex"),
  ];
  return `imagegate-${parts.join("-")}`;
}

/** True only for a name from `ownedName` whose run has certainly ended. */
export function isAbandoned(name: string): boolean {
  const [, space, pid, made] = NAME.exec(name) ?? [];
  if (!made) return false;
  return space === processSpace() ? !isAlive(Number(pid)) : Date.now() - Number.parseInt(made, 36) > LONGEST_RUN_MS;
}

/** Names the processes among which a process ID means the same as it does here. Only Linux can tell. */
function processSpace(): string | undefined {
  if (!existsSync(BOOT_ID)) return undefined;
  const identity = readFileSync(BOOT_ID, "utf8") + readlinkSync("/proc/self/ns/pid");
  return createHash("sha256").update(identity).digest("hex").slice(0, 10);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== "ESRCH";
  }
}
