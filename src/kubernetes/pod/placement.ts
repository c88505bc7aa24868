import type { Item } from "../../documents/item.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Platform } from "../../oci/platform.ts";
import { textOf } from "../fields.ts";
import type { PodTemplate } from "./templates.ts";

/** False where a node selector or a required affinity keeps the pod off this platform. */
export function mayRunOn({ spec }: PodTemplate, { architecture }: Platform): boolean {
  const label = "kubernetes.io/arch";
  const mayBe = (item: Item | undefined): boolean => !isKnown(textOf(item) ?? UNKNOWN) || item?.text === architecture;
  const allows = (expression: Item): boolean => {
    const [operator, values] = [expression.get("operator")?.text, expression.get("values")?.list];
    if (expression.get("key")?.text !== label || !values) return true;
    return operator === "In"
      ? values.some(mayBe)
      : operator !== "NotIn" || values.every(({ text }) => text !== architecture);
  };
  const terms = spec.get(
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
  )?.list;
  const isAllowed = terms?.some((term) => term.get("matchExpressions")?.list?.every(allows) ?? true) ?? true;
  return isAllowed && mayBe(spec.get("nodeSelector", label));
}
