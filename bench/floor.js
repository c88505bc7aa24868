// The least that any checker must do: read, inflate and hash every layer of a layout, in parallel.
import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";

const CHUNK = 2 ** 20;
const [layout] = process.argv.slice(2);
const pathOf = ({ digest }) => `${layout}/blobs/${digest.replace(":", "/")}`;
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const layers = readJson(`${layout}/index.json`).manifests.flatMap((manifest) => readJson(pathOf(manifest)).layers);

async function read(layer) {
  const [packed, unpacked] = [createHash("sha256"), createHash("sha256")];
  const source = createReadStream(pathOf(layer), { highWaterMark: CHUNK }).on("data", (chunk) => packed.update(chunk));
  await pipeline(source, createGunzip({ chunkSize: CHUNK }), unpacked);
  if (`sha256:${packed.digest("hex")}` !== layer.digest) throw new Error("wrong digest");
}

await Promise.all(layers.map(read));
