import { asArray, asObject, asString, parseJson } from "../../foundation/json.ts";
import type { PlatformImage } from "../../image/model.ts";

/** One entry of the image's history. Its text may hold build arguments, so it is never shown. */
export interface Step {
  /** A Dockerfile instruction such as COPY, `APP` for a tool that packs an application, or "" if it is not known. */
  verb: string;
  text: string;
  /** In milliseconds, or NaN. */
  time: number;
}

/** A layer's step, with the steps since the last layer, which made no layer. */
export interface LayerSteps {
  step: Step;
  earlier: Step[];
}

export interface History {
  layers: LayerSteps[];
  steps: Step[];
}

/** The layers that brought the distribution and the program that the image runs, or -1. */
export interface Landmarks {
  distribution: number;
  main: number;
}

const INSTRUCTION =
  /^(?:\/bin\/sh -c #\(nop\)\s*)?(ADD|ARG|CMD|COPY|ENTRYPOINT|ENV|EXPOSE|HEALTHCHECK|LABEL|MAINTAINER|ONBUILD|RUN|SHELL|STOPSIGNAL|USER|VOLUME|WORKDIR)\b/;
const APP_BUILDER = /^(ko (build|publish) |jib-|Application (Layer|Slice)|\.NET SDK Container Tooling)/;

/** Steps of one build follow each other within this time. A base image is older. */
const SAME_BUILD = 60 * 60_000;
const DAY = 24 * SAME_BUILD;

/** Undefined if there is none, or if it does not match the layers. */
export function historyOf({ configBlob, layers: all }: PlatformImage): History | undefined {
  const document = configBlob.data ? asObject(parseJson(configBlob.data, "the image config")) : {};
  const history: History = { layers: [], steps: [] };
  let earlier: Step[] = [];
  for (const entry of asArray(document.history).map(asObject)) {
    const text = (asString(entry.created_by) ?? "").slice(0, 100_000).trim();
    const step = { verb: verbOf(text), text, time: Date.parse(asString(entry.created) ?? "") };
    history.steps.push(step);
    if (entry.empty_layer) earlier.push(step);
    else {
      history.layers.push({ step, earlier });
      earlier = [];
    }
  }
  return history.layers.length === all.length && history.steps.some(({ text }) => text) ? history : undefined;
}

function verbOf(text: string): string {
  if (APP_BUILDER.test(text)) return "APP";
  return INSTRUCTION.exec(text)?.[1] ?? (/^(\|\d+ |\/\S*sh -)/.test(text) ? "RUN" : "");
}

export function isCopy({ verb }: Step): boolean {
  return verb === "COPY" || verb === "ADD" || verb === "APP";
}

/** The steps whose files a layer holds. Buildah puts a whole Dockerfile into one layer, under its last instruction. */
export function stepsIn({ step, earlier }: LayerSteps): Step[] {
  return [...earlier.filter((each) => isCopy(each) || each.verb === "RUN"), step];
}

/**
 * How many layers are the base image's. No builder records that, so it is read from three signs: the layer that brought
 * the distribution, layers of another tool below the build's, and a CMD or ENTRYPOINT that more layers follow.
 */
export function countBaseLayers(history: History, image: PlatformImage, { distribution, main }: Landmarks): number {
  const { layers } = history;
  const lastCopy = layers.findLastIndex((layer) => stepsIn(layer).some(isCopy));
  const lastWork = layers.findLastIndex(({ step }) => step.verb !== "WORKDIR");
  const ends = [0];
  // A COPY of a whole root file system may be a flattened image, with the application in it.
  const isFlattened = layers[distribution]?.step.verb === "COPY" && main <= distribution;
  if (distribution >= 0 && distribution < lastWork && !isFlattened) ends.push(distribution + 1);
  if (distribution >= 0) ends.push(layers.findLastIndex(({ step }, index) => !step.verb && index < lastCopy) + 1);

  const inEffect = [
    history.steps.findLast(({ verb }) => verb === "ENTRYPOINT"),
    image.config.cmd.length > 0 ? history.steps.findLast(({ verb }) => verb === "CMD") : undefined,
  ];
  for (const [index, { step, earlier }] of layers.entries()) {
    let isSquashed = false;
    for (const each of [...earlier, step]) {
      isSquashed ||= isCopy(each);
      if (each.verb !== "CMD" && each.verb !== "ENTRYPOINT") continue;
      const end = isSquashed || each === step ? index + 1 : index;
      // A command that is still in effect may be the build's own, written before its last COPY.
      const isEnd = inEffect.includes(each) ? end <= lastCopy && isOlderBuild(layers, end, each) : end <= lastWork;
      if (isEnd) ends.push(end);
    }
  }
  return ends.reduce((a, b) => Math.max(a, b));
}

function isOlderBuild(layers: LayerSteps[], end: number, command: Step): boolean {
  const [below = Number.NaN, above = Number.NaN] = [layers[end - 1]?.step.time, layers[end]?.step.time];
  const gap = Math.abs(above - below);
  // A reproducible build has one time for all steps. Base images mostly end in CMD, and applications in ENTRYPOINT.
  return gap > 0 ? gap > SAME_BUILD : command.verb === "CMD";
}

/**
 * How many layers were made by RUN before the first COPY, and on an earlier day than the last. They are the build's own from
 * a cache, or those of a base image that sets no command.
 */
export function countOldLayers({ layers }: History, base: number): number {
  const last = layers.at(-1)?.step.time ?? Number.NaN;
  const isOld = (layer: LayerSteps): boolean =>
    layer.step.verb === "RUN" && !stepsIn(layer).some(isCopy) && last - layer.step.time > DAY;
  return layers.findIndex((layer, index) => index >= base && !isOld(layer));
}

/** Whether an ENV or LABEL step among these sets the name. */
export function sets(steps: Step[], verb: "ENV" | "LABEL", name: string): boolean {
  const forms = [` ${name}=`, ` "${name}"=`, `${verb} ${name} `];
  return steps.some((step) => step.verb === verb && forms.some((form) => step.text.includes(form)));
}
