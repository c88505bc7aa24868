// Many small images on one large base layer, which is hashed, loaded and read only once.
import { readFileSync } from "node:fs";
import { Unpacker } from "../../src/filesystem/unpacker.ts";
import { RunContext } from "../../src/foundation/context.ts";
import { openImage } from "../../src/image/open.ts";
import { parseOptions } from "../../src/options/options.ts";
import { makePlan, planOn } from "../../src/requirements/plan.ts";
import { runChecks } from "../../src/run-checks.ts";
import { Subject } from "../../src/startup/process/subject.ts";
import { Ledger } from "../../src/verdict/ledger.ts";
import { silentLog } from "./gate.js";
import { dockerArchive, image, sha256, writeLayout } from "./images.js";
import { folder } from "./scratch.js";
import { docker } from "./services.js";
import { tar } from "./tar.js";

/** `path` is the base layer's tar, and `host` an engine with the classic store. */
export async function largeBase(path, host, repository) {
  const base = image({ layers: [readFileSync(path)], compress: (bytes) => bytes });
  const [{ descriptor }] = base.layers;
  const names = [`${repository}:base`];
  await docker(host, ["load"], { input: dockerArchive(base, names) });
  const context = new RunContext(silentLog);
  const unpacker = new Unpacker(context);
  const layout = writeLayout(folder(), base);

  function build({ layers, ...config }) {
    const diffIds = [descriptor.digest, ...layers.map((entries) => sha256(tar(entries)))];
    // The base is left empty: the classic store does not open a layer that it already has.
    return image({ ...config, layers: [[], ...layers], diffIds });
  }

  function layoutOf(built) {
    const manifest = JSON.parse(built.bytes);
    manifest.layers[0] = descriptor;
    const bytes = Buffer.from(JSON.stringify(manifest));
    const root = { ...built.descriptor, digest: sha256(bytes), size: bytes.length };
    return writeLayout(layout, { descriptor: root, blobs: new Map([...built.blobs, [root.digest, bytes]]) });
  }

  return {
    /** Loads the image into the engine, and gives its name there. */
    async load(spec) {
      const name = `${repository}:${names.length}`;
      names.push(name);
      await docker(host, ["load"], { input: dockerArchive(build(spec), [name]) });
      return name;
    },

    /** The gate's own steps, with one unpacker for all images. They share a layout, so check one at a time. */
    async check(spec) {
      const options = parseOptions({ image: [layoutOf(build(spec))] });
      const opened = await openImage(context, options.image, { insecureRegistries: [], skipPlatforms: [] });
      const subjects = Array.from(await unpacker.unpack(opened), ([each, tree]) => new Subject(each, tree));
      const ledger = new Ledger(options.failOn, []);
      const plan = await makePlan(context, options);
      const platforms = await Promise.all(subjects.map((subject) => planOn(plan, subject)));
      await runChecks(context, plan, { image: opened, platforms }, ledger);
      return { ...ledger.tally(), isBlocked: ledger.isBlocked };
    },

    async close() {
      await context.close();
      await docker(host, ["rmi", "--force", ...names]);
    },
  };
}
