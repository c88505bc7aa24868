// A kubelet starts a pod only when the Secrets and ConfigMaps that it names are there.

import { asArray, asObject, asString, isObject, type JsonObject } from "../../foundation/json.ts";
import type { DataObject } from "../../kubernetes/pod/model.ts";
import type { ApiPod } from "../api/objects.ts";
import type { PodSeen } from "../observation.ts";

/** Undefined if the object does not exist. */
export type KeysOf = (object: DataObject) => string[] | undefined;

/** The pod without the optional references that lead nowhere, and the first required one that does. */
export function resolveReferences(pod: ApiPod, keysOf: KeysOf): { spec: JsonObject; waitsFor: PodSeen["waitsFor"] } {
  const spec = asObject(structuredClone(pod.spec));
  let waitsFor: PodSeen["waitsFor"];
  const has = (from: DataObject["from"], reference: unknown, key?: string): boolean => {
    if (!isObject(reference)) return true;
    const object = { from, name: asString(reference.name ?? reference.secretName) ?? "" };
    const keys = keysOf(object);
    if (keys && (key === undefined || keys.includes(key))) return true;
    if (!reference.optional) waitsFor ??= keys && key ? { ...object, key } : object;
    return false;
  };
  const containers = [...asArray(spec.initContainers), ...asArray(spec.containers)].map(asObject);
  const mounted = containers.flatMap(({ volumeMounts }) => asArray(volumeMounts)).map((mount) => asObject(mount).name);
  const volumes = asArray(spec.volumes)
    .map(asObject)
    .filter(({ name }) => mounted.includes(name));
  const sources = volumes.flatMap((volume) => [volume, ...asArray(asObject(volume.projected).sources).map(asObject)]);
  for (const from of ["secret", "configMap"] as const) {
    for (const container of containers) {
      container.envFrom = asArray(container.envFrom).filter((entry) => has(from, asObject(entry)[`${from}Ref`]));
      container.env = asArray(container.env).filter((entry) => {
        const reference = asObject(asObject(entry).valueFrom)[`${from}KeyRef`];
        return has(from, reference, asString(asObject(reference).key));
      });
    }
    for (const source of sources.map((each) => each[from]).filter(isObject)) {
      has(from, source);
      if (!source.items) continue;
      source.items = asArray(source.items).filter((item) => has(from, source, asString(asObject(item).key)));
      // An empty list would mean all keys.
      if (asArray(source.items).length === 0) Object.assign(source, { name: "", secretName: "" });
    }
  }
  return { spec, waitsFor };
}
