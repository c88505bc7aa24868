// What is installed: the objects of the workloads, in the form in which each kind of source is really installed.

import type { Item } from "../../documents/item.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { RunContext } from "../../foundation/context.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { asArray, asObject, asString } from "../../foundation/json.ts";
import { crdsOfChart } from "../../kubernetes/crds.ts";
import { jsonOf } from "../../kubernetes/fields.ts";
import { Installation } from "../../kubernetes/installation.ts";
import { findWorkloads } from "../../kubernetes/sources/find-files.ts";
import { type Manifests, readManifests } from "../../kubernetes/sources/manifests.ts";
import { groupOf, isWorkload, labelOf } from "../api/objects.ts";
import { annotationsOf, at, manifestOf, type ObjectManifest } from "./manifest.ts";
import { CSV, examplesOf, installedByOlm, namespaceFor } from "./olm.ts";

export interface Chart {
  path: string;
  releaseName: string;
  values: string[];
  /** What its templates gave when they were read. Helm renders them again. */
  objects: ObjectManifest[];
  /** Its crds/ folder. */
  crds: ObjectManifest[];
}

export interface Release {
  /** For the objects that state none. */
  namespace: string;
  charts: Chart[];
  /** The objects that are in no chart. */
  manifests: ObjectManifest[];
  isBundle: boolean;
  samples: ObjectManifest[];
  /** The samples were not chosen for this release: they are a bundle's examples, or those of another release. */
  areSamplesBorrowed: boolean;
  /** The files that are left out. */
  templates: string[];
}

export const HOOK = "helm.sh/hook";

/** Files that look like objects, but are settings of a tool. */
const NOT_FOR_A_CLUSTER = /(^|\.)(config\.k8s\.io|scorecard\.operatorframework\.io)$/;

export function objectsOf({ charts, manifests }: Release): ObjectManifest[] {
  return [...charts.flatMap(({ crds, objects }) => [...crds, ...objects]), ...manifests];
}

/** The objects of `samples`, `prerequisites` or the like. `input` is its name, for messages. */
export async function readObjects(context: RunContext, input: string, paths: string[]): Promise<ObjectManifest[]> {
  try {
    const objects: ObjectManifest[] = [];
    for (const source of (await findWorkloads(context, paths)).sources) {
      const own = plainObjects(await readManifests(context, source, []));
      if (!own) throw new GateError(`${source.path} is a template. Give the rendered file`);
      if (source.kind === "chart") objects.push(...(await crdsOf(context, source.path)));
      objects.push(...own.filter(isInstalled));
    }
    if (paths.length > 0 && objects.length === 0) throw new GateError(`${paths.join(", ")} holds no Kubernetes object`);
    return objects;
  } catch (error) {
    throw failure(input, error);
  }
}

export async function releaseOf(
  context: RunContext,
  { sources }: Installation,
  samples: ObjectManifest[],
): Promise<Release> {
  const read = sources.map((manifests) => ({ source: manifests.source, objects: plainObjects(manifests) }));
  const usable = read.flatMap(({ source, objects }) => (objects ? { source, objects } : []));
  const charts: Chart[] = [];
  for (const { source, objects } of usable.filter((each) => each.source.kind === "chart"))
    charts.push({
      path: source.path,
      releaseName: (source.kind === "chart" && source.releaseName) || "release-name",
      values: (source.kind === "chart" && source.values) || [],
      objects: objects.filter(isInstalled),
      crds: await crdsOf(context, source.path),
    });
  refuseAlternatives(usable.map(({ source, objects }) => ({ ...source, objects })));

  const all = usable.flatMap(({ source, objects }) => (source.kind === "chart" ? [] : objects)).filter(isInstalled);
  // As with kubectl, the later of two objects with one name counts.
  const plain = [...new Map(all.map((each, index) => [each.name ? identityOf(each) : index, each])).values()];
  const csv = plain.find((each) => deploymentsOf(each).length > 0);
  const others = plain.filter(({ kind }) => kind !== CSV);
  const namespace = csv ? namespaceFor(csv) : charts.length > 0 ? "default" : namespaceOf(others);
  return {
    namespace,
    // A chart that only holds CRDs comes first.
    charts: charts.toSorted((a, b) => Number(a.objects.some(isWorkload)) - Number(b.objects.some(isWorkload))),
    manifests: csv ? installedByOlm(csv, others, namespace) : others,
    isBundle: csv !== undefined,
    samples: csv && samples.length === 0 ? examplesOf(csv) : samples,
    areSamplesBorrowed: samples.length === 0,
    templates: read.flatMap(({ source, objects }) => (objects ? [] : source.path)),
  };
}

