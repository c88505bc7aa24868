import { getInput } from "@actions/core";
import { DEFINITIONS, OPTION_NAMES, type RawOptions } from "../options/definitions.ts";

/** Lists take one item a line, and skip blank lines and comments. An empty input is an unset one. */
export function readInputs(): RawOptions {
  const raw: RawOptions = {};
  for (const name of OPTION_NAMES) {
    const lines = getInput(name)
      .split(/\r?\n/)
      .map((line) => line.trim());
    const isList = DEFINITIONS[name].shape.endsWith("list");
    raw[name] = lines.map((line) => (isList ? line.replace(/(^|\s+)#.*/, "") : line)).filter(Boolean);
  }
  return raw;
}
