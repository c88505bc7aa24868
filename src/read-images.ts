import { eachWithContents } from "./filesystem/kept-contents.ts";
import { Unpacker } from "./filesystem/unpacker.ts";
import type { RunContext } from "./foundation/context.ts";
import { failure } from "./foundation/errors.ts";
import { count } from "./foundation/wording.ts";
import type { Image } from "./image/model.ts";
import { openImage } from "./image/open.ts";
import { platformName } from "./oci/platform.ts";
import { readBaseline } from "./requirements/baseline.ts";
import type { Baseline } from "./requirements/model.ts";
import { type Plan, type PlatformPlan, planOn } from "./requirements/plan.ts";
import { Subject } from "./startup/process/subject.ts";

/** The image and its baseline, and all that is asked of each platform. */
export interface Reading {
  image: Image;
  baseline: Baseline | undefined;
  platforms: PlatformPlan[];
}

/** `onOpen` sees the image before its layers are unpacked, and may refuse it. */
export async function readImages(context: RunContext, plan: Plan, onOpen?: (image: Image) => void): Promise<Reading> {
  const { image: name, baseline: baselineName, insecureRegistries, skipPlatforms, push: willPush } = plan.options;
  context.log.phase(`Reading ${name.text}`);
  const unpacker = new Unpacker(context, { programStrings: Boolean(baselineName) });
  const image = await openImage(context, name, { insecureRegistries, skipPlatforms, sink: unpacker.sink, willPush });
  onOpen?.(image);
  const unpacking = unpacker.unpack(image).catch((error: unknown) => {
    throw failure(`cannot read ${name.text}`, error);
  });
  const readingBaseline = readBaseline(context, plan, image, unpacker);
  // The two are read at the same time. If both fail, the image's error is reported.
  readingBaseline.catch(() => {});
  const subjects = Array.from(await unpacking, ([each, tree]) => new Subject(each, tree));
  for (const { image: each, tree } of subjects) {
    const entries = tree.layers.reduce((sum, layer) => sum + layer.entries, 0);
    const size = `${count(each.layers.length, "layer")}, ${count(entries, "entry", "entries")}`;
    context.log.info(`${platformName(each.platform)}: ${size}`);
  }
  if (baselineName) context.log.phase(`Reading the baseline ${baselineName.text}`);
  const baseline = await readingBaseline;
  const sources = [...plan.sources, ...(baseline?.sources ?? [])];
  const platforms = await eachWithContents(subjects, (subject) => planOn({ ...plan, sources }, subject));
  return { image, baseline, platforms };
}
