// What a user does: install the last release, give it work, and then upgrade.

import { isDeepStrictEqual } from "node:util";
import { hasError } from "../../domain/findings.ts";
import { addedFields, unsafeChanges } from "../../kubernetes/crd-changes.ts";
import { groupOf, keyOf, type ObjectName } from "../api/objects.ts";
import { isInvalid } from "../apply/applier.ts";
import type { Runtime } from "../node/runtime.ts";
import { at, CRD, type Manifest } from "../release/manifest.ts";
import { objectsOf, type Release } from "../release/release.ts";
import { Rollout } from "../rollout.ts";
import type { Scenario } from "../scenario.ts";
import { isHandled } from "../verdict/facts.ts";
import type { Verdict } from "../verdict/judge.ts";
import type { StaleCrd, UpgradeSeen } from "./model.ts";

export interface Candidate {
  release: Release;
  runtime: Runtime;
}

/** Whether there is a working release to upgrade from. */
export function hasWorked({ problems }: Verdict): boolean {
  return !hasError(problems) && !problems.some(({ isCause }) => isCause);
}

export async function runUpgrade(
  scenario: Scenario,
  old: Candidate,
  fresh: Candidate,
  appliesCrds: boolean,
): Promise<UpgradeSeen> {
  const before = await installBaseline(scenario, old);
  const seen: UpgradeSeen = { baseline: before.verdict, refusedByOlm: [], invalid: [], staleCrds: [] };
  if (!hasWorked(seen.baseline)) return seen;
  seen.refusedByOlm = fresh.release.isBundle ? refusedByOlm(old.release, fresh.release) : [];
  if (seen.refusedByOlm.length > 0) return seen;

  const { definitions } = scenario.state;
  const generations = new Map(definitions.all.map(({ metadata }) => [metadata.name, metadata.generation]));
  const stored = seen.baseline.facts.seen.samples.flatMap(({ manifest, refusal }) => (refusal ? [] : manifest));
  const after = new Rollout(scenario, fresh.release, fresh.runtime, { title: "Upgrade", hasBaseline: true });
  const restart = await restarterOf(scenario, seen.baseline);
  if (await after.apply(appliesCrds)) {
    await restart();
    if (await after.becomeReady()) seen.invalid = await settleUpgrade(scenario, after, stored);
  }
  const staleCrds = fresh.release.charts
    .flatMap(({ crds }) => crds)
    .flatMap((crd): StaleCrd[] => {
      const [live, previous] = [definitions.get("", crd.name), crdIn(old.release, crd.name)];
      if (!live || live.metadata.deletionTimestamp)
        return [{ crd, state: previous ? "deleted" : "missing", dropped: [] }];
      // A hook, or the operator itself, may have upgraded it.
      const isOld =
        live.metadata.generation === generations.get(crd.name) &&
        previous &&
        !isDeepStrictEqual(previous.body.spec, crd.body.spec);
      return isOld ? [{ crd, state: "old", dropped: addedFields(previous.body.spec, crd.body.spec) }] : [];
    });
  return { ...seen, upgraded: after.verdict, staleCrds };
}

async function installBaseline(scenario: Scenario, { release, runtime }: Candidate): Promise<Rollout> {
  const rollout = new Rollout(scenario, release, runtime, { title: "Last release", hasBaseline: false });
  if (!(await rollout.apply()) || !(await rollout.becomeReady())) return rollout;
  await rollout.applySamples(release.samples);
  // The new release's samples may use what the last one did not have.
  if (release.areSamplesBorrowed)
    rollout.forgetSamples(({ refusal }) => refusal !== undefined && (refusal.code === 0 || isInvalid(refusal)));
  // It is only the reference, so it need not prove that it lasts, unless it has been refused something.
  const isEnough = ({ facts, problems }: Verdict): boolean =>
    problems.length === 0 &&
    facts.work.length > 0 &&
    facts.work.every(isHandled) &&
    !facts.seen.requests.some(({ code, resource }) => code === 404 && !resource);
  await rollout.wait({ doing: "waiting for the operator to settle", isEnough });
  return rollout;
}

/** First over the old objects alone, and then with the samples that are new. */
async function settleUpgrade(
  scenario: Scenario,
  rollout: Rollout,
  stored: Manifest[],
): Promise<UpgradeSeen["invalid"]> {
  const { applier } = scenario.installer;
  const { samples, namespace } = rollout.release;
  const changed = samples.filter(
    (each) => !stored.some(({ body }) => isDeepStrictEqual(body, applier.place(each, namespace).body)),
  );
  const custom = stored.filter(({ apiVersion }) => !scenario.builtIn.includes(groupOf(apiVersion)));
  const hasRead = ({ facts }: Verdict): boolean =>
    custom.every(({ kind }) => facts.seen.requests.some((each) => each.code < 300 && facts.kindOf(each) === kind));
  await rollout.wait({
    doing: "waiting for the operator to settle over the old objects",
    isEnough: (verdict) => changed.length > 0 && hasRead(verdict),
  });
  if (hasError(rollout.verdict.problems)) return [];

  const invalid: UpgradeSeen["invalid"] = [];
  for (const sample of custom) {
    const asNew = await applier.validate(sample, namespace);
    // A webhook may refuse a second copy of what exists, so webhooks are only asked about the stored one.
    const refusal = asNew && (asNew.code === 0 || isInvalid(asNew)) ? asNew : await applier.validateStored(sample);
    if (refusal) invalid.push({ sample, refusal });
  }
  if (changed.length === 0) return invalid;
  await rollout.applySamples(changed);
  // Two samples of one name may differ in a field that cannot be changed. That is no fault of the upgrade.
  const fit: Manifest[] = [];
  for (const { manifest, refusal, isChange } of rollout.verdict.facts.seen.samples) {
    const asNew = refusal && isChange ? await applier.validate(manifest, namespace) : refusal;
    if (refusal && isChange && !(asNew && isInvalid(asNew))) fit.push(manifest);
  }
  rollout.forgetSamples(({ manifest }) => fit.includes(manifest));
  await rollout.wait({ doing: "waiting for the operator to settle" });
  return invalid;
}

/**
 * Both releases may name the image alike, as with `controller:latest`, and get their tags later.
 * The returned function restarts the workloads whose pods the upgrade has not changed, as the new tag would.
 */
async function restarterOf({ state }: Scenario, { facts }: Verdict): Promise<() => Promise<void>> {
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

function crdIn(release: Release, name: string): Manifest | undefined {
  return objectsOf(release).find((each) => each.kind === CRD && each.name === name);
}

function refusedByOlm(old: Release, fresh: Release): UpgradeSeen["refusedByOlm"] {
  return fresh.manifests.flatMap((crd) => {
    const previous = crd.kind === CRD ? crdIn(old, crd.name) : undefined;
    const changes = previous ? unsafeChanges(previous.body.spec, crd.body.spec) : [];
    return changes.length > 0 ? { crd, changes } : [];
  });
}
