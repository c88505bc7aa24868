import { posix } from "node:path";
import type { Fault } from "../../foundation/findings.ts";
import { globMatcher } from "../../foundation/glob.ts";
import { parseUser } from "../../requirements/container.ts";
import type { Requirement } from "../../requirements/model.ts";
import { processOf } from "../start/process.ts";
import { Subject } from "../subject.ts";
import { compareConfig, compareData, compareSize } from "./changes.ts";
import { comparePrograms } from "./lost-programs.ts";

export function checkBaseline(
  subject: Subject,
  { previous, tree, container, absent }: Requirement<"baseline">,
): Fault[] {
  const { config } = previous;
  const before = processOf(new Subject(previous, tree), {
    ...container,
    user: container.user.setBy === "USER" ? parseUser(config.user, "USER") : container.user,
    env: new Map([...container.env, ...config.env]),
    workingDir: config.workingDir || "/",
  });

  // Both spellings count, since /bin is often a link to /usr/bin; so does a folder above.
  const matchers = absent
    .flatMap((pattern) => [pattern, before.view.lookup(pattern, { follow: false }).path])
    .map(globMatcher);
  const isMeant = (path: string): boolean =>
    matchers.length > 0 && path !== "/" && (matchers.some((matches) => matches(path)) || isMeant(posix.dirname(path)));
  const releases = { before, now: processOf(subject, container), isMeant };
  return [comparePrograms, compareConfig, compareData, compareSize].flatMap((compare) => compare(releases));
}
