import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { namesIn } from "../../foundation/host-paths.ts";
import type { Bundle } from "./bundle.ts";
import type { Manifests } from "./manifests.ts";

/** The bundles among these sources: images, and folders of which every manifest was read. */
export function bundlesIn(sources: readonly Manifests[]): Bundle[] {
  const files = new Map(sources.map((each) => [resolve(each.source.path), each]));
  const inFolders = sources.flatMap(({ source, readings }): Bundle[] => {
    const csv = readings[0]?.find((document) => document.get("kind")?.text === "ClusterServiceVersion");
    const folder = dirname(resolve(source.path));
    const isBundle = basename(folder) === "manifests" && existsSync(join(folder, "../metadata/annotations.yaml"));
    if (!csv || source.kind !== "file" || !isBundle) return [];
    const parts = namesIn(folder)
      .filter((name) => !name.startsWith(".") && /\.(ya?ml|json)$/i.test(name))
      .map((name) => files.get(join(folder, name)));
    return parts.includes(undefined) ? [] : [{ csv, documents: parts.flatMap((part) => part?.readings.flat() ?? []) }];
  });
  return [...sources.flatMap(({ bundle }) => bundle ?? []), ...inFolders];
}
