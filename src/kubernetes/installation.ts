import type { Item } from "../documents/item.ts";
import { isKnown } from "../domain/unknown.ts";
import { asObject, type JsonObject } from "../foundation/json.ts";
import { jsonOf, textOf } from "./fields.ts";
import type { Manifests } from "./sources/manifests.ts";

/** Where something of the workloads was found. */
export interface Placed {
  /** "Deployment web" */
  label: string;
  /** Undefined where it is chosen at install time. */
  namespace: string | undefined;
  /** Its file, chart, kustomization or bundle. */
  manifests: Manifests;
  /** The documents that are applied with it. A template has one such list for each of its readings. */
  reading: readonly Item[];
}

export interface KubernetesObject extends Placed {
  kind: string;
  /** As it was written, with any template actions. */
  name: string;
  item: Item;
  /** It is part of another object, such as an OpenShift Template, and is not applied by itself. */
  isEmbedded: boolean;
  /** As the API server would receive it. */
  json(): JsonObject;
}

/** Anything may stand in these, and none of it is an object. */
export const OPAQUE_KINDS = ["ConfigMap", "Secret", "CustomResourceDefinition"];

/** All the objects that are installed together. */
export class Installation {
  readonly objects: KubernetesObject[];
  private readonly index = new Map<string, KubernetesObject[]>();

  constructor(readonly sources: readonly Manifests[]) {
    this.objects = sources.flatMap((manifests) =>
      manifests.readings.flatMap((reading) => reading.flatMap((item) => objectsIn(item, manifests, reading, false))),
    );
    for (const object of this.objects) {
      const key = `${object.kind}/${object.name}`;
      const named = this.index.get(key) ?? [];
      named.push(object);
      this.index.set(key, named);
    }
  }

  ofKind(kind: string): KubernetesObject[] {
    return this.objects.filter((object) => object.kind === kind);
  }

  /** The objects that a reference may mean. A namespace that is chosen at install time may be any. */
  find(kind: string, namespace: string | undefined, name: string): KubernetesObject[] {
    const named = this.index.get(`${kind}/${name}`) ?? [];
    return named.filter((object) => !namespace || !object.namespace || object.namespace === namespace);
  }

  /** Two overlays may each have an object of one name, so those that are applied with `from` hide the others. */
  referredTo(from: Placed, kind: string, name: Item | undefined): KubernetesObject[] {
    const all = name?.text ? this.find(kind, from.namespace, from.manifests.restore(name.text)) : [];
    const beside = all.filter(({ reading }) => reading === from.reading);
    return beside.length > 0 ? beside : all;
  }
}

/** The label and the namespace of a mapping that has a kind. */
export function identify(
  item: Item,
  kind: string,
  { restore }: Manifests,
): Pick<KubernetesObject, "name" | "label" | "namespace"> {
  const name = restore(item.get("metadata", "name")?.text ?? "");
  const namespace = textOf(item.get("metadata", "namespace"));
  // OLM replaces the namespace of a ClusterServiceVersion, which is usually "placeholder".
  const isStated = namespace && isKnown(namespace) && kind !== "ClusterServiceVersion";
  return { name, label: `${restore(kind)} ${name}`.trim(), namespace: isStated ? namespace : undefined };
}

function objectsIn(item: Item, manifests: Manifests, reading: Item[], isEmbedded: boolean): KubernetesObject[] {
  const kind = item.get("kind")?.text;
  const isList = kind?.endsWith("List") && item.get("items")?.list;
  // A reference, such as a roleRef, also has a kind.
  const isObject = kind !== undefined && !isList && (!isEmbedded || item.get("metadata") !== undefined);
  const children = isObject && OPAQUE_KINDS.includes(kind) ? [] : (item.list ?? [...(item.map?.values() ?? [])]);
  const areEmbedded = isEmbedded || (item.map !== undefined && !isList);
  const inner = children.flatMap((child) => objectsIn(child, manifests, reading, areEmbedded));
  if (!isObject) return inner;
  const json = (): JsonObject => asObject(jsonOf(item, manifests.restore));
  return [{ kind, ...identify(item, kind, manifests), item, manifests, reading, isEmbedded, json }, ...inner];
}
