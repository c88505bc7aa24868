// Which containers run this image, and what the workloads call their images.

import type { Need } from "../../domain/results.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { repositoryName, tryReference } from "../../oci/reference.ts";
import { type ContainerSpec, isFinal } from "../pod/templates.ts";
import { withoutMarks } from "../sources/template.ts";

/** The `image` field of a container in the workloads. */
export interface ImageField {
  need: Need;
  /** As it was typed, with any template actions. */
  written: string;
  /** With UNKNOWN for each part that is filled in later. */
  pattern: string;
  repository: string | undefined;
  /** Whether it names the image that is checked. */
  isOurs: boolean;
  /** False in a custom resource, whose controller may read the field in its own way. */
  isFinal: boolean;
  /** Set if it is filled in later and may be this image: the entry of `workload-images` that would match it. */
  possibleName: string | undefined;
}

/** What envsubst, sed, ko or a person replaces before the manifest is applied. */
const PLACEHOLDER =
  /\$\{[^}]*\}|\$\([^)]*\)|\$\w+|<(?!nil>)[\w.-]+>|%\w+%|@+[A-Z_]+@+|\b__\w+__\b|^ko:\/\/.*|^[A-Z][A-Z\d_-]+(?=:|$)|^\w*_(?=:|$)/g;

export const hasPlaceholder = (image: string): boolean => image.search(PLACEHOLDER) >= 0;

/** Tag and digest never matter to a match: the workload will be given the new ones. */
const withoutTag = (image: string): string => image.replace(/@(?![A-Z_@]).*/s, "").replace(/:[^/]*$/, "");
const compact = (text: string): string =>
  text.replace(/\{\{-|-\}\}/g, (brace) => brace.replace("-", "")).replace(/\s+/g, "");

/** A name with a typo still shows which repository was intended. The typo is reported separately. */
export function repositoryOf(image: string): string | undefined {
  const bare = withoutTag(image.trim()).replace(PLACEHOLDER, UNKNOWN);
  const meant = bare
    .replace(/^(https?|docker):\/\//, "")
    .replace(/\/+/g, "/")
    .replace(/^\/|[/:]$/g, "")
    .toLowerCase();
  const reference = isKnown(bare) ? tryReference(meant) : undefined;
  return reference && repositoryName(reference);
}

/** A container's image: with marks for its template actions, and as it was typed. */
export function imageOf({ item, pod }: ContainerSpec): { marked: string; written: string } {
  const marked = item.get("image")?.text ?? "";
  return { marked, written: pod.manifests.restore(marked) };
}

/** `name` is a repository, or the text of a template action or a placeholder. */
export function imageMatcher(name: string): (container: ContainerSpec) => boolean {
  const matches = nameMatcher(name);
  return (container) => {
    const { marked, written } = imageOf(container);
    return matches(marked, written);
  };
}

export function nameMatcher(name: string): (marked: string, written?: string) => boolean {
  const [repository, text] = [repositoryOf(name), compact(name)];
  return (marked, written = marked) => {
    if (repository) return repositoryOf(marked) === repository;
    return compact(written).startsWith(text) && /^$|^[:@][^/]*$/.test(compact(written).slice(text.length));
  };
}

/** Whether an entry of `workload-images` is this very name, which says that the workflow sets it later. */
export function isExactly(entry: string, image: string): boolean {
  if (!repositoryOf(entry)) return nameMatcher(entry)(image);
  const spelling = (name: string): string => JSON.stringify(tryReference(name) ?? name);
  return spelling(entry) === spelling(image);
}

/** `names` are what this image is called. */
export function imageFields(
  all: ContainerSpec[],
  isOurs: (container: ContainerSpec) => boolean,
  names: string[],
): ImageField[] {
  const isFilledIn = (container: ContainerSpec): boolean => !isKnown(withoutTag(patternOf(container)));
  // Once the user has named one templated image of a file, its others are taken to be other images.
  const namedFiles = new Set(
    all
      .filter(isOurs)
      .filter(isFilledIn)
      .map(({ pod }) => pod.manifests),
  );
  return all.flatMap((container): ImageField[] => {
    const image = container.item.get("image");
    if (!image?.text?.trim()) return [];
    const pattern = patternOf(container);
    const isUndecided = isFilledIn(container) && !namedFiles.has(container.pod.manifests);
    return [
      {
        need: { by: container.label, source: image.source },
        written: imageOf(container).written,
        pattern,
        repository: repositoryOf(pattern),
        isOurs: isOurs(container),
        isFinal: isFinal(container.pod),
        possibleName: isUndecided ? possibleNameOf(container, names) : undefined,
      },
    ];
  });
}

/** The image name, with UNKNOWN for each part that is filled in later. */
function patternOf(container: ContainerSpec): string {
  return withoutMarks(imageOf(container).marked).replace(PLACEHOLDER, UNKNOWN);
}

function possibleNameOf(container: ContainerSpec, names: string[]): string | undefined {
  const lastPart = (repository: string): string => repository.slice(repository.lastIndexOf("/") + 1);
  const ending = lastPart(withoutTag(patternOf(container)));
  // {{ .Registry }}/redis is another image, whatever the registry.
  if (isKnown(ending) && !names.some((name) => lastPart(repositoryOf(name) ?? name) === ending)) return undefined;
  const { marked } = imageOf(container);
  return container.pod.manifests.restore(/^[^:@]*$|\$\{|^ko:/.test(marked) ? marked : withoutTag(marked)).trim();
}
