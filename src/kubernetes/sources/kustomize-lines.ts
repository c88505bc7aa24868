// kustomize does not say where its output came from, so each value is looked up in the files that went in.

import { Item } from "../../documents/item.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import { GateError } from "../../foundation/errors.ts";
import type { Kustomization } from "./kustomization.ts";

/** The rendered documents, with the lines of the user's own manifests and patches. */
export function withOriginalLines(rendered: Item[], { files, file }: Kustomization): Item[] {
  const originals = [...files].flatMap(([path, text]) =>
    /containers|ConfigMap|^kind: (?!CustomResourceDefinition)/im.test(text) ? documentsOf(path, text) : [],
  );
  const byContent = new Map(Array.from(files, ([path, text]) => [text, path]));
  const nameOf = (document: Item): string => document.get("metadata", "name")?.text ?? "";

  const place = (item: Item, candidates: Item[], around: SourceLocation): Item => {
    const texts = (each: Item): string => (each.list ?? [each]).map(({ text }) => text).join("\n");
    const original = candidates.find((each) => texts(each) === texts(item)) ?? candidates[0];
    const generatedFrom = !original && item.text ? byContent.get(item.text) : undefined;
    const source = original?.source ?? (generatedFrom ? { file: generatedFrom, line: 1 } : around);
    const ordered = original ? [original, ...candidates.filter((each) => each !== original)] : [];
    const content =
      item.list?.map((child, index) =>
        place(
          child,
          ordered.flatMap((each) => sameElement(each, child, index) ?? []),
          source,
        ),
      ) ??
      (item.map &&
        new Map(
          Array.from(item.map, ([key, child]) => [
            key,
            place(
              child,
              ordered.flatMap((each) => each.get(key) ?? []),
              source,
            ),
          ]),
        )) ??
      item.content;
    const placed = new Item(content, 0, (line) => (line === 0 ? source : (original?.keySource ?? source)));
    placed.keyLine = 1;
    return placed;
  };

  return rendered.map((document) => {
    const kind = document.get("kind")?.text;
    if (kind === "CustomResourceDefinition") return document;
    // Overlays add prefixes and suffixes to a name, so the longest name within it fits best.
    const candidates = originals
      .filter((each) => each.get("kind")?.text === kind && nameOf(document).includes(nameOf(each)))
      .sort((a, b) => nameOf(b).length - nameOf(a).length);
    return place(document, candidates, { file, line: 1 });
  });
}

/** Containers, variables and volumes are merged by name. */
function sameElement({ list = [] }: Item, element: Item, index: number): Item | undefined {
  const keyOf = (each: Item | undefined): string | undefined => each?.text ?? each?.get("name")?.text;
  const key = keyOf(element);
  return keyOf(list[index]) === key ? list[index] : list.find((each) => key !== undefined && keyOf(each) === key);
}

/** A generator's file need not be YAML. */
function documentsOf(path: string, text: string): Item[] {
  try {
    return parseYaml(text, { locate: inFile(path) }).flatMap((document) => document.get("items")?.list ?? [document]);
  } catch (error) {
    if (error instanceof GateError) return [];
    throw error;
  }
}
