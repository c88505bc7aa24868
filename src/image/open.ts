import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { type Platform, platformName, samePlatform } from "../oci/platform.ts";
import type { ImageName } from "../options/image-name.ts";
import { allPlatforms, type Image, type LayerSink } from "./model.ts";
import { openFiles } from "./sources/files.ts";

export interface OpenSettings {
  insecureRegistries: string[];
  sink: LayerSink;
  skipPlatforms?: Platform[];
  /** Every blob will be read a second time, so a compressed archive or Docker's export is stored on disk. */
  willPush?: boolean;
}

export async function openImage(context: RunContext, name: ImageName, settings: OpenSettings): Promise<Image> {
  try {
    return withoutSkipped(await openSource(context, name, settings), settings.skipPlatforms ?? []);
  } catch (error) {
    throw failure(`cannot read ${name.text}`, error);
  }
}

/** Every platform is either checked, or skipped by name. */
function withoutSkipped(image: Image, named: Platform[]): Image {
  const isNamed = (platform: Platform): boolean => named.some((each) => samePlatform(each, platform));
  const refuse = (platform: Platform, why: string): never => {
    const name = platformName(platform);
    const advice =
      allPlatforms(image).length > 1 ? `. To pass and push it unchecked, add ${name} to skip-platforms` : "";
    throw new GateError(`${name} cannot be checked: ${why}${advice}`);
  };
  for (const platform of image.skipped) if (!isNamed(platform)) refuse(platform, "it is not a container image");
  const platforms = image.platforms.filter(({ platform }) => !isNamed(platform));
  for (const { platform } of platforms)
    if (platform.os !== "linux") refuse(platform, "only Linux images are supported");
  return { ...image, platforms, skipped: allPlatforms(image).filter(isNamed) };
}

/** Clients are loaded on demand, to keep start-up short. */
async function openSource(context: RunContext, name: ImageName, settings: OpenSettings): Promise<Image> {
  if (name.transport === "files")
    return openFiles(context, name.path, name.ref, undefined, settings.willPush ? undefined : settings.sink);
  if (name.transport === "registry") {
    const { openRegistryImage } = await import("./sources/registry.ts");
    return openRegistryImage(context, name.reference, settings.insecureRegistries);
  }
  const { openFromDocker, openFromPodman, openLocal } = await import("./sources/local.ts");
  if (name.transport === "containers-storage") return openFromPodman(context, name.name);
  return (name.transport === "local" ? openLocal : openFromDocker)(context, name.name, settings);
}
