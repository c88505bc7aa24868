// Builds dist/ and schema/ from src/. The result depends only on the sources and the lockfile.

import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative } from "node:path";
import { build } from "esbuild";

process.chdir(join(import.meta.dirname, ".."));
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** Loaded for features that imagegate does not use: dockerode's SSH client and builds, and @actions/core's OIDC. */
const leaveOut = {
  name: "leave-out",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(ssh2|protobufjs|tar-fs|undici|@grpc\/.*|@balena\/dockerignore)$/ }, ({ path }) => ({
      path,
      namespace: "left-out",
    }));
    onLoad({ filter: /./, namespace: "left-out" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** `import` of a built-in runs all its lazy getters: that of node:http loads a whole second HTTP client. */
const requireBuiltIns = {
  name: "require-built-ins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      isBuiltin(path) && kind === "import-statement" ? { path, namespace: "built-in" } : undefined,
    );
    // The bundler copies a module's own properties, but leaves inherited ones alone.
    onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
      contents: `const all = require("${path}"); module.exports = typeof all === "function" ? all : Object.create(all);`,
    }));
  },
};

/**
 * The bundler makes a chunk for each combination of importers, and Node pays for each file at start-up.
 * If all that is loaded on demand imports the core, the core stays in one piece.
 */
const oneCore = {
  name: "one-core",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /\.ts$/ }, ({ path, kind, resolveDir }) =>
      kind === "dynamic-import" ? { path: relative(".", join(resolveDir, path)), namespace: "on-demand" } : undefined,
    );
    onLoad({ filter: /./, namespace: "on-demand" }, ({ path }) => ({
      contents: `import "./src/run.ts"; export * from "./${path}";`,
      resolveDir: ".",
    }));
  },
};

const common = { bundle: true, platform: "node", format: "esm", target: "node20", logLevel: "warning" };

async function bundle() {
  rmSync("dist", { recursive: true, force: true });
  const { metafile } = await build({
    ...common,
    entryPoints: { index: "src/action/main.ts", cli: "src/cli/main.ts" },
    outdir: "dist",
    // What is imported on demand gets a chunk of its own, which keeps start-up short.
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
    minify: true,
    lineLimit: 400,
    legalComments: "none",
    metafile: true,
    plugins: [leaveOut, requireBuiltIns, oneCore],
    define: { PACKAGE_VERSION: JSON.stringify(readJson("package.json").version), __dirname: "import.meta.dirname" },
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
  });
  chmodSync("dist/cli.js", 0o755);
  writeFileSync("dist/package.json", '{ "type": "module" }\n');
  return Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
}

function writeLicences(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license, author } = readJson(join(folder, "package.json"));
    const files = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
      .sort();
    const texts = files.map((file) => readFileSync(join(folder, file), "utf8").replaceAll("\r\n", "\n").trim());
    const fallback = `The package ships no licence text. Author: ${author?.name ?? author}`;
    return `${name} ${version} (${license})\n\n${texts.join("\n\n") || fallback}\n`;
  });
  writeFileSync("dist/licenses.txt", notices.join(`\n${"-".repeat(80)}\n\n`));
}

async function writeSchema() {
  const { outputFiles } = await build({ ...common, entryPoints: ["src/requirements/rules/schema.ts"], write: false });
  const { jsonSchema } = await import(
    `data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`
  );
  mkdirSync("schema", { recursive: true });
  writeFileSync("schema/rules.schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
}

writeLicences(await bundle());
await writeSchema();
