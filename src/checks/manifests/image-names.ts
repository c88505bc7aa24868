import { asPossible, type Fault } from "../../domain/findings.ts";
import type { CheckResult, Need } from "../../domain/results.ts";
import { isKnown } from "../../domain/unknown.ts";
import { reasonOf } from "../../foundation/errors.ts";
import { someOf } from "../../foundation/wording.ts";
import type { ImageField } from "../../kubernetes/image-names.ts";
import type { Workloads } from "../../kubernetes/workloads.ts";
import { parseReference, repositoryName, type Tag } from "../../oci/reference.ts";

const VERSION = /^(v\d+|\d+\.\d+)(\.\d+)*([-_][\w.-]+)?$/;
const ARCHITECTURE = /[-_](linux[-_])?(amd64|x86_64|arm64(v8)?|aarch64|arm(v\d)?|ppc64le|s390x|riscv64|386)$/;

/** `tags` are those of this release. */
export function checkImageNames({ images, unmatchedNames }: Workloads, tags: Tag[]): CheckResult[] {
  const outcome = (need: Need, fault: Fault | undefined): CheckResult[] =>
    fault ? [{ name: `image name ${fault.path}`, need, faults: [fault] }] : [];
  return [
    ...images.flatMap((image) =>
      outcome(image.need, invalidName(image) ?? (image.isOurs ? otherVersion(image, tags) : unknownName(image))),
    ),
    ...unmatchedNames.flatMap((name) => outcome({ by: "workload-images" }, unmatchedName(name, images))),
  ];
}

function warning(path: string, message: string, hint: string): Fault {
  return { rule: "workload-image", severity: "warning", path, message, hint };
}

function invalidName({ pattern, isFinal }: ImageField): Fault | undefined {
  try {
    if (isKnown(pattern)) parseReference(pattern);
    return undefined;
  } catch (error) {
    const message = `${reasonOf(error)}. The pod cannot start`;
    const hint = "correct the name, or the values that it is built from";
    const fault: Fault = { rule: "workload-image", severity: "error", path: pattern, message, hint };
    return isFinal ? fault : asPossible(fault);
  }
}

function unknownName({ possibleName: name }: ImageField): Fault | undefined {
  if (name === undefined) return undefined;
  return warning(
    name,
    `the image ${name} is filled in later, so it may be this one. Its containers were not checked`,
    `if it is this image, add this line to workload-images: ${name}`,
  );
}

function unmatchedName(name: string, images: ImageField[]): Fault {
  const seen = [...new Set(images.map(({ written }) => written.trim()))];
  const message = `${name} in workload-images matches no container. The workloads run: ${someOf(seen, 10)}`;
  return warning(name, message, "correct the entry, so that its containers are checked");
}

function otherVersion({ written, pattern, repository }: ImageField, tags: Tag[]): Fault | undefined {
  const tag = /:([^:/]+)$/.exec(pattern.replace(/@.*/s, ""))?.[1] ?? "";
  const inRepository = tags.filter((each) => repositoryName(each) === repository);
  const pushed = (inRepository.length > 0 ? inRepository : tags).map((each) => each.tag);
  const versions = [...new Set(pushed.filter((each) => VERSION.test(each)))];
  // A job that builds one platform pushes v1.2.3-arm64, and a later job joins these as v1.2.3.
  const isPushed = pushed.some((each) => each === tag || each.replace(ARCHITECTURE, "") === tag);
  if (isPushed || versions.length === 0 || !VERSION.test(tag) || /^v?0\.0\.0(-|$)/.test(tag)) return undefined;
  return warning(
    written,
    `the workload asks for the tag ${tag}, but this release is tagged ${someOf(versions)}`,
    // Never "add it to tags": it is often the last release's tag, which the push would then overwrite.
    `change the workload's tag to ${versions[0]}`,
  );
}
