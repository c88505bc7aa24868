import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Item } from "../documents/item.ts";
import { withoutMarks } from "./template.ts";

export interface Pod {
  /** "Deployment web" */
  owner: string;
  spec: Item;
  /** OpenShift's admission will choose the uid. */
  hasRequiredScc: boolean;
}

export interface PodContainer {
  pod: Pod;
  item: Item;
  /** "Deployment web, init container setup" */
  label: string;
}

/** A scalar, with any template action in it made unknown. */
export function textOf(item: Item | undefined): string | undefined {
  const text = item?.text;
  return text === undefined ? undefined : withoutMarks(text);
}

const SCC_ANNOTATION = "openshift.io/required-scc";

/** Finds pod specs by their shape, so that Lists, OLM bundles and custom resources need no cases of their own. */
export function findResources(document: Item, restore: (text: string) => string): { pods: Pod[]; configMaps: Item[] } {
  const pods: Pod[] = [];
  const configMaps: Item[] = [];
  const visit = (item: Item, owner: string, hasRequiredScc: boolean): void => {
    const kind = item.get("kind")?.text;
    if (kind === "CustomResourceDefinition") return;
    if (kind === "ConfigMap") configMaps.push(item);
    const name = item.get("metadata", "name")?.text ?? (item.get("spec", "template") && item.get("name")?.text);
    const isDeploymentOfBundle = !kind && name !== undefined && item.get("name") !== undefined;
    const label = kind ? `${kind} ${name ?? ""}`.trim() : isDeploymentOfBundle ? `${owner}, deployment ${name}` : owner;
    const scc = hasRequiredScc || item.get("metadata", "annotations", SCC_ANNOTATION) !== undefined;

    if (item.get("containers")?.list || item.get("initContainers")?.list)
      pods.push({ owner: restore(label), spec: item, hasRequiredScc: scc });
    else for (const child of item.list ?? item.map?.values() ?? []) visit(child, label, scc);
  };
  visit(document, "pod", false);
  return { pods, configMaps };
}

export function containersOf(pod: Pod): PodContainer[] {
  const listed = (key: string, noun: string): PodContainer[] =>
    (pod.spec.get(key)?.list ?? []).map((item) => ({
      pod,
      item,
      label: `${pod.owner}, ${noun} ${textOf(item.get("name")) ?? ""}`.trim(),
    }));
  return [...listed("initContainers", "init container"), ...listed("containers", "container")];
}

/** False where a node selector or a required affinity keeps the pod off this architecture. */
export function mayRunOn({ spec }: Pod, architecture: string): boolean {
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

/** Whether a template fills in this list or mapping, or adds to it. */
export function isOpen(item: Item | undefined): boolean {
  const keys = [...(item?.map?.keys() ?? [])];
  return (item?.list ?? [item]).some((each) => each?.scalar) || !keys.every(isKnown);
}
