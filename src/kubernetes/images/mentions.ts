// Every place where an installation names an image.

import type { Item } from "../../documents/item.ts";
import type { ImagePlace } from "../../domain/named-images.ts";
import type { Need } from "../../domain/results.ts";
import { isKnown } from "../../domain/unknown.ts";
import { type Reference, tryReference } from "../../oci/reference.ts";
import { textOf } from "../fields.ts";
import type { Installation, KubernetesObject } from "../installation.ts";
import { Environment } from "../pod/environment.ts";
import { type ContainerSpec, containersOf, isFinal, type PodTemplate, templatesOf } from "../pod/templates.ts";
import { hasPlaceholder } from "./containers.ts";
import { type Found, ImageFinder, isUnfilled } from "./in-text.ts";

export interface ImageMention extends Found {
  place: ImagePlace;
  need: Need;
  /** Set for the `image` of a container. */
  pod?: PodTemplate;
}

/** The API groups of Kubernetes, OLM and the tools that only read manifests. The others have custom resources. */
const NOT_CUSTOM = /^([^./]*|[^/]*\.k8s\.io|operators\.coreos\.com|scorecard\.operatorframework\.io)(\/|$)/;

/** `known` are further names that are certainly images, such as the tags of the release. */
export function imageMentions(installation: Installation, known: Reference[]): ImageMention[] {
  const containers = templatesOf(installation)
    .filter((pod) => !isHelmTest(pod))
    .flatMap(containersOf);
  const images = containers.flatMap(imageOfContainer);
  const finder = new ImageFinder([...known, ...images.flatMap(({ text }) => tryReference(text) ?? [])]);
  return [
    ...images,
    ...containers.flatMap((container) => passedTo(container, finder)),
    ...installation.ofKind("ClusterServiceVersion").flatMap(listedInBundle),
    ...installation.objects.flatMap((object) => inSettings(object, finder)),
  ];
}

/** Only `helm test` starts it, so it is no part of what users install. */
function isHelmTest({ metadata }: PodTemplate): boolean {
  return metadata.some((each) =>
    /^test(-success|-failure)?$/.test(each?.get("annotations", "helm.sh/hook")?.text ?? ""),
  );
}

function imageOfContainer({ item, pod, label }: ContainerSpec): ImageMention[] {
  return fieldOf(item.get("image"), label).map((each) => ({
    ...each,
    pod,
    place: isFinal(pod) ? "container" : "setting",
  }));
}

/** A field that holds an image and nothing else. What a template fills in is not known. */
function fieldOf(item: Item | undefined, by: string): Omit<ImageMention, "place">[] {
  const text = textOf(item) ?? "";
  if (!item || !text.trim() || !isKnown(text)) return [];
  const form =
    hasPlaceholder(text) || isUnfilled(text.replace("<nil>", ""))
      ? "unfilled"
      : tryReference(text)
        ? "valid"
        : "invalid";
  return [{ text, form, need: { by, source: item.source } }];
}

function passedTo(container: ContainerSpec, finder: ImageFinder): ImageMention[] {
  const { item, label } = container;
  const environment = new Environment(container, new Map());
  const variables = [...environment.variables].flatMap(([name, { text, source }]) => {
    const need = { by: `${label}, variable ${name}`, ...(source && { source }) };
    return finder.find(name, text).map((found): ImageMention => ({ ...found, place: "variable", need }));
  });

  // A wrapper script may expand what the kubelet does not.
  const isExpandedLater = ({ text, form }: Found): boolean =>
    form === "unfilled" &&
    Array.from(text.matchAll(/\$\{?(\w+)/g)).some(
      ([, name = ""]) => environment.variables.has(name) || environment.unlisted.length > 0,
    );
  const words = ["command", "args"].flatMap((key) => item.get(key)?.list ?? []);
  const inArguments = words.flatMap((word, at) => {
    const { text } = environment.expand(textOf(word) ?? "");
    const flagBefore = /^-[\w.-]+$/.exec(words[at - 1]?.text ?? "")?.[0] ?? "";
    const [, flag = flagBefore, value = text] = /^(-[\w.-]+)=(.*)/s.exec(text) ?? [];
    const need = { by: `${label}, argument ${flag}`.trim(), source: word.source };
    return finder
      .find(flag, value)
      .filter((found) => !isExpandedLater(found))
      .map((found): ImageMention => ({ ...found, place: "argument", need }));
  });
  return [...variables, ...inArguments];
}

function listedInBundle({ item, label }: KubernetesObject): ImageMention[] {
  return [
    ...fieldOf(item.get("metadata", "annotations", "containerImage"), `${label}, containerImage`),
    ...(item.get("spec", "relatedImages")?.list ?? []).flatMap((each) =>
      fieldOf(each.get("image"), `${label}, relatedImages`),
    ),
  ].map((each) => ({ ...each, place: "bundle" }));
}

/** The program reads these in its own way, and may fill in placeholders itself, so only whole names count. */
function inSettings({ kind, item, label, isEmbedded }: KubernetesObject, finder: ImageFinder): ImageMention[] {
  const isCustom = !isEmbedded && !NOT_CUSTOM.test(item.get("apiVersion")?.text ?? "");
  const within = (key: string, value: Item): ImageMention[] => {
    if (value.list) return value.list.flatMap((each) => within(key, each));
    if (value.map)
      return [...value.map].flatMap(([name, each]) =>
        /^(metadata|status|containers|initContainers)$/.test(name) ? [] : within(name, each),
      );
    return finder
      .find(key, textOf(value) ?? "")
      .filter(({ form }) => form === "valid")
      .map((found) => ({ ...found, place: "setting", need: { by: `${label}, ${key}`, source: value.source } }));
  };
  const root = kind === "ConfigMap" ? item.get("data") : isCustom ? item : undefined;
  return root ? within("", root) : [];
}
