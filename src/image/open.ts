import type { RunContext } from "../foundation/context.ts";
import { failure } from "../foundation/errors.ts";
import type { ImageName } from "../options/image-name.ts";
import type { Image, LayerSink } from "./model.ts";
import { openFiles } from "./sources/files.ts";

export interface OpenSettings {
  insecureRegistries: string[];
  sink: LayerSink;
}

export async function openImage(context: RunContext, name: ImageName, settings: OpenSettings): Promise<Image> {
  try {
    return await openSource(context, name, settings);
  } catch (error) {
    throw failure(`cannot read ${name.text}`, error);
  }
}

/** Clients are loaded on demand, to keep start-up short. */
async function openSource(context: RunContext, name: ImageName, settings: OpenSettings): Promise<Image> {
  if (name.transport === "files") return openFiles(context, name.path, name.ref);
  if (name.transport === "registry") {
    const { openRegistryImage } = await import("./sources/registry.ts");
    return openRegistryImage(context, name.reference, settings.insecureRegistries);
  }
  const { openFromDocker, openFromPodman, openLocal } = await import("./sources/local.ts");
  if (name.transport === "containers-storage") return openFromPodman(context, name.name);
  return (name.transport === "local" ? openLocal : openFromDocker)(context, name.name, settings.sink);
}
