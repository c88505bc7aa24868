import type { Delivery } from "../checks/platforms.ts";
import { GateError } from "../foundation/errors.ts";
import { allPlatforms } from "../image/model.ts";
import { bundleLabels } from "../kubernetes/sources/bundle-labels.ts";
import { platformName } from "../oci/platform.ts";
import { type Tag, tagName } from "../oci/reference.ts";
import type { ReleaseMember } from "./members.ts";

/** Tags that get the same content: one image as it is, or an index of several. */
export interface TagGroup {
  members: ReleaseMember[];
  tags: Tag[];
}

export function groupByTag(members: ReleaseMember[]): TagGroup[] {
  const byTag = new Map<string, { tag: Tag; named: Set<ReleaseMember> }>();
  for (const member of members) {
    for (const tag of member.passes.flatMap(({ tags }) => tags)) {
      const { tag: first = tag, named = new Set<ReleaseMember>() } = byTag.get(tagName(tag)) ?? {};
      byTag.set(tagName(tag), { tag: first, named: named.add(member) });
    }
  }
  const targets = new Map<string, TagGroup>();
  for (const { tag, named } of byTag.values()) {
    const key = [...named].map((member) => members.indexOf(member)).join();
    if (!targets.has(key)) refuseOverlap(tag, [...named]);
    targets.set(key, { members: [...named], tags: [...(targets.get(key)?.tags ?? []), tag] });
  }
  return [...targets.values()];
}

export function deliveryOf({ members, tags }: TagGroup, all: TagGroup[]): Delivery {
  const [only, ...others] = members;
  const single = others.length === 0 ? only : undefined;
  const isPart = single && all.some((target) => target.members.length > 1 && target.members.includes(single));
  const isBundle = single?.image.platforms.every(({ config }) => bundleLabels(config));
  return {
    tags,
    images: members.map(({ image }) => image),
    role: isPart ? "part" : isBundle ? "bundle" : "whole",
    hasBaseline: members.some(({ passes }) => passes.some(({ baseline }) => baseline !== null)),
  };
}

function refuseOverlap(tag: Tag, members: ReleaseMember[]): void {
  const owners = new Map<string, ReleaseMember>();
  for (const member of members) {
    for (const name of new Set(allPlatforms(member.image).map(platformName))) {
      const other = owners.get(name);
      if (other) {
        throw new GateError(
          `${other.report} and ${member.report} both name ${tag.text}, and their images overlap: each has ${name}. ` +
            "If they are different images, give them different tags. If one report is from an older run, remove it",
        );
      }
      owners.set(name, member);
    }
  }
}
