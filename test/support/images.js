import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { file, tar } from "./tar.js";

export const sha256 = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

const OCI = "application/vnd.oci.image";

/** A node of an image: its descriptor, and every blob that it needs. */
function node(mediaType, content, children = []) {
  const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
  const descriptor = { mediaType, digest: sha256(bytes), size: bytes.length };
  return {
    descriptor,
    bytes,
    blobs: new Map([...children.flatMap((child) => [...child.blobs]), [descriptor.digest, bytes]]),
  };
}

/** A layer is a list of entries, a tar, or `{ entries, step, compress }`. Capitalised keys go into the config. */
export function image({
  layers = [],
  platform = "linux/amd64",
  compress = gzipSync,
  history,
  diffIds,
  ...config
} = {}) {
  const [os, architecture, variant] = platform.split("/");
  const specs = layers.map((layer) =>
    layer.entries && !Array.isArray(layer) && !Buffer.isBuffer(layer) ? layer : { entries: layer },
  );
  const tars = specs.map(({ entries }) => (Buffer.isBuffer(entries) ? entries : tar(entries)));
  const blobs = specs.map((spec, index) => {
    const bytes = (spec.compress ?? compress)(tars[index]);
    return node(`${OCI}.layer.v1.tar${bytes === tars[index] ? "" : bytes[0] === 0x1f ? "+gzip" : "+zstd"}`, bytes);
  });
  const configNode = node(`${OCI}.config.v1+json`, {
    os,
    architecture,
    variant,
    config,
    rootfs: { type: "layers", diff_ids: diffIds ?? tars.map(sha256) },
    history: history ?? specs.map(({ step }) => ({ created_by: step })),
  });
  const mediaType = `${OCI}.manifest.v1+json`;
  const manifest = {
    schemaVersion: 2,
    mediaType,
    config: configNode.descriptor,
    layers: blobs.map((blob) => blob.descriptor),
  };
  return {
    ...node(mediaType, manifest, [configNode, ...blobs]),
    entry: { platform: { os, architecture, variant } },
    config: configNode,
    layers: blobs,
    tars,
  };
}

export function index(...children) {
  const mediaType = `${OCI}.index.v1+json`;
  const manifests = children.map((child) => ({ ...child.descriptor, ...child.entry }));
  return node(mediaType, { schemaVersion: 2, mediaType, manifests }, children);
}

/** A provenance attestation, as BuildKit attaches it. */
export function attestation(subject) {
  const statement = node("application/vnd.in-toto+json", { subject: subject.descriptor.digest });
  const platform = { os: "unknown", architecture: "unknown" };
  const config = node(`${OCI}.config.v1+json`, {
    ...platform,
    rootfs: { type: "layers", diff_ids: [statement.descriptor.digest] },
  });
  const mediaType = `${OCI}.manifest.v1+json`;
  const annotations = {
    "vnd.docker.reference.type": "attestation-manifest",
    "vnd.docker.reference.digest": subject.descriptor.digest,
  };
  const manifest = { schemaVersion: 2, mediaType, config: config.descriptor, layers: [statement.descriptor] };
  return { ...node(mediaType, manifest, [config, statement]), entry: { platform, annotations }, layers: [statement] };
}

export const blobPath = (digest) => `blobs/${digest.replace(":", "/")}`;

/** The files of an OCI layout, for one root or for `{ name: root }`. */
export function layoutFiles(roots) {
  const named = roots.descriptor ? [[undefined, roots]] : Object.entries(roots);
  const manifests = named.map(([name, root]) => ({
    ...root.descriptor,
    annotations: name && { "org.opencontainers.image.ref.name": name },
  }));
  return [
    ...[...new Map(named.flatMap(([, root]) => [...root.blobs]))].map(([digest, bytes]) =>
      file(blobPath(digest), bytes),
    ),
    file("index.json", JSON.stringify({ schemaVersion: 2, manifests })),
    file("oci-layout", '{"imageLayoutVersion":"1.0.0"}'),
  ];
}

export function writeLayout(folder, roots) {
  mkdirSync(join(folder, "blobs/sha256"), { recursive: true });
  for (const { name, content } of layoutFiles(roots)) writeFileSync(join(folder, name), content);
  return folder;
}

/** What `docker save` wrote before version 25. */
export function dockerArchive({ config, tars }, names = []) {
  const configName = `${config.descriptor.digest.slice(7)}.json`;
  const layerNames = tars.map((_, at) => `layer${at}/layer.tar`);
  const manifest = [{ Config: configName, RepoTags: names, Layers: layerNames }];
  return tar([
    ...tars.map((bytes, at) => file(layerNames[at], bytes)),
    file(configName, config.bytes),
    file("manifest.json", JSON.stringify(manifest)),
  ]);
}
