import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject } from "../../foundation/json.ts";

/** The JSON merge patch from one manifest to the next. As with `kubectl apply`, what others have added stays. */
export function mergePatch(before: JsonObject, after: JsonObject): JsonObject {
  const changes = Object.keys({ ...before, ...after }).flatMap((key) => {
    const [old, fresh] = [before[key] ?? null, after[key] ?? null];
    if (isDeepStrictEqual(old, fresh)) return [];
    return [[key, isObject(old) && isObject(fresh) ? mergePatch(old, fresh) : fresh]];
  });
  return Object.fromEntries(changes);
}
