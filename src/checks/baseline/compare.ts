import { posix } from "node:path";
import { parseUser } from "../../domain/container.ts";
import type { Fault } from "../../domain/findings.ts";
import { globMatcher } from "../../foundation/glob.ts";
import type { Requirement } from "../../requirements/model.ts";
import type { Prediction } from "../../startup/passes.ts";
import { processOf } from "../../startup/process/process.ts";
import { Subject } from "../../startup/process/subject.ts";
import { compareConfig, compareSize, compareSystemData } from "./changes.ts";
import { compareKeptData } from "./kept-data.ts";
import { compareLibraries } from "./libraries.ts";
import { lossesOf } from "./losses.ts";
import { compareOwnData } from "./lost-data.ts";
import { compareOwnPrograms, comparePackagedPrograms } from "./lost-programs.ts";
import { findNamings } from "./names.ts";
import { type Inventory, inventoryOf } from "./ownership.ts";
import { compareLabels, compareVariables } from "./settings.ts";
import { compareAccounts, startsOf } from "./starts.ts";

export function checkBaseline(
  subject: Subject,
  { previous, tree, container, absent, mentions = [], workloadStarts = [] }: Requirement<"baseline">,
): Fault[] {
  const { config } = previous;
  const before = processOf(new Subject(previous, tree), {
    ...container,
    user: container.user.default === "image" ? parseUser(config.user, "USER") : container.user,
    env: new Map([...container.env, ...config.env]),
    workingDir: config.workingDir || "/",
  });

  // Both spellings count, since /bin is often a link to /usr/bin; so does a folder above.
  const matchers = absent
    .flatMap((pattern) => [pattern, before.view.lookup(pattern, { follow: false }).path])
    .map(globMatcher);
  const isIntended = (path: string): boolean =>
    matchers.length > 0 &&
    path !== "/" &&
    (matchers.some((matches) => matches(path)) || isIntended(posix.dirname(path)));
  let current: Inventory | undefined;
  const inventories = {
    before: inventoryOf(before.subject),
    // It is needed only if something is gone.
    get now(): Inventory {
      current ??= inventoryOf(subject);
      return current;
    },
  };
  const now = processOf(subject, container);
  let predictions: Prediction[] | undefined;
  const starts = (): Prediction[] => {
    predictions ??= startsOf(now, workloadStarts);
    return predictions;
  };
  const releases = { before, now, inventories, starts, isIntended };
  const losses = lossesOf(releases);
  const { namings, faults } = findNamings(releases, losses.paths, mentions);
  return [
    ...[compareOwnPrograms, compareOwnData, comparePackagedPrograms].flatMap((compare) =>
      compare(releases, losses, namings),
    ),
    ...compareLibraries(releases),
    ...compareAccounts(releases),
    ...compareKeptData(
      releases,
      workloadStarts.map((each) => each.container),
    ),
    ...[compareConfig, compareVariables, compareLabels, compareSystemData, compareSize].flatMap((compare) =>
      compare(releases),
    ),
    ...faults,
  ];
}
