import type { Item } from "../../documents/item.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import { asObject, asString, asStringMap, type JsonObject } from "../../foundation/json.ts";
import type { ObjectName } from "../api/objects.ts";

export const CRD = "CustomResourceDefinition";
export const RBAC = "rbac.authorization.k8s.io";

/** An object as it is sent to the API server. Its namespace is empty if it states none. */
export interface ObjectManifest extends ObjectName {
  body: JsonObject;
  /** Where it is written, or what it is made from. */
  item: Item;
  /** For a role that OLM makes: the key of the ClusterServiceVersion that it comes from. */
  csvKey?: string;
}

export function manifestOf(body: JsonObject, item: Item): ObjectManifest {
  const [apiVersion = "", kind = "", namespace = "", name = ""] = [
    ["apiVersion"],
    ["kind"],
    ["metadata", "namespace"],
    ["metadata", "name"],
  ].map((keys) => asString(at(body, ...keys)));
  return { apiVersion, kind, namespace, name, body, item };
}

/** Follows keys through JSON of any shape. */
export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => asObject(inner)[key], value);
}

export function annotationsOf({ body }: ObjectManifest): Record<string, string> {
  return asStringMap(at(body, "metadata", "annotations"));
}

/** The line of the first field that a message of the API server names, or the nearest one that is written. */
export function lineOf({ item }: ObjectManifest, message = ""): SourceLocation {
  const [path = ""] =
    /(?<=field "|: \[?\.?|\w\.)(spec|metadata|data|rules|subjects|roleRef|webhooks)[\w.[\]-]*/.exec(message) ?? [];
  let found = item;
  for (const step of path.split(/[.[\]]+/).filter(Boolean)) {
    const next = found.list?.[Number(step)] ?? found.map?.get(step);
    if (!next) break;
    found = next;
  }
  return found.keySource;
}
