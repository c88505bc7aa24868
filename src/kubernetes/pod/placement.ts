import type { Item } from "../../documents/item.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Platform } from "../../oci/platform.ts";
import { textOf } from "../fields.ts";
import type { PodTemplate } from "./templates.ts";

const AFFINITY = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];

/** False where its `os`, a node selector or a required affinity keeps the pod off such nodes. */
export function mayRunOn({ spec }: PodTemplate, node: Pick<Platform, "os"> & Partial<Platform>): boolean {
  const labels = new Map<string, string>(
    Object.entries({ os: node.os, arch: node.architecture }).flatMap(([name, value]) =>
      value ? ["", "beta."].map((prefix) => [`${prefix}kubernetes.io/${name}`, value] as const) : [],
    ),
  );
  const mayBe = (item: Item | undefined, value: string): boolean =>
    !isKnown(textOf(item) ?? UNKNOWN) || item?.text === value;
  const allows = (expression: Item): boolean => {
    const [operator, values] = [expression.get("operator")?.text, expression.get("values")?.list];
    const value = labels.get(expression.get("key")?.text ?? "");
    if (!value || !values) return true;
    return operator === "In"
      ? values.some((each) => mayBe(each, value))
      : operator !== "NotIn" || values.every(({ text }) => text !== value);
  };
  const terms = spec.get(...AFFINITY)?.list;
  const isAllowed = terms?.some((term) => term.get("matchExpressions")?.list?.every(allows) ?? true) ?? true;
  const isSelected = [...labels].every(([label, value]) => mayBe(spec.get("nodeSelector", label), value));
  return isAllowed && isSelected && mayBe(spec.get("os", "name"), node.os);
}

/** For messages: the architectures that it names. */
export function architecturesOf({ spec }: PodTemplate): string[] {
  const expressions = (spec.get(...AFFINITY)?.list ?? []).flatMap((term) => term.get("matchExpressions")?.list ?? []);
  const named = [
    ...[...(spec.get("nodeSelector")?.map ?? [])].flatMap(([key, value]) =>
      key.endsWith("kubernetes.io/arch") ? value : [],
    ),
    ...expressions.flatMap((each) =>
      each.get("key")?.text?.endsWith("kubernetes.io/arch") && each.get("operator")?.text === "In"
        ? (each.get("values")?.list ?? [])
        : [],
    ),
  ];
  return [...new Set(named.flatMap((each) => textOf(each) ?? []))];
}
