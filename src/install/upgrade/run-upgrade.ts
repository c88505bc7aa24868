// What a user does: install the last release, give it work, and then upgrade.

import { isDeepStrictEqual } from "node:util";
import { hasError } from "../../domain/findings.ts";
import { addedFields, unsafeChanges } from "../../kubernetes/crd-changes.ts";
import { groupOf, keyOf, type ObjectName } from "../api/objects.ts";
import { isInvalid } from "../apply/applier.ts";
import type { ApiRefusal, Applied } from "../observation.ts";
import { at, CRD, type ObjectManifest } from "../release/manifest.ts";
import { objectsOf, type Release } from "../release/release.ts";
import { type ReleaseWithImage, Rollout } from "../rollout.ts";
import type { Scenario } from "../scenario.ts";
import { isHandled } from "../verdict/facts.ts";
import type { InstallVerdict } from "../verdict/judge.ts";
import type { InstallProblem } from "../verdict/problem.ts";
import type { StaleCrd, UpgradeSeen } from "./model.ts";

/** Whether there is a working release to upgrade from. */
export function hasWorked({ problems }: InstallVerdict): boolean {
  return !hasError(problems) && !problems.some(({ isCause }) => isCause);
}

export interface UpgradeSettings {
  /** Users apply a chart's crds/ before they upgrade. */
  appliesCrds: boolean;
  /** What the fresh install has shown so far. There is no need to wait for that twice. */
  known(): InstallProblem[];
}

export async function runUpgrade(
  scenario: Scenario,
  old: ReleaseWithImage,
  fresh: ReleaseWithImage,
  { appliesCrds, known }: UpgradeSettings,
): Promise<UpgradeSeen> {
  const baseline = await installBaseline(scenario, old);
  const seen: UpgradeSeen = { baseline, refusedByOlm: [], invalid: [], staleCrds: [] };
  if (!hasWorked(baseline)) return seen;
  seen.refusedByOlm = fresh.release.isBundle ? refusedByOlm(old.release, fresh.release) : [];
  if (seen.refusedByOlm.length > 0) return seen;

  const stored = baseline.facts.seen.samples.flatMap(({ manifest, refusal }) => (refusal ? [] : manifest));
  // A webhook may refuse every change to a resource, in both releases.
  const refusedBefore = (await invalidAmong(scenario, stored)).map(({ sample }) => sample);
  const staleCrds = watchCrds(scenario, old.release, fresh.release);
  const restart = await restarterOf(scenario, baseline);
  const isWorthWaitingFor = ({ path, isIdle }: InstallProblem): boolean =>
    !isIdle && !known().some((each) => each.path === path);
  const rollout = new Rollout(scenario, fresh, { title: "Upgrade", isWorthWaitingFor });
  if ((await rollout.apply(appliesCrds)) && (await restart().then(() => rollout.becomeReady()))) {
    const { applier } = scenario.installer;
    const { samples, namespace } = fresh.release;
    const changed = samples.filter(
      (each) => !stored.some(({ body }) => isDeepStrictEqual(body, applier.place(each, namespace).body)),
    );
    const hasRead = ({ facts }: InstallVerdict): boolean =>
      customOf(scenario, stored).every(({ kind }) =>
        facts.seen.requests.some((each) => each.code < 300 && facts.kindOf(each) === kind),
      );
    // With new samples, the full quiet comes after those.
    const isEnough = (verdict: InstallVerdict): boolean => changed.length > 0 && hasRead(verdict);
    await rollout.wait({ doing: "waiting for the operator to settle over the old objects", isEnough });
    if (!hasError(rollout.problems)) {
      seen.invalid = await invalidAmong(
        scenario,
        stored.filter((each) => !refusedBefore.includes(each)),
      );
      if (changed.length > 0) await applyNewSamples(scenario, rollout, changed);
    }
  }
  return { ...seen, upgraded: rollout.verdict, staleCrds: staleCrds() };
}

/** It is only the reference, so it need not prove that it lasts. */
async function installBaseline(scenario: Scenario, old: ReleaseWithImage): Promise<InstallVerdict> {
  const isWorthWaitingFor = ({ severity, needsBaseline }: InstallProblem): boolean =>
    severity !== "warning" && !needsBaseline;
  const rollout = new Rollout(scenario, old, { title: "Last release", isWorthWaitingFor });
  if (!(await rollout.apply()) || !(await rollout.becomeReady())) return rollout.verdict;
  const applied = await rollout.applySamples(old.release.samples);
  // The new release's samples may use what the last one did not have.
  if (old.release.areSamplesBorrowed)
    rollout.forgetSamples(applied.filter(({ refusal }) => refusal && isOfSchema(refusal)));
  // If it asks for a group that is not there, only the full quiet shows whether it needs that.
  const isEnough = ({ facts, problems }: InstallVerdict): boolean =>
    problems.length === 0 &&
    (facts.work.length > 0 ? facts.work.every(isHandled) : facts.seen.requests.some(({ verb }) => verb === "watch")) &&
    !facts.seen.requests.some(({ code, resource }) => code === 404 && !resource);
  await rollout.wait({ doing: "waiting for the operator to settle", isEnough });
  return rollout.verdict;
}

