import { type Fault, undecided } from "../domain/findings.ts";
import type { Defect } from "../filesystem/extraction.ts";
import type { FileTree } from "../filesystem/tree.ts";
import { count } from "../foundation/wording.ts";
import { type Platform, platformName, samePlatform } from "../oci/platform.ts";
import type { Subject } from "../startup/process/subject.ts";

/** With more layers, Docker's classic store fails with "max depth exceeded". */
const MOST_LAYERS_IN_CLASSIC_STORE = 125;

/** Faults of the image itself, which do not depend on any requirement. */
export function checkStructure({ image, tree }: Subject): Fault[] {
  const faults = tree.layers.flatMap((_, index) =>
    tree.defectsOf(index).map((defect) => defectFault(defect, tree.describeLayer(index))),
  );
  faults.push(...depthFaults(tree), ...compressionFaults(tree));
  const { platform, entrypoint } = image.config;
  // Builders often leave the variant out of the config.
  const differs =
    platform && (platform.os !== image.platform.os || platform.architecture !== image.platform.architecture);
  if (differs) {
    faults.push({
      rule: "wrong-architecture",
      severity: "warning",
      path: "config",
      subject: platformName(platform),
      message: `the index lists this image as ${platformName(image.platform)}, but its config says ${platformName(platform)}`,
      hint: "build each image with --platform, and remove --platform from the final FROM",
    });
  }
  if (entrypoint.length === 1 && entrypoint[0] === "") {
    const message = 'ENTRYPOINT [""] was checked as no entrypoint, as Docker and containerd read it. CRI-O may differ';
    faults.push(undecided("entrypoint", message, "write ENTRYPOINT []"));
  }
  return faults;
}

function depthFaults({ layers }: FileTree): Fault[] {
  if (layers.length <= MOST_LAYERS_IN_CLASSIC_STORE) return [];
  const message = `the image has ${layers.length} layers. Docker's classic store refuses more than ${MOST_LAYERS_IN_CLASSIC_STORE}, with "max depth exceeded"`;
  const hint = "combine RUN and COPY steps, or copy the result into a new stage";
  return [{ rule: "broken-layer", severity: "warning", path: "layers", subject: "depth", message, hint }];
}

function compressionFaults({ layers }: FileTree): Fault[] {
  const { length } = layers.filter(({ compression }) => compression === "zstd");
  if (length === 0) return [];
  const message = `the image has ${count(length, "layer")} compressed with zstd, which Docker 20.10 and older cannot pull`;
  const hint = "if your users run such an engine, build with compression=gzip";
  return [{ rule: "unportable-layer", severity: "notice", path: "layers", subject: "zstd", message, hint }];
}

function defectFault({ kind, path, target }: Defect, layer: string): Fault {
  const hint = "write the layer with a standard builder, or copy the result into a new stage";
  if (kind === "repeated") {
    const message = `${layer} contains ${path} twice. The last entry was checked, but Docker's classic store refuses such a layer`;
    return { rule: "unportable-layer", severity: "notice", path, message, hint };
  }
  if (kind === "before-opaque-marker") {
    const message = `containerd drops ${path} from ${layer}: it has no entry of its own before the opaque marker above it`;
    return { rule: "not-found", severity: "warning", path, message, hint };
  }
  const why = {
    "link-to-lower-layer": `overlay runtimes cannot unpack ${layer}: ${path} is a hard link to ${target}, which is not in that layer`,
    "whiteout-of-own-file": `overlay runtimes cannot unpack ${layer}: ${path} is followed by its own whiteout`,
    "beneath-lower-file": `containerd cannot unpack ${layer}: it has no entry for the directory ${path}, whose parent is not a directory in a lower layer`,
  };
  return { rule: "broken-layer", severity: "error", path, message: why[kind], hint };
}

export function checkPlatform(present: Platform[], wanted: Platform): Fault[] {
  if (present.some((each) => samePlatform(each, wanted))) return [];
  const name = platformName(wanted);
  return [
    {
      rule: "missing-platform",
      severity: "error",
      path: name,
      subject: name,
      message: `the image has no ${name}, only ${[...new Set(present.map(platformName))].join(", ")}`,
      hint: `add ${name} to the build's platforms`,
    },
  ];
}
