import type { CheckResult } from "../../domain/results.ts";
import type { Workloads } from "../../kubernetes/workloads.ts";
import type { Tag } from "../../oci/reference.ts";
import { checkCrds } from "./crds.ts";
import { checkImageNames } from "./image-names.ts";
import { checkOmissions } from "./omissions.ts";

/** What the objects say of each other and of the release, which is `tags`. None of it depends on the image's content. */
export function checkManifests(workloads: Workloads, tags: Tag[]): CheckResult[] {
  return [...checkCrds(workloads.crds), ...checkImageNames(workloads, tags), ...checkOmissions(workloads)];
}
