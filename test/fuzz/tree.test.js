import { Readable } from "node:stream";
import Docker from "dockerode";
import fc from "fast-check";
import { extract } from "tar-stream";
import { expect, test } from "vitest";
import { descendants, readFile } from "../../src/filesystem/nodes.ts";
import { Unpacker } from "../../src/filesystem/unpacker.ts";
import { RunContext } from "../../src/foundation/context.ts";
import { openFiles } from "../../src/image/sources/files.ts";
import { nameOf, silentLog } from "../support/gate.js";
import { dockerArchive, image } from "../support/images.js";
import { BOTH_ENGINES, ENGINES, withReal } from "../support/services.js";
import { directory, file, hardlink, opaque, symlink, whiteout } from "../support/tar.js";
import { holds, TIMEOUT } from "./settings.js";

const path = fc
  .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 3 })
  .map((names) => `t/${names.join("/")}`);
const attributes = fc.record({ mode: fc.constantFrom(0o644, 0o700, 0o4755), uid: fc.constantFrom(0, 7, 1000680000) });
const entries = fc.oneof(
  fc.tuple(path, fc.string({ maxLength: 3 }), attributes).map((args) => [file(...args)]),
  fc.tuple(path, attributes).map((args) => [directory(...args)]),
  fc.tuple(path, fc.constantFrom("a", "../b", "/t/c")).map((args) => [symlink(...args)]),
  fc
    .tuple(path, attributes)
    .map(([name, more]) => [file(`${name}-target`, "shared"), hardlink(name, `${name}-target`, more)]),
  path.map((name) => [whiteout(name)]),
  path.map((name) => [opaque(name)]),
);

/** As builders write them: no path twice, and nothing beneath what is no directory. */
function wellFormed(groups) {
  const subject = ({ name }) => name.replace(/\/$/, "").replace(/\/\.wh\.(?!\.wh\.)/, "/");
  const blocks = (one, other) =>
    subject(one) === subject(other) || (one.type !== "5" && subject(other).startsWith(`${subject(one)}/`));
  const clashes = (kept, group) => kept.some((one) => group.some((other) => blocks(one, other) || blocks(other, one)));
  const kept = [];
  for (const group of groups) if (!clashes(kept, group)) kept.push(...group);
  return kept;
}

const layers = fc.array(fc.array(entries, { minLength: 1, maxLength: 6, size: "max" }).map(wellFormed), {
  minLength: 2,
  maxLength: 4,
});

// The engines disagree with each other on the attributes of a directory that a layer leaves implicit.
const line = (name, type, { mode, uid }, content) =>
  type === "file" ? `${name} ${mode.toString(8)} ${uid} ${content}` : `${name} ${type} ${content}`;

async function merged(built, store) {
  const context = new RunContext(silentLog);
  try {
    const [tree] = (await new Unpacker(context).unpack(await openFiles(context, nameOf(built)))).values();
    const defects = store === "containerd" ? tree.layers.flatMap((_, index) => tree.defectsOf(index)) : [];
    // That one is reported, and not carried out in the tree.
    fc.pre(!defects.some(({ kind }) => kind === "before-opaque-marker"));
    if (defects.length > 0) return "refused";
    return Array.from(descendants(tree.root), ([name, node]) =>
      line(name, node.type, node, node.type === "file" ? readFile(node, 0, 100) : (node.target ?? "")),
    ).sort();
  } finally {
    await context.close();
  }
}

async function extracted(engine, built) {
  const name = `tree:${built.descriptor.digest.slice(7, 27)}`;
  const said = (await (await engine.loadImage(Readable.from([dockerArchive(built, [name])]))).toArray()).join("");
  if (said.includes("error")) return "refused";
  const container = await engine.createContainer({ Image: name, Cmd: ["none"], HostConfig: { NetworkMode: "none" } });
  const contents = new Map();
  const lines = [];
  for await (const entry of (await container.getArchive({ path: "/t" })).pipe(extract())) {
    const { name: member, type, linkname, pax, mode, uid } = entry.header;
    let text = "";
    for await (const chunk of entry) text += chunk;
    contents.set(member, type === "link" ? contents.get(linkname) : (linkname ?? text));
    lines.push(
      line(
        `/${member.replace(/\/$/, "")}`,
        type === "link" ? "file" : type,
        { mode: mode & 0o7777, uid: Number(pax?.uid ?? uid) },
        contents.get(member),
      ),
    );
  }
  await container.remove();
  await engine.getImage(name).remove();
  return lines.sort();
}

withReal(BOTH_ENGINES, "the merged tree against real extraction", () => {
  test.each(Object.keys(ENGINES))(
    "%s store",
    (store) => {
      delete process.env.DOCKER_HOST;
      const engine = new Docker({ socketPath: ENGINES[store].replace("unix://", "") });
      return holds(15, layers, async (each) => {
        const built = image({ layers: each });
        expect(await merged(built, store)).toEqual(await extracted(engine, built));
      });
    },
    TIMEOUT,
  );
});
