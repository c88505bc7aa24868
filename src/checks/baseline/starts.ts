import { type Fault, hasError } from "../../domain/findings.ts";
import { UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { argvOf, entrypointOf } from "../../requirements/image-config.ts";
import { elfOf } from "../../startup/elf/elf.ts";
import { searchPath } from "../../startup/kernel/search-path.ts";
import { type Process, processOf } from "../../startup/process/process.ts";
import { isWrapper } from "../../startup/programs/wrappers.ts";
import { start } from "../../startup/start.ts";
import type { Releases } from "./changes.ts";

/** A program that could start and now cannot. What a script fails to call is a warning: nobody said that it must run. */
export function newFailures(path: string, { before, now }: Releases): Fault[] {
  const errorsIn = ({ subject, container }: Process): Fault[] =>
    start([path, UNKNOWN_WORDS], processOf(subject, container), { kind: "unknown" }).filter(
      ({ severity }) => severity === "error",
    );
  const [fault] = errorsIn(now);
  if (!fault || errorsIn(before).length > 0) return [];
  const isOwn = fault.path === path || !fault.chain;
  const message = `${path} started in the previous release, but now ${fault.message}`;
  return [{ ...fault, rule: "removed-since-baseline", severity: isOwn ? "error" : "warning", path, message }];
}

/** The real paths of what the old command ran, if a new command has taken its place and starts. */
export function replacedEntrypoint({ before, now }: Releases): string[] {
  const argv = argvOf(now.subject.image.config);
  if (argv.length === 0 || hasError(start(argv, processOf(now.subject, now.container), { kind: "runtime" }))) return [];
  const kept = programsRunBy(now);
  return programsRunBy(before).filter((path) => !kept.includes(path));
}

/** The first program past any wrapper or shell; and CMD, if that program is a script that may hand over to it. */
function programsRunBy(process: Process): string[] {
  const { config } = process.subject.image;
  const locate = (word: string): string[] => {
    const lookup = word.includes("/")
      ? process.view.lookup(word, { cwd: process.cwd })
      : searchPath(word, process).matches[0]?.lookup;
    return lookup?.status === "found" && lookup.node.type === "file" ? [lookup.path] : [];
  };
  const isPassedThrough = (path: string): boolean => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    return /^(ba|da|a)?sh$|^busybox$/.test(name) || isWrapper(path);
  };
  const paths = argvOf(config)
    .flatMap((word) => word.split(/\s+/, 50))
    .flatMap(locate);
  const run = paths.slice(0, paths.findIndex((path) => !isPassedThrough(path)) + 1 || undefined);
  const last = process.view.file(run.at(-1) ?? "/");
  const mayHandOver = entrypointOf(config).length > 0 && last && elfOf(last) instanceof Error;
  return mayHandOver ? [...run, ...config.cmd.slice(0, 1).flatMap(locate)] : run;
}
