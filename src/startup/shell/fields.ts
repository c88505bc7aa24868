import { FILLED, isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { matchFiles } from "./globs.ts";
import { escapePattern } from "./pattern.ts";
import type { Scope } from "./shell.ts";
import { bounded, type State, scalar } from "./state.ts";

/** Part of an expanded word. Only what is `expanded` is split; a `break` separates the elements of "$@". */
export interface Piece {
  kind: "quoted" | "glob" | "expanded" | "break";
  text: string;
}

interface Field {
  text: string;
  pattern: string;
  hasGlob: boolean;
}

export function separatorsOf({ variables }: State): string {
  const value = variables.get("IFS");
  return value?.length ? scalar(value) : " \t\n";
}

/** Field splitting and pathname expansion. */
export function toFields(pieces: Piece[], state: State, scope: Scope): readonly string[] {
  const separators = separatorsOf(state);
  const fields: Field[] = [];
  let current: Field | undefined;
  const add = (text: string, isActive: boolean): void => {
    if (!current) {
      current = { text: "", pattern: "", hasGlob: false };
      fields.push(current);
    }
    current.text += text;
    current.pattern += isActive ? text : escapePattern(text);
    current.hasGlob ||= isActive && /[*?]|\[.*\]/.test(text);
  };

  for (const { kind, text } of pieces) {
    if (kind === "break") current = undefined;
    else if (kind !== "expanded") add(text, kind === "glob");
    else {
      for (const [index, part] of split(text, separators).entries()) {
        if (index > 0) current = undefined;
        if (part) add(part === UNKNOWN || part === FILLED ? UNKNOWN_WORDS : part, true);
      }
    }
  }
  scope.shell.step(fields.length / 20);
  return bounded(
    fields.flatMap((field) =>
      field.hasGlob && !state.options.has("noglob") ? expandGlob(field, state, scope) : field.text,
    ),
  );
}

function split(text: string, separators: string): string[] {
  if (!isKnown(separators)) return [text === "" ? "" : UNKNOWN];
  const parts = [""];
  for (const character of text) {
    if (separators.includes(character)) parts.push("");
    else parts[parts.length - 1] += character;
  }
  // Separators other than blanks can leave empty fields, which this does not follow.
  return /\S/.test(separators) && parts.slice(0, -1).includes("") ? [UNKNOWN] : parts;
}

function expandGlob({ text, pattern }: Field, state: State, { shell }: Scope): string[] {
  const { cwd, options } = state;
  const { view } = shell.process;
  const found = matchFiles(pattern, shell.at(state), options.has("dotglob")) ?? [UNKNOWN_WORDS];
  if (found.length > 0) return found;
  // A pattern that matches nothing in the image may be waiting for files that a program has written.
  const folder = view.lookup(text.slice(0, text.search(/[^/]*[*?[]/)) || ".", { cwd });
  if (shell.process.mayAppear(`${folder.path}/*`, false)) return [UNKNOWN_WORDS];
  return options.has("nullglob") ? [] : [text];
}
