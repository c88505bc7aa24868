import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { elf } from "../test/support/elf.js";
import { image, writeLayout } from "../test/support/images.js";
import { file, program, tar } from "../test/support/tar.js";

const CONFIG = { Entrypoint: ["/manager"], User: "65532" };

/** Debian minbase, and two real Go programs in a layer each. */
export function operatorLayers(minbase, goPrograms) {
  const [manager, exporter] = goPrograms.map((path) => readFileSync(path));
  const notify = program("usr/local/bin/notify.sh", '#!/bin/bash\nset -e\ncp "$file" /tmp/conf\nexec exporter\n');
  return [
    readFileSync(minbase),
    tar([program("manager", manager)]),
    tar([program("usr/local/bin/exporter", exporter), notify]),
  ];
}

export const writeOperator = (folder, layers) => writeLayout(folder, image({ layers, ...CONFIG }));

/** The same layers ten times over. A different first entry keeps each copy from being read only once. */
export function writeTenfold(folder, layers) {
  mkdirSync(join(folder, "blobs/sha256"), { recursive: true });
  const put = (mediaType, ...parts) => {
    const bytes = Buffer.concat(parts);
    const hex = createHash("sha256").update(bytes).digest("hex");
    writeFileSync(join(folder, "blobs/sha256", hex), bytes);
    return { mediaType: `application/vnd.oci.image.${mediaType}`, digest: `sha256:${hex}`, size: bytes.length };
  };
  const putJson = (mediaType, value) => put(mediaType, Buffer.from(JSON.stringify(value)));
  const packed = layers.map((layer) => gzipSync(layer));
  const copies = Array.from({ length: 10 * layers.length }, (_, index) => {
    const mark = tar([file(`copy-${index}`)]).subarray(0, 512);
    const diffId = `sha256:${createHash("sha256")
      .update(mark)
      .update(layers[index % layers.length])
      .digest("hex")}`;
    return { diffId, descriptor: put("layer.v1.tar+gzip", gzipSync(mark), packed[index % layers.length]) };
  });
  const rootfs = { type: "layers", diff_ids: copies.map(({ diffId }) => diffId) };
  const config = putJson("config.v1+json", { os: "linux", architecture: "amd64", config: CONFIG, rootfs });
  const manifest = putJson("manifest.v1+json", {
    schemaVersion: 2,
    config,
    layers: copies.map(({ descriptor }) => descriptor),
  });
  writeFileSync(join(folder, "index.json"), JSON.stringify({ schemaVersion: 2, manifests: [manifest] }));
  return folder;
}

export function writeManyEntries(folder, total) {
  const nameOf = (index) =>
    `srv/app/node_modules/package-${Math.floor(index / 100)}/lib/part-${index % 10}/module-file-${index}.js`;
  const entries = Array.from({ length: total }, (_, index) => file(nameOf(index), "module.exports = 1;\n"));
  return writeLayout(folder, image({ layers: [entries, [program("manager", elf())]], ...CONFIG }));
}

export function writeOneFile(folder, bytes) {
  const layers = [[program("manager", Buffer.concat([elf(), Buffer.alloc(bytes, "filler")]))]];
  return writeLayout(folder, image({ layers, ...CONFIG, compress: (layer) => gzipSync(layer, { level: 1 }) }));
}
