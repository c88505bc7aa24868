import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { escapePattern, matchesPattern } from "./pattern.ts";
import type { Scope } from "./shell.ts";
import { bounded, type State, scalar } from "./state.ts";

/** Part of an expanded word. Only what is `expanded` is split; a `break` stands between the elements of "$@". */
export interface Piece {
  kind: "quoted" | "glob" | "expanded" | "break";
  text: string;
}

interface Field {
  text: string;
  pattern: string;
  hasGlob: boolean;
}

/** Field splitting and pathname expansion. */
export function toFields(pieces: Piece[], state: State, scope: Scope): readonly string[] {
  const separators = state.variables.get("IFS")?.length ? scalar(state.variables.get("IFS")) : " \t\n";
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
        if (part) add(part === UNKNOWN ? UNKNOWN_WORDS : part, true);
      }
    }
  }
  scope.shell.step(fields.length / 20);
  return bounded(
    fields.flatMap((field) =>
      field.hasGlob && !state.options.has("noglob") ? matchFiles(field, state, scope) : field.text,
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

function matchFiles({ text, pattern }: Field, { cwd, options }: State, { shell }: Scope): string[] {
  const { view } = shell.process;
  const [head = "", ...tail] = pattern.split("/");
  let paths = [head === "" ? "/" : ""];
  for (const component of head === "" ? tail : [head, ...tail]) {
    const next: string[] = [];
    for (const path of paths) {
      if (!/(?<!\\)[*?[]/.test(component)) {
        next.push(`${path}${component.replace(/\\(.)/g, "$1")}/`);
        continue;
      }
      const folder = view.lookup(path || ".", { cwd });
      if (folder.status === "unknown" || view.hasMountsUnder(folder.path)) return [UNKNOWN_WORDS];
      const names =
        folder.status === "found" && folder.node.type === "directory" ? [...folder.node.children.keys()] : [];
      shell.step(names.length / 20);
      for (const name of names.filter((each) => !each.startsWith(".") || component.startsWith(".")).sort()) {
        const matches = matchesPattern(component, name);
        if (matches === undefined) return [UNKNOWN_WORDS];
        if (matches) next.push(`${path}${name}/`);
      }
    }
    paths = next;
  }
  const found = paths
    .map((path) => path.slice(0, -1))
    .filter((path) => view.lookup(path, { cwd, follow: false }).status !== "missing");
  return found.length > 0 || options.has("nullglob") ? found : [text];
}
