// What a bundle says of itself. No API server sees this: opm refuses the bundle when a catalog is built.

import type { Item } from "../../documents/item.ts";
import type { Fault } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Bundle } from "../../kubernetes/sources/bundle.ts";
import { labelName } from "../../kubernetes/sources/bundle-labels.ts";

const PREFIX = "operators.operatorframework.io.bundle.";

export function checkBundle(bundle: Bundle): CheckResult[] {
  return [...checkOwnedCrds(bundle), ...checkLabels(bundle)];
}

function checkOwnedCrds({ csv, documents }: Bundle): CheckResult[] {
  const crds = documents.filter((document) => document.get("kind")?.text === "CustomResourceDefinition");
  const byName = new Map(crds.map((crd) => [crd.get("metadata", "name")?.text, crd]));
  const by = `ClusterServiceVersion ${csv?.get("metadata", "name")?.text ?? ""}`.trim();
  return (csv?.get("spec", "customresourcedefinitions", "owned")?.list ?? []).flatMap((owned) => {
    const name = owned.get("name")?.text ?? "";
    const lack = lackOf(owned, byName.get(name));
    if (!lack) return [];
    const fault: Fault = {
      rule: "missing-crd",
      severity: "error",
      path: name,
      message: `the bundle owns the CRD ${name}, but ${lack}`,
      hint: "generate the bundle again with that CRD, or correct spec.customresourcedefinitions.owned",
    };
    return [{ name: `owned CRD ${name}`, need: { by, source: owned.source }, faults: [fault] }];
  });
}

function lackOf(owned: Item, crd: Item | undefined): string | undefined {
  if (!crd) return "does not contain it";
  const [version, kind] = [owned.get("version")?.text, owned.get("kind")?.text];
  const listed = (crd.get("spec", "versions")?.list ?? []).map((each) => each.get("name"));
  const versions = [...listed, crd.get("spec", "version")].flatMap((each) => each?.text ?? []);
  if (version && versions.length > 0 && !versions.includes(version))
    return `in the version ${version}, and the CRD has only ${someOf(versions)}`;
  const defined = crd.get("spec", "names", "kind")?.text;
  return kind && defined && kind !== defined ? `with the kind ${kind}, and the CRD defines ${defined}` : undefined;
}

/** Some tools read the labels and others the file, so they would publish different things. */
function checkLabels({ labels, annotations }: Bundle): CheckResult[] {
  if (!labels || !annotations) return [];
  const keys = new Set([...labels.keys(), ...(annotations.map?.keys() ?? [])]);
  return [...keys].flatMap((key) => {
    const [label, annotation] = [labels.get(key), annotations.get(key)];
    if (!key.startsWith(PREFIX) || meaningOf(label) === meaningOf(annotation?.text)) return [];
    const isContradiction = Boolean(label && annotation?.text);
    if (!isContradiction && !["package", "channels"].map(labelName).includes(key)) return [];
    const show = (text: string | undefined): string => (text ? `"${text}"` : "not set");
    const { source } = annotation ?? annotations;
    const fault: Fault = {
      rule: "invalid-manifest",
      severity: isContradiction ? "error" : "warning",
      path: key,
      message: `${key} is ${show(label)} in the image's labels, but ${show(annotation?.text)} in ${source.file}`,
      hint: "give both the same value, or generate the bundle and its Dockerfile again",
    };
    return [{ name: `bundle label ${key}`, need: { by: "the OLM bundle", source }, faults: [fault] }];
  });
}

/** Channels are a set, and a folder may be written with slashes around it. */
function meaningOf(value = ""): string {
  const items = value.split(",").map((each) => each.trim().replace(/^\.?\/|\/$/g, ""));
  return [...new Set(items)].sort().join();
}
