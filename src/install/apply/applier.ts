import { setTimeout as sleep } from "node:timers/promises";
import { mapLimited } from "../../foundation/concurrency.ts";
import { asArray, asObject, asString, type JsonObject } from "../../foundation/json.ts";
import type { ApiAnswer } from "../api/client.ts";
import { groupOf, isWorkload, keyOf } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import { now } from "../control-plane/audit.ts";
import type { ApiRefusal, Applied } from "../observation.ts";
import { annotationsOf, at, CRD, type ObjectManifest } from "../release/manifest.ts";
import { HOOK } from "../release/release.ts";
import { mergePatch } from "./merge-patch.ts";

const STRICT = "?fieldValidation=Strict";
const AT_ONCE = 8;
/** A CRD whose names are taken is never served. */
const ESTABLISH_SECONDS = 30;

/** Whether the object itself is at fault, so that a later attempt would be refused too. */
export function isInvalid({ code, message }: ApiRefusal): boolean {
  return (code === 400 || code === 422) && !/webhook|Policy .* denied/.test(message);
}

/** Applies objects as `kubectl apply` does, with strict validation, and remembers what it has applied. */
export class Applier {
  private readonly last = new Map<string, ObjectManifest>();
  private readonly namespaces = new Set(["", "default"]);

  constructor(
    private readonly state: ClusterState,
    private readonly builtIn: string[],
  ) {}

  /** In an order in which each finds what it needs. `namespace` is for those that state none. */
  async applyAll(manifests: ObjectManifest[], namespace: string): Promise<Applied[]> {
    const rankOf = (manifest: ObjectManifest): number => {
      if (manifest.kind === "Namespace" || manifest.kind === CRD) return 0;
      if (!this.builtIn.includes(groupOf(manifest.apiVersion))) return 4;
      // A webhook that is not up yet refuses everything that it is asked about.
      return manifest.kind.endsWith("WebhookConfiguration") ? 3 : isWorkload(manifest) ? 2 : 1;
    };
    const applied: Applied[] = [];
    for (const rank of [0, 1, 2, 3, 4]) {
      const batch = manifests.filter((each) => rankOf(each) === rank);
      const done = await mapLimited(batch, AT_ONCE, (each) => this.apply(each, namespace));
      await this.untilServed(
        done.flatMap(({ manifest, refusal }) => (manifest.kind === CRD && !refusal ? manifest : [])),
      );
      applied.push(...done);
    }
    return applied;
  }

  async apply(stated: ObjectManifest, namespace: string): Promise<Applied> {
    const { api, discovery } = this.state;
    const manifest = this.place(stated, namespace);
    const [collection, path] = [discovery.collectionOf(manifest), discovery.pathOf(manifest)];
    const sentAt = now();
    if (!collection || !path) return { manifest, at: sentAt, refusal: { code: 0, message: "" } };
    await this.provideNamespace(manifest.namespace);
    const before = this.last.get(keyOf(manifest));
    if (before && isTransient(before)) await this.remove(before);
    // Server-side apply words its refusals badly, and refuses lists with a repeated entry, which POST accepts.
    const created =
      before && !isTransient(before) ? undefined : await api.send("POST", collection + STRICT, manifest.body);
    const isChange = !created || created.code === 409;
    const answer = isChange ? await api.send("PATCH", path + STRICT, changeOf(before, manifest)) : created;
    if (!answer.ok) return { manifest, at: sentAt, isChange, refusal: refusalIn(answer) };
    if (manifest.name) this.last.set(keyOf(manifest), manifest);
    return { manifest, at: sentAt, isChange, uid: asString(at(answer.body, "metadata", "uid")) ?? "" };
  }

  /** Why the object could not be created if it did not exist yet. Nothing is stored. */
  async validate(stated: ObjectManifest, namespace: string): Promise<ApiRefusal | undefined> {
    const manifest = this.place(stated, namespace);
    const collection = this.state.discovery.collectionOf(manifest);
    if (!collection) return { code: 0, message: "" };
    const answer = await this.state.api.send("POST", `${collection}${STRICT}&dryRun=All`, manifest.body);
    return answer.ok || answer.code === 409 ? undefined : refusalIn(answer);
  }

  /** Why the stored object could not be written back. Nothing is stored. */
  async validateStored(manifest: ObjectManifest): Promise<ApiRefusal | undefined> {
    const path = this.state.discovery.pathOf(manifest);
    const touch = { metadata: { annotations: { "imagegate/trial": "" } } };
    const answer = path ? await this.state.api.send("PATCH", `${path}?dryRun=All`, touch) : undefined;
    return !answer || answer.ok || answer.code === 404 ? undefined : refusalIn(answer);
  }

  /** For objects that helm has applied. */
  remember(manifests: ObjectManifest[]): void {
    for (const manifest of manifests) this.last.set(keyOf(manifest), manifest);
  }

  async remove(manifest: ObjectManifest): Promise<void> {
    const path = this.state.discovery.pathOf(manifest);
    this.last.delete(keyOf(manifest));
    if (path) await this.state.api.send("DELETE", `${path}?propagationPolicy=Background`);
  }

  /** Users create a namespace that the manifests only name. */
  async provideNamespace(name: string, marks = {}): Promise<void> {
    if (!this.namespaces.has(name))
      await this.state.api.send("POST", "/api/v1/namespaces", { metadata: { name, ...marks } });
    this.namespaces.add(name);
  }

  async untilServed(crds: Pick<ObjectManifest, "body">[]): Promise<void> {
    const { api, discovery } = this.state;
    const kinds = crds.flatMap(({ body: { spec } }) =>
      asArray(at(spec, "versions"))
        .map(asObject)
        .filter(({ served }) => served)
        .map(({ name }) => ({ apiVersion: `${at(spec, "group")}/${name}`, kind: `${at(spec, "names", "kind")}` })),
    );
    for (const end = now() + ESTABLISH_SECONDS; !kinds.every((kind) => discovery.find(kind)) && now() < end; ) {
      await sleep(50, undefined, { signal: api.signal });
      await discovery.refresh();
    }
  }

  place(manifest: ObjectManifest, fallback: string): ObjectManifest {
    const served = this.state.discovery.find(manifest);
    if (!served) return manifest;
    const namespace = served.isNamespaced ? manifest.namespace || fallback : "";
    const metadata = { ...asObject(manifest.body.metadata), namespace: namespace || undefined };
    return { ...manifest, namespace, body: { ...manifest.body, metadata } };
  }
}

const refusalIn = ({ code, message }: ApiAnswer): ApiRefusal => ({ code, message });

/** A Job cannot be changed. One of these is gone by the time of the next release. */
function isTransient(manifest: ObjectManifest): boolean {
  const isRemoved =
    HOOK in annotationsOf(manifest) || at(manifest.body, "spec", "ttlSecondsAfterFinished") !== undefined;
  return manifest.kind === "Job" && isRemoved;
}

function changeOf(before: ObjectManifest | undefined, { apiVersion, body }: ObjectManifest): JsonObject {
  return before?.apiVersion === apiVersion ? mergePatch(before.body, body) : body;
}
