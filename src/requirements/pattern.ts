import { RE2JS } from "re2js";
import { reasonOf } from "../foundation/errors.ts";
import type { Pattern } from "./model.ts";

/** RE2, as in Go: matching takes linear time, whatever an image holds. */
export function compilePattern(text: string): Pattern & { problem?: string } {
  try {
    return { text, compiled: RE2JS.compile(text) };
  } catch (error) {
    return { text, compiled: undefined, problem: reasonOf(error) };
  }
}
