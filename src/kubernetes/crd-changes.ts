// How the spec of a CRD differs from that of the last release.

import { isDeepStrictEqual } from "node:util";
import { asArray, asObject, type JsonObject } from "../foundation/json.ts";

/** A field that both schemas have. `path` is such as "v1 spec.ports[].name". */
interface Pair {
  path: string;
  before: JsonObject;
  after: JsonObject;
}

const LOWER_BOUNDS = ["minimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS = ["maximum", "maxLength", "maxItems", "maxProperties"];

/** The fields that only the new spec has. An API server with the old one drops them. */
export function addedFields(before: unknown, after: unknown): string[] {
  return pairsOf(before, after).flatMap((pair) => fieldsOnlyIn(pair.after, pair.before, pair.path));
}

/** The changes for which OLM refuses an upgrade, because stored resources may no longer fit. */
export function unsafeChanges(before: unknown, after: unknown): string[] {
  const stored = versionsOf(before).filter(({ storage }) => storage);
  return [
    ...(asObject(before).scope === asObject(after).scope ? [] : ["its scope has changed"]),
    ...stored.flatMap(({ name }) =>
      versionsOf(after).some((each) => each.name === name) ? [] : `the stored version ${name} is removed`,
    ),
    ...pairsOf(before, after).flatMap(unsafeIn),
  ];
}

function unsafeIn({ path, before, after }: Pair): string[] {
  const isNarrower = (keys: string[], sign: number): boolean =>
    keys.some((key) => key in after && !(sign * Number(after[key]) <= sign * Number(before[key])));
  const has = (list: unknown, value: unknown): boolean => asArray(list).some((each) => isDeepStrictEqual(each, value));
  const changes: [holds: boolean, says: string][] = [
    [before.type !== after.type, "has another type"],
    [!isDeepStrictEqual(before.default, after.default), "has another default"],
    [
      "enum" in after && !("enum" in before && asArray(before.enum).every((each) => has(after.enum, each))),
      "allows fewer values",
    ],
    [isNarrower(LOWER_BOUNDS, 1) || isNarrower(UPPER_BOUNDS, -1), "has narrower bounds"],
  ];
  return [
    ...changes.flatMap(([holds, says]) => (holds ? `${path.trim()} ${says}` : [])),
    ...asArray(after.required).flatMap((name) =>
      has(before.required, name) ? [] : `${within(path, `${name}`)} is now required`,
    ),
    ...fieldsOnlyIn(before, after, path).map((field) => `${field} is removed`),
  ];
}

const versionsOf = (spec: unknown): JsonObject[] => asArray(asObject(spec).versions).map(asObject);

const within = (path: string, name: string): string => (path.endsWith(" ") ? path + name : `${path}.${name}`);

function fieldsOnlyIn(one: JsonObject, other: JsonObject, path: string): string[] {
  if (other["x-kubernetes-preserve-unknown-fields"] || other.additionalProperties) return [];
  return Object.keys(asObject(one.properties)).flatMap((name) =>
    Object.hasOwn(asObject(other.properties), name) ? [] : within(path, name),
  );
}

function pairsOf(before: unknown, after: unknown): Pair[] {
  const walk = (path: string, old: unknown, fresh: unknown): Pair[] => {
    if (!old || !fresh) return [];
    const pair = { path, before: asObject(old), after: asObject(fresh) };
    const properties = asObject(pair.before.properties);
    return [
      pair,
      ...Object.entries(asObject(pair.after.properties)).flatMap(([name, schema]) =>
        Object.hasOwn(properties, name) ? walk(within(path, name), properties[name], schema) : [],
      ),
      ...walk(`${path}[]`, pair.before.items, pair.after.items),
      ...walk(`${path}.*`, pair.before.additionalProperties, pair.after.additionalProperties),
    ];
  };
  const schemaOf = (version: JsonObject | undefined): unknown => asObject(version?.schema).openAPIV3Schema;
  return versionsOf(after).flatMap((version) =>
    walk(`${version.name} `, schemaOf(versionsOf(before).find(({ name }) => name === version.name)), schemaOf(version)),
  );
}
