// Puts one release into a cluster, over the last one if there is one.

import { mapLimited } from "../../foundation/concurrency.ts";
import { GateError } from "../../foundation/errors.ts";
import { familyOf, isPlayed, standInFor } from "../add-ons/stand-ins.ts";
import { groupOf, keyOf, labelOf } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import { HELM, now } from "../control-plane/audit.ts";
import type { ControlPlane } from "../control-plane/control-plane.ts";
import type { Applied, RolloutRecord } from "../observation.ts";
import { at, CRD, lineOf, manifestOf, type ObjectManifest } from "../release/manifest.ts";
import { type Chart, objectsOf, type Release } from "../release/release.ts";
import { Applier, isInvalid } from "./applier.ts";
import { runHelm } from "./helm.ts";

/** What is known of an install, also while it is under way. */
export type InstallProgress = Pick<RolloutRecord, "objects" | "samples" | "helmFailures" | "unknownKinds">;

/** Users who remove what a release has dropped still keep these. */
const NEVER_PRUNED = [CRD, "Namespace", "PersistentVolumeClaim"];

export class Installer {
  readonly applier: Applier;
  private readonly standIns = new Set<string>();
  private previous: { release: Release; applied: ObjectManifest[] } | undefined;

  constructor(
    private readonly state: ClusterState,
    private readonly plane: ControlPlane,
    private readonly builtIn: string[],
  ) {
    this.applier = new Applier(state, builtIn);
  }

  /** They are part of the setting, so a fault in them is bad input. */
  async addPrerequisites(prerequisites: ObjectManifest[], { charts, namespace }: Release): Promise<void> {
    // A prerequisite may be in a namespace that a chart creates later. With these marks, helm takes that over.
    for (const { releaseName, objects } of charts) {
      const labels = { "app.kubernetes.io/managed-by": "Helm" };
      const annotations = { "meta.helm.sh/release-name": releaseName, "meta.helm.sh/release-namespace": namespace };
      for (const { kind, name } of objects) {
        if (kind === "Namespace" && prerequisites.some((each) => each.namespace === name))
          await this.applier.provideNamespace(name, { labels, annotations });
      }
    }
    await this.addStandIns(prerequisites, [], prerequisites);
    for (const { manifest, refusal } of await this.applier.applyAll(prerequisites, namespace)) {
      // A project's own webhook never answers, since its pods are not run.
      if (!refusal || /failed calling webhook/.test(refusal.message)) continue;
      const { file, line } = lineOf(manifest, refusal.message);
      const why = refusal.message || `no CRD serves ${manifest.kind} in ${manifest.apiVersion}`;
      throw new GateError(`prerequisites: ${file}:${line}: the API server refuses ${labelOf(manifest)}: ${why}`);
    }
  }

  /** `appliesCrds`: users apply a chart's crds/ before they upgrade. `signal` stops helm. False if helm fails. */
  async install(
    release: Release,
    progress: InstallProgress,
    appliesCrds: boolean,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { applier, previous } = this;
    const { charts, manifests, namespace } = release;
    const all = objectsOf(release);
    await this.state.discovery.refresh();
    progress.unknownKinds = await this.addStandIns(
      all,
      charts.flatMap(({ objects }) => objects),
      all,
    );
    await this.addStandIns(release.samples, [], all);
    await applier.provideNamespace(namespace);
    if (previous && appliesCrds) {
      applier.remember(previous.release.charts.flatMap(({ crds }) => crds));
      const crds = await applier.applyAll(
        charts.flatMap((chart) => chart.crds),
        namespace,
      );
      progress.objects.push(...crds.filter(({ refusal }) => refusal));
    }
    const own = await applier.applyAll(manifests, namespace);
    progress.objects.push(...own);
    this.previous = { release, applied: own.map(({ manifest }) => manifest) };
    // What is left over would hide a fault that a fresh install has, or cause one that only some users see.
    const kept = new Set(this.previous.applied.map(keyOf));
    for (const old of previous?.applied ?? [])
      if (!kept.has(keyOf(old)) && !NEVER_PRUNED.includes(old.kind)) await applier.remove(old);

    for (const [index, chart] of charts.entries()) {
      const before = predecessorOf(index, charts, previous?.release.charts ?? []);
      const [verb, { releaseName }] = before ? (["upgrade", before] as const) : (["install", chart] as const);
      const [kubeconfig, startedAt] = [await this.plane.kubeconfigForHelm(), now()];
      for (const each of chart.objects.filter(
        (one) => !all.some(({ kind, name }) => kind === "Namespace" && name === one.namespace),
      ))
        await applier.provideNamespace(each.namespace);
      const message = await runHelm(this.state.api.context, {
        verb,
        chart,
        releaseName,
        namespace,
        kubeconfig,
        signal,
      });
      await this.state.discovery.refresh();
      const results = message ? this.refusedForHelm(chart, startedAt) : await this.validated(chart, namespace);
      progress.objects.push(...results);
      if (message && results.length === 0) progress.helmFailures.push({ chart: chart.path, message });
      if (message) return false;
    }
    return true;
  }