const isOfSchema = (refusal: ApiRefusal): boolean => refusal.code === 0 || isInvalid(refusal);

function customOf({ builtIn }: Scenario, samples: ObjectManifest[]): ObjectManifest[] {
  return samples.filter(({ apiVersion }) => !builtIn.includes(groupOf(apiVersion)));
}

/** The stored samples that could not be created again, or not be changed. */
async function invalidAmong(scenario: Scenario, stored: ObjectManifest[]): Promise<UpgradeSeen["invalid"]> {
  const { applier } = scenario.installer;
  const invalid: UpgradeSeen["invalid"] = [];
  for (const sample of customOf(scenario, stored)) {
    const asNew = await applier.validate(sample, sample.namespace);
    // A webhook may refuse a second copy of what exists, so webhooks are only asked about the stored one.
    const refusal = asNew && isOfSchema(asNew) ? asNew : await applier.validateStored(sample);
    if (refusal) invalid.push({ sample, refusal });
  }
  return invalid;
}

async function applyNewSamples({ installer }: Scenario, rollout: Rollout, samples: ObjectManifest[]): Promise<void> {
  // Two samples of one name may differ in a field that cannot be changed. That is no fault of the upgrade.
  const unchangeable: Applied[] = [];
  for (const each of (await rollout.applySamples(samples)).filter(({ refusal, isChange }) => refusal && isChange)) {
    const asNew = await installer.applier.validate(each.manifest, each.manifest.namespace);
    if (!asNew || !isInvalid(asNew)) unchangeable.push(each);
  }
  rollout.forgetSamples(unchangeable);
  await rollout.wait({ doing: "waiting for the operator to settle" });
}

/** Call it before the upgrade, and the function that it returns afterwards. */
function watchCrds({ state: { definitions } }: Scenario, old: Release, fresh: Release): () => StaleCrd[] {
  const generations = new Map(definitions.all.map(({ metadata }) => [metadata.name, metadata.generation]));
  const stateOf = (crd: ObjectManifest): StaleCrd[] => {
    const [live, previous] = [definitions.get("", crd.name), crdIn(old, crd.name)];
    if (!live || live.metadata.deletionTimestamp)
      return [{ crd, state: previous ? "deleted" : "missing", dropped: [] }];
    // A hook, or the operator itself, may have upgraded it.
    const isUntouched = live.metadata.generation === generations.get(crd.name);
    if (!isUntouched || !previous || isDeepStrictEqual(previous.body.spec, crd.body.spec)) return [];
    return [{ crd, state: "old", dropped: addedFields(previous.body.spec, crd.body.spec) }];
  };
  return () => fresh.charts.flatMap(({ crds }) => crds).flatMap(stateOf);
}

/**
 * Both releases may name the image alike, as with `controller:latest`, and get their tags later.
 * The returned function restarts the workloads whose pods the upgrade has not changed, as the new tag would.
 */
async function restarterOf({ state }: Scenario, { facts }: InstallVerdict): Promise<() => Promise<void>> {
  const templateOf = async (workload: ObjectName): Promise<unknown> =>
    at((await state.api.send("GET", state.discovery.pathOf(workload) ?? "")).body, "spec", "template");
  const workloads = new Map(
    facts.operators.flatMap(({ workload }) => (workload.apiVersion === "apps/v1" ? [[keyOf(workload), workload]] : [])),
  );
  const before = await Promise.all(
    Array.from(workloads.values(), async (workload) => ({ workload, template: await templateOf(workload) })),
  );
  const restart = {
    spec: {
      template: { metadata: { annotations: { "kubectl.kubernetes.io/restartedAt": new Date().toISOString() } } },
    },
  };
  return async () => {
    for (const { workload, template } of before) {
      if (isDeepStrictEqual(template, await templateOf(workload)))
        await state.api.send("PATCH", state.discovery.pathOf(workload) ?? "", restart);
    }
  };
}

function crdIn(release: Release, name: string): ObjectManifest | undefined {
  return objectsOf(release).find((each) => each.kind === CRD && each.name === name);
}

function refusedByOlm(old: Release, fresh: Release): UpgradeSeen["refusedByOlm"] {
  return fresh.manifests.flatMap((crd) => {
    const previous = crd.kind === CRD ? crdIn(old, crd.name) : undefined;
    const changes = previous ? unsafeChanges(previous.body.spec, crd.body.spec) : [];
    return changes.length > 0 ? { crd, changes } : [];
  });
}
