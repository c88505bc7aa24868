// The last release's workloads: those of `baseline-workloads`, or the same paths at `baseline-ref`.

import { existsSync } from "node:fs";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError, NotFoundError, reasonOf } from "../foundation/errors.ts";
import { expandHostPath } from "../foundation/host-paths.ts";
import type { Options } from "../options/options.ts";
import { isImageName } from "../options/workload-names.ts";
import { findWorkloads, type WorkloadSource } from "./sources/find-files.ts";
import { readValues, withValues } from "./sources/helm-values.ts";

export interface PreviousWorkloads {
  /** The input that it came from. */
  input: "baseline-workloads" | "baseline-ref";
  sources: WorkloadSource[];
  /** Empty if it has none of its own. */
  samples: string[];
  /** Puts the names that the user knows in place of temporary paths. */
  show(text: string): string;
}

/** With `baseline-optional`, what does not exist is only named. */
export type Previous = PreviousWorkloads | { input: PreviousWorkloads["input"]; missing: string; why: string };

/** `values` maps each of `helm-values` to its copy. */
export async function findPrevious(
  context: RunContext,
  options: Options,
  values: Map<string, string>,
): Promise<Previous | undefined> {
  const { baselineRef: ref, baselineWorkloads, baselineSamples, baselineOptional } = options;
  if (ref === undefined && baselineWorkloads.length === 0) return undefined;
  const input = baselineWorkloads.length > 0 ? "baseline-workloads" : "baseline-ref";
  let show: PreviousWorkloads["show"] = String;
  try {
    const checkout =
      ref === undefined
        ? undefined
        : await (await import("./sources/git.ts")).checkOut(context, ref, options.workloads[0] ?? ".");
    show = checkout?.show ?? show;
    // What this release has added was not there yet.
    const atRef = (items: string[]): string[] =>
      items
        .flatMap((item) => (isImageName(item) ? [] : (checkout?.pathOf(item) ?? [])))
        .flatMap(expandHostPath)
        .filter(existsSync);
    const paths =
      input === "baseline-ref"
        ? atRef(options.workloads)
        : baselineWorkloads.flatMap((item) => (isImageName(item) ? item : expandHostPath(item)));
    if (paths.length === 0)
      throw new NotFoundError(
        `${ref} has none of the workloads. If they are generated, give the last release's as baseline-workloads`,
      );
    const absent = paths.find((path) => !isImageName(path) && !existsSync(path));
    if (absent) throw new NotFoundError(`${absent} does not exist`);
    const oldValues: string[] = [];
    for (const [file, current] of values) {
      const [old] = input === "baseline-ref" ? (await readValues(context, atRef([file]))).values() : [];
      oldValues.push(old ?? current);
    }
    const sources = withValues((await findWorkloads(context, paths)).sources, oldValues);
    return { input, sources, samples: baselineSamples.length > 0 ? baselineSamples : atRef(options.samples), show };
  } catch (error) {
    const why = show(reasonOf(error));
    if (!(error instanceof NotFoundError)) throw failure(input, new GateError(why));
    if (!baselineOptional) throw new GateError(`${input}: ${why}. For a first release, set baseline-optional`);
    return { input, missing: ref ?? baselineWorkloads[0] ?? "", why };
  }
}
