import { asPossible, type Fault } from "../../../domain/findings.ts";
import type { CheckResult, Need } from "../../../domain/results.ts";
import { isKnown } from "../../../domain/unknown.ts";
import { reasonOf } from "../../../foundation/errors.ts";
import { someOf } from "../../../foundation/wording.ts";
import { type ImageField, isExactly } from "../../../kubernetes/images/containers.ts";
import type { Workloads } from "../../../kubernetes/workloads.ts";
import { parseReference, repositoryName, type Tag } from "../../../oci/reference.ts";
import type { Options } from "../../../options/options.ts";
import { ifSetLater, imageFault } from "./release.ts";
import { joinedTag, relate, versionsIn } from "./versions.ts";

/** Whether each container could be matched to this image, or told from it. */
export function checkContainerImages(
  { images, unmatchedNames }: Workloads,
  { tags, workloadImages }: Options,
): CheckResult[] {
  const outcome = (need: Need, fault: Fault | undefined): CheckResult[] =>
    fault ? [{ name: `image name ${fault.path}`, need, faults: [fault] }] : [];
  const faultOf = (image: ImageField): Fault | undefined => {
    if (!image.isOurs) return unknownName(image);
    return workloadImages.some((entry) => isExactly(entry, image.written)) ? undefined : otherVersion(image, tags);
  };
  return [
    ...images.flatMap((image) => outcome(image.need, invalidName(image) ?? faultOf(image))),
    ...unmatchedNames.flatMap((name) => outcome({ by: "workload-images" }, unmatchedName(name, images))),
  ];
}

function warning(path: string, message: string, hint: string): Fault {
  return imageFault("warning", path, message, hint);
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

/** For a name in a repository that is not pushed, such as a mirror's, and for one whose registry is filled in later. */
function otherVersion({ written, pattern, repository }: ImageField, tags: Tag[]): Fault | undefined {
  if (tags.some((each) => repositoryName(each) === repository)) return undefined;
  const tag = /:([^:/]+)$/.exec(pattern.replace(/@.*/s, ""))?.[1] ?? "";
  const pushed = tags.map((each) => each.tag);
  const versions = versionsIn(pushed.map(joinedTag));
  if (versions.length === 0 || !["older", "other"].includes(relate(tag, pushed))) return undefined;
  return warning(
    written,
    `the manifests name ${written}, but this release is tagged ${someOf(versions)}`,
    `change its tag to ${versions[0]}. ${ifSetLater({ name: written, mentions: [{ isThisImage: true }] })}`,
  );
}
