import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { elf } from "../test/support/elf.js";
import { dockerArchive, image, writeLayout } from "../test/support/images.js";
import { file, program, symlink, tar } from "../test/support/tar.js";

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

/** Makes layouts from copies of the layers, each compressed only once. A mark, as first entry, sets a copy apart. */
export function copier(layers) {
  const packed = layers.map((layer) => gzipSync(layer));
  const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");

  /** `platforms` holds, for each variant of amd64, one mark for each layer. An empty mark leaves the layer as it is. */
  return (folder, platforms) => {
    mkdirSync(join(folder, "blobs/sha256"), { recursive: true });
    const put = (mediaType, ...parts) => {
      const bytes = Buffer.concat(parts);
      const hex = sha256(bytes);
      writeFileSync(join(folder, "blobs/sha256", hex), bytes);
      return { mediaType: `application/vnd.oci.image.${mediaType}`, digest: `sha256:${hex}`, size: bytes.length };
    };
    const putJson = (mediaType, value) => put(mediaType, Buffer.from(JSON.stringify(value)));
    const copy = (mark, index) => {
      const first = mark ? [tar([file(`tmp/${mark}`)]).subarray(0, 512)] : [];
      const descriptor = put(
        "layer.v1.tar+gzip",
        ...first.map((part) => gzipSync(part)),
        packed[index % layers.length],
      );
      return { descriptor, diffId: `sha256:${sha256(...first, layers[index % layers.length])}` };
    };
    const manifests = platforms.map((marks, index) => {
      const copies = marks.map(copy);
      const platform = { os: "linux", architecture: "amd64", variant: index > 0 ? `v${index + 1}` : undefined };
      const rootfs = { type: "layers", diff_ids: copies.map(({ diffId }) => diffId) };
      const config = putJson("config.v1+json", { ...platform, config: CONFIG, rootfs });
      const manifest = { schemaVersion: 2, config, layers: copies.map(({ descriptor }) => descriptor) };
      return { ...putJson("manifest.v1+json", manifest), platform };
    });
    writeFileSync(join(folder, "index.json"), JSON.stringify({ schemaVersion: 2, manifests }));
    return folder;
  };
}

/** A Deployment with a probe and a sidecar, and a CronJob that runs the script. */
export function writeWorkloads(path) {
  const container = (name, more) => ({ name, image: "operator:v1", ...more });
  const object = (apiVersion, kind, spec) => JSON.stringify({ apiVersion, kind, metadata: { name: "operator" }, spec });
  const pod = (...containers) => ({ template: { spec: { containers } } });
  const probe = { livenessProbe: { exec: { command: ["bash", "-c", "test -x /manager"] } } };
  const deployment = pod(container("manager", probe), container("exporter", { command: ["exporter"] }));
  const job = pod(container("notify", { command: ["notify.sh"], env: [{ name: "file", value: "/etc/passwd" }] }));
  const documents = [
    object("apps/v1", "Deployment", deployment),
    object("batch/v1", "CronJob", { jobTemplate: { spec: job } }),
  ];
  writeFileSync(path, documents.join("\n---\n"));
  return path;
}

export function writeManyEntries(folder, total) {
  const nameOf = (index) =>
    `srv/app/node_modules/package-${Math.floor(index / 100)}/lib/part-${index % 10}/module-file-${index}.js`;
  const entries = Array.from({ length: total }, (_, index) => file(nameOf(index), "module.exports = 1;\n"));
  return writeLayout(folder, image({ layers: [entries, [program("manager", elf())]], ...CONFIG }));
}

/** A tiny program, and one data file. */
export function writeOneFile(folder, bytes) {
  const layers = [[program("manager", elf()), file("data.bin", Buffer.alloc(bytes, "filler\0"))]];
  return writeLayout(folder, image({ layers, ...CONFIG, compress: (layer) => gzipSync(layer, { level: 1 }) }));
}

/** An archive for `docker load`: BusyBox, and a layer of `entries`. */
export function busyboxArchive(name, entries, config) {
  const applets = ["sh", "sleep", "httpd", "wget"].map((applet) => symlink(`bin/${applet}`, "busybox"));
  const layers = [[program("bin/busybox", readFileSync("/bin/busybox")), ...applets], entries];
  return dockerArchive(image({ layers, compress: (layer) => layer, User: "1000", ...config }), [name]);
}
