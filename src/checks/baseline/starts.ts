import { type Fault, hasError } from "../../domain/findings.ts";
import { argvOf } from "../../requirements/image-config.ts";
import type { ContainerStart } from "../../requirements/model.ts";
import { accountsOf, groupsOf } from "../../startup/access/accounts.ts";
import { searchPath } from "../../startup/kernel/search-path.ts";
import { type Prediction, predict, predictExecutable } from "../../startup/passes.ts";
import type { Process } from "../../startup/process/process.ts";
import type { Releases } from "./changes.ts";
import { foldersAbove } from "./folders.ts";

/** A program that could start and now cannot. What a script fails to call is a warning: the user did not say that it must run. */
export function newFailures(path: string, { before, now }: Releases): Fault[] {
  const errorsIn = ({ subject, container }: Process): Fault[] =>
    predictExecutable(subject, container, path).faults.filter(({ severity }) => severity === "error");
  const [fault] = errorsIn(now);
  if (!fault || errorsIn(before).length > 0) return [];
  const isOwn = fault.path === path || !fault.chain;
  const message = `${path} started in the previous release, but now ${fault.message}`;
  return [{ ...fault, rule: "removed-since-baseline", severity: isOwn ? "error" : "warning", path, message }];
}

/** The real paths of what the old command ran, if a new command has taken its place and starts. */
export function replacedEntrypoint({ before, now }: Releases): string[] {
  const kept = programsRunBy(now);
  return kept ? (programsRunBy(before) ?? []).filter((path) => !kept.includes(path)) : [];
}

/** The programs on the way to where the image's own command ends. Undefined if it has none, or does not start. */
function programsRunBy(process: Process): string[] | undefined {
  const { view, cwd } = process;
  const [start] = startsOf(process);
  return !start || hasError(start.faults)
    ? undefined
    : start.trails.flatMap(({ route }) => route.map((path) => view.lookup(path, { cwd }).path));
}

/** How the image's own command starts, if it has one, and then each of the others. */
export function startsOf({ subject, container }: Process, others: ContainerStart[] = []): Prediction[] {
  return [{ argv: argvOf(subject.image.config), container }, ...others]
    .filter(({ argv }) => argv.length > 0)
    .map(({ argv, container }) => predict({ subject, container, argv, calledBy: "runtime" }));
}

/**
 * Knows the paths that a start of this release writes. Adding to a file makes up for its loss only if the previous
 * release did not add to it too.
 */
export function writtenAtStart({ before, now, starts }: Releases): (path: string) => boolean {
  const worlds = starts().map(({ world }) => world);
  const addsToFiles = worlds.some(({ outputs }) => [...outputs.values()].includes(false));
  const earlier = addsToFiles ? startsOf(before)[0]?.world.outputs : undefined;
  return (path) => {
    const real = now.view.lookup(path).path;
    const node = before.view.lookup(path);
    const isFolder = node.status === "found" && node.node.type === "directory" && node.node.children.size === 0;
    const isNew = !earlier?.has(real) || before.view.file(path)?.size === 0;
    return worlds.some(
      (world) =>
        (world.outputs.has(real) && isNew) ||
        (isFolder && world.mayBeMade(real)) ||
        [real, ...foldersAbove(real)].some(
          // A copy into a folder that is still there may hold anything, and does not stand for each of its files.
          (each) => world.outputs.get(each) && (each === real || now.view.lookup(each).status === "missing"),
        ),
    );
  };
}

/** The users and groups that a start always asks for, and that the previous release had. */
export function compareAccounts({ before, now, starts }: Releases): Fault[] {
  const namesIn = ({ view }: Process, path: string): string[] =>
    (path === "/etc/group" ? groupsOf(view) : accountsOf(view)).map(({ name }) => name);
  const lost = ["/etc/passwd", "/etc/group"].flatMap((path) => {
    const kept = new Set(namesIn(now, path));
    return namesIn(before, path).flatMap((name) => (kept.has(name) ? [] : `${path} ${name}`));
  });
  return (lost.length > 0 ? starts() : [])
    .flatMap(({ missed }) => missed)
    .filter(({ rule, path, subject }) => rule === "unknown-user" && lost.includes(`${path} ${subject}`))
    .map((fault) => ({ ...fault, message: `${fault.message}, but the previous release had it` }));
}

/** The lost programs that a start always runs, each with the failure of the command that runs it. */
export function alwaysRun({ before, starts }: Releases, lost: string[]): Map<string, Fault> {
  const missed =
    lost.length > 0 ? starts().flatMap((start) => start.missed.filter(({ rule }) => rule === "not-found")) : [];
  const isLost = new Set(lost);
  return new Map(
    missed.flatMap((fault) => {
      const had = fault.file ?? searchPath(fault.path, before).matches[0]?.path;
      const path = had && before.view.lookup(had, { follow: false }).path;
      return path && isLost.has(path) ? [[path, fault] as const] : [];
    }),
  );
}
