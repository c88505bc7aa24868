import { GateError, reasonOf } from "./errors.ts";

// Narrowing for documents from outside.

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function asArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function asString(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function asStringMap(value: unknown): Record<string, string> {
  const pairs = Object.entries(asObject(value));
  return Object.fromEntries(pairs.filter((pair): pair is [string, string] => typeof pair[1] === "string"));
}

function decode(text: Buffer | string): unknown {
  return JSON.parse(new TextDecoder().decode(Buffer.from(text)));
}

export function parseJson(text: Buffer | string, what: string): unknown {
  try {
    return decode(text);
  } catch (error) {
    throw new GateError(`${what} is not valid JSON: ${reasonOf(error)}`);
  }
}

/** For text that may be something else, such as the body of an HTTP error, or that holds secrets. */
export function tryJson(text: Buffer | string): unknown {
  try {
    return decode(text);
  } catch {
    return undefined;
  }
}
