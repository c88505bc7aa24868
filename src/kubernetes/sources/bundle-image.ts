import { withContents } from "../../filesystem/kept-contents.ts";
import { Unpacker } from "../../filesystem/unpacker.ts";
import type { RunContext } from "../../foundation/context.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { openImage } from "../../image/open.ts";
import { parseImageName } from "../../options/image-name.ts";
import { type Bundle, readBundle } from "./bundle.ts";
import { bundleLabels, labelName } from "./bundle-labels.ts";

/** An OLM bundle image. Its manifests are the same on all its platforms. */
export async function readBundleImage(
  context: RunContext,
  name: string,
  insecureRegistries: string[],
): Promise<Bundle> {
  context.log.phase(`Reading the bundle ${name}`);
  try {
    const unpacker = new Unpacker(context);
    const image = await openImage(context, parseImageName(name), { insecureRegistries, sink: unpacker.sink });
    const [first] = image.platforms;
    const labels = first && bundleLabels(first.config);
    const tree = labels && (await unpacker.unpackBaseline(image, [first])).get(first);
    if (!tree) throw new GateError(`${name} is not an OLM bundle: it has no label ${labelName("mediatype")}`);
    return await withContents(() => readBundle(tree, labels, name));
  } catch (error) {
    throw failure("workloads", error);
  }
}
