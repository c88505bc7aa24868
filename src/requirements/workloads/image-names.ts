// Which containers run this image, and what is wrong with the image names in the workloads.

import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { reasonOf } from "../../foundation/errors.ts";
import { someOf } from "../../foundation/wording.ts";
import { parseReference, repositoryName, type Tag, tryReference } from "../../oci/reference.ts";
import type { Outcome } from "../model.ts";
import { withoutMarks } from "./files/template.ts";
import { isFinal, type PodContainer } from "./pods/pods.ts";

/** What envsubst, sed, ko or a person replaces before the manifest is applied. */
const PLACEHOLDER =
  /\$\{[^}]*\}|\$\([^)]*\)|\$\w+|<(?!nil>)[\w.-]+>|%\w+%|@+[A-Z_]+@+|\b__\w+__\b|^ko:\/\/.*|^[A-Z][A-Z\d_-]+(?=:|$)|^\w*_(?=:|$)/g;
const VERSION = /^(v\d+|\d+\.\d+)(\.\d+)*([-_][\w.-]+)?$/;
const ARCHITECTURE = /[-_](linux[-_])?(amd64|x86_64|arm64(v8)?|aarch64|arm(v\d)?|ppc64le|s390x|riscv64|386)$/;

/** Tag and digest never matter to a match: the workload will be given the new ones. */
const withoutTag = (image: string): string => image.replace(/@(?![A-Z_@]).*/s, "").replace(/:[^/]*$/, "");
const compact = (text: string): string =>
  text.replace(/\{\{-|-\}\}/g, (brace) => brace.replace("-", "")).replace(/\s+/g, "");

/** A name with a typo still shows which repository was intended. The typo is reported separately. */
function repositoryOf(image: string): string | undefined {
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
export function imageOf({ item, pod }: PodContainer): { marked: string; written: string } {
  const marked = item.get("image")?.text ?? "";
  return { marked, written: pod.manifests.restore(marked) };
}

/** `name` is a repository, or the text of a template action or a placeholder. */
export function imageMatcher(name: string): (container: PodContainer) => boolean {
  const [repository, text] = [repositoryOf(name), compact(name)];
  return (container) => {
    const { marked, written } = imageOf(container);
    if (repository) return repositoryOf(marked) === repository;
    return compact(written).startsWith(text) && /^$|^[:@][^/]*$/.test(compact(written).slice(text.length));
  };
}

interface Names {
  /** What this image is called, and whether `workload-images` says so. */
  names: string[];
  areGiven: boolean;
  tags: Tag[];
}

export function imageOutcomes(
  all: PodContainer[],
  ours: ReadonlySet<PodContainer>,
  { names, areGiven, tags }: Names,
): Outcome[] {
  const isFilledIn = (container: PodContainer): boolean => !isKnown(withoutTag(patternOf(container)));
  const namedFiles = new Set([...ours].filter(isFilledIn).map(({ pod }) => pod.manifests));
  const ofContainers = all.flatMap((container): Outcome[] => {
    const image = container.item.get("image");
    if (!image?.text?.trim()) return [];
    const fault =
      invalid(container) ??
      (ours.has(container)
        ? otherVersion(container, tags)
        : isFilledIn(container) && !namedFiles.has(container.pod.manifests) && unknown(container, names));
    const need = { by: container.label, source: image.source };
    return fault ? [{ name: `image name ${fault.path}`, need, faults: [fault] }] : [];
  });
  const seen = [...new Set(all.map((each) => imageOf(each).written.trim()).filter(Boolean))];
  const unused = areGiven ? names.filter((name) => !all.some(imageMatcher(name))) : [];
  return [
    ...ofContainers,
    ...unused.map((name) => ({
      name: `image name ${name}`,
      need: { by: "workload-images" },
      faults: [
        warning(
          name,
          `${name} in workload-images matches no container. The workloads run: ${someOf(seen, 10)}`,
          "correct the entry, or remove it",
        ),
      ],
    })),
  ];
}

/** The image name, with UNKNOWN for each part that is filled in later. */
function patternOf(container: PodContainer): string {
  return withoutMarks(imageOf(container).marked).replace(PLACEHOLDER, UNKNOWN);
}

function warning(path: string, message: string, hint: string): Fault {
  return { rule: "workload-image", severity: "warning", path, message, hint };
}

function invalid(container: PodContainer): Fault | undefined {
  const image = patternOf(container);
  try {
    if (isKnown(image)) parseReference(image);
    return undefined;
  } catch (error) {
    const fault = warning(
      image,
      `${reasonOf(error)}. The pod cannot start`,
      "correct the name, or the values that it is built from",
    );
    // The controller of a custom resource may read the field in its own way.
    return isFinal(container.pod) ? { ...fault, severity: "error" } : fault;
  }
}

function unknown(container: PodContainer, names: string[]): Fault | undefined {
  const lastPart = (repository: string): string => repository.slice(repository.lastIndexOf("/") + 1);
  const ending = lastPart(withoutTag(patternOf(container)));
  // {{ .Registry }}/redis is another image, whatever the registry.
  if (isKnown(ending) && !names.some((name) => lastPart(repositoryOf(name) ?? name) === ending)) return undefined;
  const { marked } = imageOf(container);
  const line = container.pod.manifests.restore(/^[^:@]*$|\$\{|^ko:/.test(marked) ? marked : withoutTag(marked)).trim();
  return warning(
    line,
    `the image ${line} is filled in later, so it may be this one. Its containers were not checked`,
    `if it is this image, add this line to workload-images: ${line}`,
  );
}

function otherVersion(container: PodContainer, tags: Tag[]): Fault | undefined {
  const image = patternOf(container);
  const tag = /:([^:/]+)$/.exec(image.replace(/@.*/s, ""))?.[1] ?? "";
  const inRepository = tags.filter((each) => repositoryName(each) === repositoryOf(image));
  const pushed = (inRepository.length > 0 ? inRepository : tags).map((each) => each.tag);
  const versions = [...new Set(pushed.filter((each) => VERSION.test(each)))];
  // A job that builds one platform pushes v1.2.3-arm64, and a later job joins these as v1.2.3.
  const isPushed = pushed.some((each) => each === tag || each.replace(ARCHITECTURE, "") === tag);
  if (isPushed || versions.length === 0 || !VERSION.test(tag) || /^v?0\.0\.0(-|$)/.test(tag)) return undefined;
  return warning(
    imageOf(container).written,
    `the workload asks for the tag ${tag}, but this release is tagged ${someOf(versions)}`,
    `change the workload's tag to ${versions[0]}, or add ${tag} to tags`,
  );
}