async function crdsOf(context: RunContext, chart: string): Promise<ObjectManifest[]> {
  return (await crdsOfChart(context, chart)).map(({ item }) => manifestOf(asObject(jsonOf(item, String)), item));
}

/** Undefined for a template. A file that only quotes `{{`, as an alerting rule does, is not one. */
function plainObjects(manifests: Manifests): ObjectManifest[] | undefined {
  const { source } = manifests;
  let { readings } = manifests;
  if (source.kind === "file" && source.text.includes("{{")) {
    const documents = /\.(tmpl|tpl|gotmpl|j2|jinja2?)$/.test(source.path)
      ? undefined
      : tryYaml(source.text, source.path);
    if (!documents) return undefined;
    readings = [documents];
  }
  const objects = new Installation([{ ...manifests, readings, restore: String }]).objects
    .filter(({ isEmbedded }) => !isEmbedded)
    .map(({ json, item }) => manifestOf(json(), item))
    .filter(({ apiVersion }) => !NOT_FOR_A_CLUSTER.test(groupOf(apiVersion)));
  const hasGap = (each: ObjectManifest): boolean =>
    /\{\{|\$[{(]/.test(each.name + each.namespace) ||
    (isWorkload(each) && /"image":"[^"]*\{\{/.test(JSON.stringify(each.body)));
  return source.kind === "file" && objects.some(hasGap) ? undefined : objects;
}

function tryYaml(text: string, file: string): Item[] | undefined {
  try {
    return parseYaml(text, { locate: inFile(file) });
  } catch (error) {
    if (error instanceof GateError) return undefined;
    throw error;
  }
}

/** Rendered charts also hold the hooks that run in a test, or when the chart is removed. */
function isInstalled(manifest: ObjectManifest): boolean {
  return /install|upgrade/.test(annotationsOf(manifest)[HOOK] ?? "install");
}

const identityOf = ({ kind, namespace, name }: ObjectManifest): string => [kind, namespace, name].join("/");

function deploymentsOf({ kind, body }: ObjectManifest): string[] {
  const entries = kind === CSV ? asArray(at(body, "spec", "install", "spec", "deployments")) : [];
  return entries.map((entry) => asString(at(entry, "name")) ?? "");
}

/** Two sources that define one object differently are two ways to install, such as two overlays. */
function refuseAlternatives(sources: { path: string; kind: string; objects: ObjectManifest[] }[]): void {
  const seen = new Map<string, { path: string; content: string }>();
  for (const { path, kind, objects } of sources) {
    for (const object of objects.filter(({ name, kind: own }) => name && own !== "Namespace")) {
      // Helm takes over no object, however equal.
      const content = (kind === "chart" ? path : "") + JSON.stringify(object.body);
      const labels =
        object.kind === CSV ? deploymentsOf(object).map((name) => `Deployment ${name}`) : [labelOf(object)];
      for (const label of labels) {
        // Overlays often differ in their namespace.
        const key = isWorkload(object) || object.kind === CSV ? label : identityOf(object);
        const earlier = seen.get(key);
        if (earlier && earlier.path !== path && earlier.content !== content) {
          throw new GateError(
            `trial-install: ${earlier.path} and ${path} each define ${label}, so they cannot be installed together. In workloads, name the one that your users install`,
          );
        }
        seen.set(key, { path, content });
      }
    }
  }
}

/** That of the workloads. If they state none, a binding may show which one users are told to use. */
function namespaceOf(manifests: ObjectManifest[]): string {
  const accounts = manifests.filter(({ kind }) => kind === "ServiceAccount").map(({ name }) => name);
  const subjects = manifests.flatMap(({ body }) => asArray(body.subjects)).map(asObject);
  const bound = subjects.find(({ name, namespace }) => namespace && accounts.includes(asString(name) ?? ""));
  return manifests.find(isWorkload)?.namespace || asString(bound?.namespace) || "default";
}