  /** A webhook or a CRD may have come since. */
  async retry(attempts: Applied[], namespace: string): Promise<void> {
    for (const [index, { manifest, refusal, isByHelm }] of attempts.entries())
      if (refusal && !isInvalid(refusal) && !isByHelm) attempts[index] = await this.applier.apply(manifest, namespace);
  }

  /**
   * Installs stand-ins for other projects' kinds, and returns the objects that rest on one.
   * Helm installs nothing while one kind is unknown, so those of `required` get one whatever they are.
   */
  private async addStandIns(
    objects: ObjectManifest[],
    required: ObjectManifest[],
    defining: ObjectManifest[],
  ): Promise<ObjectManifest[]> {
    const { discovery } = this.state;
    const idOf = ({ apiVersion, kind }: Pick<ObjectManifest, "apiVersion" | "kind">): string =>
      `${kind}.${groupOf(apiVersion)}`;
    const defined = defining.flatMap(({ kind, body }) =>
      kind === CRD ? `${at(body, "spec", "names", "kind")}.${at(body, "spec", "group")}` : [],
    );
    const isUnknown = (kind: Pick<ObjectManifest, "apiVersion" | "kind">): boolean =>
      !defined.includes(idOf(kind)) &&
      (this.standIns.has(idOf(kind)) || !discovery.served.some((each) => idOf(each) === idOf(kind)));
    const isForeign = (group: string): boolean => group.includes(".") && !this.builtIn.includes(group);
    const unknown = objects.filter(
      (each) => isUnknown(each) && isForeign(groupOf(each.apiVersion)) && (isPlayed(each) || required.includes(each)),
    );
    const crds = unknown.flatMap((object) =>
      familyOf(object).flatMap((kind) => {
        if (!isUnknown(kind) || this.standIns.has(idOf(kind))) return [];
        this.standIns.add(idOf(kind));
        return manifestOf(standInFor(kind), object.item);
      }),
    );
    await this.applier.applyAll(crds, "");
    return unknown;
  }

  /** Helm 3 lets the API server drop unknown fields, so each object is tried again, strictly. */
  private async validated({ crds, objects }: Chart, namespace: string): Promise<Applied[]> {
    const validate = async (manifest: ObjectManifest): Promise<Applied> => {
      const refusal = objects.includes(manifest) ? await this.applier.validate(manifest, namespace) : undefined;
      const isUnknownField = refusal?.code === 400 && isInvalid(refusal);
      return { manifest, at: now(), isByHelm: true, refusal: isUnknownField ? refusal : undefined };
    };
    return mapLimited([...crds, ...objects], 4, validate);
  }

  /** The audit log says which object helm failed on, and the chart as it was read says where that is written. */
  private refusedForHelm({ crds, objects }: Chart, since: number): Applied[] {
    const requests = this.plane.audit.requests.filter(({ user, last }) => user === HELM && last >= since);
    return requests.flatMap(({ code, message, resource, name, last }) => {
      const kind = this.state.discovery.served.find((each) => each.resource === resource)?.kind;
      const manifest = [...crds, ...objects].find((each) => each.kind === kind && each.name === name);
      const isMended = requests.some(
        (each) => each.resource === resource && each.name === name && each.code < 300 && each.last > last,
      );
      if (!manifest || isMended || ![400, 403, 422, 500].includes(code)) return [];
      return { manifest, at: last, isByHelm: true, refusal: { code, message } };
    });
  }
}

/** A chart that was renamed keeps the name of its release. */
function predecessorOf(index: number, charts: Chart[], old: Chart[]): Chart | undefined {
  const isKept = ({ releaseName }: Chart): boolean => charts.some((each) => each.releaseName === releaseName);
  const renamed = old.length === charts.length ? old[index] : undefined;
  return (
    old.find(({ releaseName }) => releaseName === charts[index]?.releaseName) ??
    (renamed && !isKept(renamed) ? renamed : undefined)
  );
}
