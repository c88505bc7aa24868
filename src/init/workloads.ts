// Which of a repository's ways to install run this image, and what they call it.

import { basename, resolve } from "node:path";
import { checkRequirements } from "../checks/check.ts";
import type { Fault } from "../domain/findings.ts";
import { withContents } from "../filesystem/kept-contents.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { Installation } from "../kubernetes/installation.ts";
import { findWorkloads } from "../kubernetes/sources/find-files.ts";
import { readManifests } from "../kubernetes/sources/manifests.ts";
import { ownNames, workloadsOf } from "../kubernetes/workloads.ts";
import type { Options } from "../options/options.ts";
import { makePlan, planOn } from "../requirements/plan.ts";
import type { Subject } from "../startup/process/subject.ts";
import type { StarterWorkloads } from "./render.ts";
import { foldersOf, samplesFor, waysToInstall } from "./repository.ts";

/** Each takes a run of helm or kustomize. */
const MOST_WAYS = 12;
/** Kubebuilder's manifests call the image this until a release sets its name. */
const PLACEHOLDER = "controller";

interface Way {
  path: string;
  /** Of this image. */
  name: string;
  installation: Installation;
  errors: Fault[];
}

/** Undefined where the current folder has no workloads for this image. The errors are those of the way that it lists. */
export async function findOwnWorkloads(
  context: RunContext,
  options: Options,
  subjects: Subject[],
): Promise<(StarterWorkloads & { errors: Fault[] }) | undefined> {
  const folders = foldersOf(".");
  const ways: Way[] = [];
  const unread: StarterWorkloads["unread"] = [];
  for (const path of waysToInstall(folders).slice(0, MOST_WAYS)) {
    try {
      ways.push(...(await wayAt(context, options, subjects, path)));
    } catch (error) {
      context.signal.throwIfAborted();
      if (!(error instanceof GateError)) throw error;
      unread.push({ path, why: error.message });
    }
  }
  const chosen = ways.find(({ errors }) => errors.length === 0) ?? ways[0];
  if (!chosen) return unread.length > 0 ? { others: [], samples: [], unread, errors: [] } : undefined;
  const samples = await samplesFor(context, folders, chosen.installation);
  return { chosen, others: ways.filter((way) => way !== chosen), samples, unread, errors: chosen.errors };
}

async function wayAt(context: RunContext, options: Options, subjects: Subject[], path: string): Promise<Way[]> {
  const { sources } = await findWorkloads(context, [path]);
  const installation = new Installation(await Promise.all(sources.map((each) => readManifests(context, each, []))));
  const plan = await makePlan(context, options);
  const ways: Way[] = [];
  for (const name of likelyNames(installation, options)) {
    const workloads = workloadsOf(installation, [name]);
    const errors: Fault[] = [];
    for (const subject of subjects) {
      const { requirements } = await withContents(() => planOn({ ...plan, sources: [], workloads }, subject));
      const results = await checkRequirements(context, subject, requirements);
      errors.push(...results.flatMap(({ faults = [] }) => faults).filter(({ severity }) => severity === "error"));
    }
    ways.push({ path, name, installation, errors });
  }
  // Of several images of one project, this one is likely the one whose commands it has.
  return ways.toSorted((a, b) => Math.sign(a.errors.length) - Math.sign(b.errors.length)).slice(0, 1);
}

/** The image's own name first, then one like it or like the repository's, then that of a container called "manager". */
function likelyNames(installation: Installation, options: Options): string[] {
  const own = ownNames(options);
  const words = [...own.map((name) => basename(name)), basename(resolve("."))];
  const scored = workloadsOf(installation, []).images.flatMap(({ written, repository, need }) => {
    if (!repository) return [];
    const last = basename(repository);
    const signs = [
      own.includes(repository),
      words.includes(last) || last === PLACEHOLDER,
      words.some((word) => word.length > 3 && repository.includes(word)),
      /, container (manager|operator|controller)$/.test(need.by) || /operator$/.test(last),
    ];
    return signs.includes(true) ? { name: written.trim().replace(/@.*|:[^/]*$/g, ""), rank: signs.indexOf(true) } : [];
  });
  return [...new Set(scored.sort((a, b) => a.rank - b.rank).map(({ name }) => name))];
}
