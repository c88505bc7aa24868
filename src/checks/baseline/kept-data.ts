// The image's own files that are still there, and no longer serve.

import { posix } from "node:path";
import type { Container } from "../../domain/container.ts";
import type { Fault } from "../../domain/findings.ts";
import { count, someOf } from "../../foundation/wording.ts";
import { checkAccess, obstacle } from "../../startup/access/permissions.ts";
import { type Process, processOf } from "../../startup/process/process.ts";
import { changed, type Releases } from "./changes.ts";
import { commonFolder, foldersAbove } from "./folders.ts";
import { writtenAtStart } from "./starts.ts";

/** These are meant for root alone. */
const PASSWORDS = /^\/etc\/g?shadow-?$/;

/** `containers` are those of the workloads. Each is compared with itself on the previous release. */
export function compareKeptData(releases: Releases, containers: Container[]): Fault[] {
  const { before, now, inventories, isIntended } = releases;
  const paths = [...inventories.before.data.keys()].filter((path) => !isIntended(path));
  const users = new Map(containers.map((each) => [JSON.stringify([each.user, [...each.capabilities.granted]]), each]));
  const inPods = [...users.values()].map(
    (each) => [processOf(before.subject, each), processOf(now.subject, each)] as const,
  );
  return [
    ...[[before, now] as const, ...inPods].flatMap(([was, is]) => unreadable(paths, was, is, releases)),
    ...emptied(paths, releases),
  ];
}

/** One finding for each folder, which covers the folders in it. */
function unreadable(paths: string[], before: Process, now: Process, { starts }: Releases): Fault[] {
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const lookup = now.view.lookup(path);
    const blocker = lookup.status === "found" && !PASSWORDS.test(path) && obstacle(now, "read", lookup);
    if (!blocker) continue;
    const was = before.view.lookup(path);
    const isOpenedAtStart = starts().some(({ world }) => world.isAccessUnknown(blocker.path));
    if (was.status !== "found" || obstacle(before, "read", was) || isOpenedAtStart) continue;
    const folder = blocker === lookup ? posix.dirname(path) : blocker.path;
    const key = [...foldersAbove(folder).reverse(), folder].find((each) => groups.has(each)) ?? folder;
    const files = groups.get(key) ?? [];
    files.push(path);
    groups.set(key, files);
  }
  return [...groups.values()].flatMap((files) => {
    const [first = "/"] = files;
    const fault = checkAccess(now, "read", first, now.view.lookup(first));
    if (!fault) return [];
    const more = files.length > 1 ? ` and ${count(files.length - 1, "other file")}` : "";
    const path = more ? commonFolder(files) : first;
    return {
      ...fault,
      rule: "removed-since-baseline",
      path,
      file: more ? path : (fault.file ?? path),
      message: `the previous release could read ${first}${more}, but now ${fault.message}`,
    };
  });
}

function emptied(paths: string[], releases: Releases): Fault[] {
  const { before, now } = releases;
  const empty = paths.filter((path) => before.view.file(path)?.size && now.view.file(path)?.size === 0);
  const isWritten = empty.length > 0 ? writtenAtStart(releases) : undefined;
  const files = empty.filter((path) => !isWritten?.(path));
  const [first] = files;
  if (!first) return [];
  const hint = "check the step that makes it: a failed command with > leaves an empty file";
  return files.length === 1
    ? [changed(first, `${first} is empty, and was not in the previous release`, hint)]
    : [
        changed(
          commonFolder(files),
          `${files.length} files are empty, and were not in the previous release: ${someOf(files, 10)}`,
          hint,
        ),
      ];
}
