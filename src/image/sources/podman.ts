import type { Podman, PodmanImage } from "../../engine/podman.ts";
import { podmanPush } from "../../engine/push.ts";
import type { RunContext } from "../../foundation/context.ts";
import type { Image } from "../model.ts";
import { openFiles } from "./files.ts";

export async function openPodmanImage(context: RunContext, podman: Podman, found: PodmanImage): Promise<Image> {
  const path = context.temporaryPath("podman");
  if (found.kind === "list") {
    // A list can be changed in place, so it is the export, not Podman's list, that is later pushed.
    await podman.exportList(found.name, path);
    return openFiles(context, path, undefined, { needsCompression: true });
  }
  await podman.exportImage(found.id, path);
  return openFiles(context, path, undefined, {
    podmanId: `sha256:${found.id}`,
    needsCompression: true,
    push: podmanPush(context, podman, found.id),
  });
}
