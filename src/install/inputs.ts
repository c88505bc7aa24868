// The user's files. They are read before anything is started, so that a mistake in them costs nothing.

import type { RunContext } from "../foundation/context.ts";
import { GateError, NotFoundError } from "../foundation/errors.ts";
import { Installation } from "../kubernetes/installation.ts";
import type { Previous } from "../kubernetes/previous.ts";
import { type Manifests, readManifests } from "../kubernetes/sources/manifests.ts";
import { withReleaseNames } from "../kubernetes/sources/render.ts";
import { ownNames } from "../kubernetes/workloads.ts";
import { type ControlPlaneSource, OFFICIAL } from "../options/control-plane.ts";
import type { Options } from "../options/options.ts";
import type { Plan } from "../requirements/plan.ts";
import { assertPrograms } from "./control-plane/programs.ts";
import type { ObjectManifest } from "./release/manifest.ts";
import { type Release, readObjects, releaseOf } from "./release/release.ts";

export interface Inputs {
  controlPlane: ControlPlaneSource;
  /** What the image is called. The operator may use the name that it is pushed by, whatever its manifests use. */
  names: string[];
  prerequisites: ObjectManifest[];
  release: Release;
  /** The last release, if an upgrade is to be tried. */
  previous?: Release;
  /** Why an upgrade that was asked for cannot be tried. */
  noUpgrade?: { why: string; hint: string };
}

export async function readInputs(context: RunContext, { options, ...plan }: Plan): Promise<Inputs> {
  const { workloads } = plan;
  if (!workloads) throw new GateError("trial-install needs workloads: the manifests, chart or bundle to install");
  const controlPlane = options.controlPlane ?? OFFICIAL;
  assertPrograms(controlPlane);
  const samples = await readObjects(context, "samples", options.samples);
  const prerequisites = await readObjects(context, "prerequisites", options.prerequisites);
  const release = await releaseOf(context, workloads.installation, samples);
  const upgrade = workloads.previous && (await readPrevious(context, options, workloads.previous, release, samples));
  return {
    controlPlane,
    names: [...new Set([...workloads.names, ...ownNames(options)])],
    prerequisites,
    release,
    ...upgrade,
  };
}

async function readPrevious(
  context: RunContext,
  options: Options,
  found: Previous,
  release: Release,
  samples: ObjectManifest[],
): Promise<Pick<Inputs, "previous" | "noUpgrade">> {
  const none = (why: string, hint: string): Pick<Inputs, "noUpgrade"> => ({ noUpgrade: { why, hint } });
  if ("missing" in found) return none(found.why, "check the name, unless this is the first release");
  if (!options.baseline) return none("the last release's image is not known", "give it as baseline");
  try {
    const sources: Manifests[] = [];
    for (const source of await withReleaseNames(context, found.sources))
      sources.push(await readManifests(context, source, options.insecureRegistries));
    const own = await readObjects(context, "baseline-samples", found.samples);
    const previous = await releaseOf(context, new Installation(sources), own.length > 0 ? own : samples);
    const formOf = ({ charts, isBundle }: Release): string =>
      isBundle ? "a bundle" : charts.length > 0 ? "a chart" : "plain manifests";
    if (formOf(previous) !== formOf(release))
      return none(
        `the last release is ${formOf(previous)}, and this one is ${formOf(release)}`,
        "give both in the form that users install",
      );
    return { previous: { ...previous, areSamplesBorrowed: own.length === 0 } };
  } catch (error) {
    if (error instanceof NotFoundError && options.baselineOptional)
      return none(error.message, "check the name, unless this is the first release");
    throw error instanceof GateError ? new GateError(`${found.input}: ${found.show(error.message)}`) : error;
  }
}
