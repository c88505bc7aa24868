import { type Fault, hasError } from "../../domain/findings.ts";
import { argvOf } from "../../requirements/image-config.ts";
import { predict, predictExecutable } from "../../startup/passes.ts";
import type { Process } from "../../startup/process/process.ts";
import type { Releases } from "./changes.ts";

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
function programsRunBy({ subject, container, view, cwd }: Process): string[] | undefined {
  const argv = argvOf(subject.image.config);
  if (argv.length === 0) return undefined;
  const { faults, trails } = predict({ subject, container, argv, calledBy: "runtime" });
  return hasError(faults)
    ? undefined
    : trails.flatMap(({ route }) => route.map((path) => view.lookup(path, { cwd }).path));
}
