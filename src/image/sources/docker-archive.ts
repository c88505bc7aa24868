import { compressionOf, MAGIC_LENGTH } from "../../archive/decompress.ts";
import { readRange } from "../../foundation/bytes.ts";
import { GateError } from "../../foundation/errors.ts";
import { asArray, asObject, parseJson } from "../../foundation/json.ts";
import { type Descriptor, describe, MEDIA_TYPES, writeManifest } from "../../oci/descriptor.ts";
import { Digester } from "../../oci/digest.ts";
import { parseConfig } from "../config.ts";
import type { Folder, Member } from "./folder.ts";
import { choose, memberStore, readSmall, type SavedImage } from "./saved.ts";

const LAYER_TYPES = { none: MEDIA_TYPES.layer, gzip: MEDIA_TYPES.gzipLayer, zstd: MEDIA_TYPES.zstdLayer };

/** Reads by manifest.json. That format has no registry manifest, so one is written for it. */
export async function readDockerArchive(folder: Folder, ref: string | undefined): Promise<SavedImage> {
  const listing = parseJson(await readSmall(folder, "manifest.json", "manifestSize"), "manifest.json");
  const candidates = asArray(listing)
    .map(asObject)
    .map((image) => ({ image, id: String(image.Config), names: asArray(image.RepoTags).map(String) }));
  const image = choose(candidates, ref);

  const configName = String(image.Config);
  const config = describe(MEDIA_TYPES.config, await readSmall(folder, configName, "configSize"));
  const named = /([0-9a-f]{64})(\.json)?$/.exec(configName)?.[1];
  if (named && config.digest !== `sha256:${named}`) throw new GateError(`${configName} does not match its digest`);
  const { diffIds } = parseConfig(config.data as Buffer);

  const members = new Map([[config.digest, folder(configName)]]);
  const layers: Descriptor[] = [];
  for (const [index, name] of asArray(image.Layers).map(String).entries()) {
    const member = folder(name);
    if (!member) throw new GateError(`layer ${index + 1} (${name}) is missing`);
    const layer = await describeLayer(member, diffIds[index]);
    members.set(layer.digest, member);
    layers.push(layer);
  }
  return { root: writeManifest(config, layers), blobs: memberStore((digest) => members.get(digest)) };
}

async function describeLayer(member: Member, diffId: string | undefined): Promise<Descriptor> {
  const compression = member.range
    ? compressionOf(readRange(member.range, 0, MAGIC_LENGTH))
    : (member.compression ?? "none");
  let digest = member.digest ?? (compression === "none" ? diffId : undefined);
  if (!digest) {
    const digester = new Digester();
    for await (const chunk of member.read()) digester.update(chunk);
    digest = digester.finish();
  }
  return { mediaType: LAYER_TYPES[compression], digest, size: member.size };
}
