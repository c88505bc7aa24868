// Whatever the bytes, the outcome is a verdict or a clean refusal.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { GateError } from "../../src/foundation/errors.ts";
import { parseReference, repositoryName } from "../../src/oci/reference.ts";
import { randomFrom } from "../differential/random.js";
import { scripted } from "../differential/scripts.js";
import { accounts, GLIBC_LOADER, glibc, userland } from "../support/bases.js";
import { elf, goBuildInfo } from "../support/elf.js";
import { check, nameOf } from "../support/gate.js";
import { dockerArchive, image } from "../support/images.js";
import { ldCache } from "../support/ld-cache.js";
import { goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { capability, directory, file, hardlink, program, symlink, tar, whiteout } from "../support/tar.js";
import { skippableFrame, zstdFrame } from "../support/zstd.js";
import { holds, mutationsOf, TIMEOUT } from "./settings.js";

const scratch = folder();

async function survives(target, inputs) {
  vi.stubEnv("TMPDIR", scratch);
  const name = nameOf(target);
  const started = Date.now();
  const report = await check(name, inputs);
  expect(report.error ?? "").not.toMatch(/unexpected failure|Cannot read prop|is not a function|out of range|ERR_/);
  expect(Date.now() - started).toBeLessThan(10_000);
  expect(readdirSync(scratch)).toEqual([]);
  if (name !== target) rmSync(name, { recursive: true });
  return report;
}

const imports = [
  { name: "puts", version: "GLIBC_2.2.5", from: "libc.so.6" },
  { name: "f", lazy: true },
];
const PARTS = {
  app: elf({
    interpreter: GLIBC_LOADER,
    needed: ["liba.so", "libc.so.6"],
    runpath: "$ORIGIN/x",
    imports,
    level: 2,
    text: goBuildInfo("GOAMD64=v1"),
  }),
  "opt/liba.so": elf({ soname: "liba.so", needed: ["libc.so.6"], exports: ["f@V1", "g"] }),
  "etc/ld.so.cache": ldCache({ "liba.so": "/opt/liba.so", "libc.so.6": "/usr/lib/libc.so.6" }),
  "etc/passwd": accounts[0].content,
  "etc/group": accounts[1].content,
};
const withPart = (changed) => ({
  layers: [glibc(), Object.entries({ ...PARTS, ...changed }).map(([name, content]) => program(name, content))],
  Cmd: ["/app"],
  User: "app:staff",
});

test("the unmutated image passes", async () => expect((await survives(withPart({}))).findings).toEqual([]));

test.each(Object.keys(PARTS))(
  "a mutated %s is a verdict",
  (name) =>
    holds(
      100,
      mutationsOf(PARTS[name]),
      async (bytes) => void expect((await survives(withPart({ [name]: bytes }))).error).toBeNull(),
    ),
  TIMEOUT,
);

test.runIf(process.platform === "linux")(
  "a mutated real program is a verdict",
  () => {
    const real = readFileSync("/bin/true");
    // The tables lie at the start, and the dynamic section near the end.
    const mutants = fc.tuple(mutationsOf(real.subarray(0, 6000)), mutationsOf(real.subarray(-4000)));
    return holds(100, mutants, async ([head, tail]) => {
      const app = Buffer.concat([Buffer.concat([head], 6000), real.subarray(6000, -4000), tail]);
      expect((await survives(withPart({ app }))).error).toBeNull();
    });
  },
  TIMEOUT,
);

const LAYER = tar([
  directory("a"),
  program(`a/${"n".repeat(120)}`, "x", { pax: capability(1), uid: 2 ** 30 }),
  file("b", "y"),
  hardlink("c", "b"),
  symlink("d", "a"),
  whiteout("d/e"),
]);

/** Mends the checksums, or hardly any mutation would get past them. */
function withChecksums(bytes) {
  for (let at = 0; at + 512 <= bytes.length; at += 512) {
    const block = bytes.subarray(at, at + 512);
    if (!block.includes("ustar")) continue;
    block.fill(" ", 148, 156).write(
      `${block
        .reduce((sum, byte) => sum + byte)
        .toString(8)
        .padStart(6, "0")}\0`,
      148,
    );
  }
  return bytes;
}

test(
  "a mutated tar",
  () =>
    holds(
      200,
      mutationsOf(LAYER),
      async (bytes) => void (await survives({ layers: [withChecksums(bytes)] }, { files: "/**" })),
    ),
  TIMEOUT,
);

test(
  "mutated zstd frames",
  () => {
    const layer = tar([file("a", "text")]).subarray(0, 516);
    const frames = Buffer.concat([
      skippableFrame(3),
      zstdFrame(layer.subarray(0, 20)),
      zstdFrame(layer.subarray(20, 40)),
      zstdFrame(layer.subarray(40)),
    ]);
    return holds(200, mutationsOf(frames.subarray(0, 90)), async (head) => {
      await survives({ layers: [layer], compress: () => Buffer.concat([head, frames.subarray(90)]) }, { files: "/a" });
    });
  },
  TIMEOUT,
);

test(
  "a mutated archive",
  () =>
    holds(
      100,
      mutationsOf(dockerArchive(image({ layers: [[file("a")]] }))),
      async (bytes) => void (await survives(saved("image", withChecksums(bytes)), { files: "/a" })),
    ),
  TIMEOUT,
);

test(
  "a mutated script is a verdict",
  () => {
    const scripts = fc
      .nat()
      .chain((seed) => mutationsOf(scripted(randomFrom(seed)).layers[0][1].content.replace(/.*\n/, "")));
    return holds(200, scripts, fc.constantFrom("dash", "bash", "busybox"), async (body, sh) => {
      const layers = [userland(sh), [program("app", Buffer.concat([Buffer.from("#!/bin/sh\n"), body]))]];
      expect((await survives({ layers, Cmd: ["/app", "server"] })).error).toBeNull();
    });
  },
  TIMEOUT,
);

const DOCUMENTS = {
  workloads: `{{/* c */}}\nkind: Pod\nspec:\n  securityContext: &s {runAsUser: {{ .U }}}\n  containers:\n  - image: op\n    securityContext: *s\n    {{- if .A }}\n    command: [sh, -c, "{{ printf "%s" .B }} $(X)"]\n    {{- else }}\n    args:\n{{ toYaml .C | indent 4 }}\n    {{- end }}\n    env: [{name: X, value: y}]\n    volumeMounts: [{name: v, mountPath: /a}]\n  volumes: [{name: v, emptyDir: {}}]\n`,
  config:
    "version: 1\nfiles: [{path: /app, mode: 0755, content: {matches: ['a+']}}]\nimage-config: {env: {A: {matches: b}}}\nignore: [{rule: not-found, path: '/[a]*', reason: r}]\n",
  "structure-tests":
    "schemaVersion: 2.0.0\nfileExistenceTests: [{name: a, path: /app, uid: 0, permissions: -rwxr-xr-x}]\nmetadataTest: {envVars: [{key: A, value: b, isRegex: true}]}\n",
};

test.each(Object.keys(DOCUMENTS))(
  "mutated %s",
  (input) => {
    const layout = nameOf(goodImage());
    return holds(150, mutationsOf(DOCUMENTS[input]), async (bytes) => {
      await survives(layout, {
        [input]: saved("file.yaml", bytes),
        "workload-images": input === "workloads" ? "op" : [],
      });
    });
  },
  TIMEOUT,
);

test(
  "a mutated reference is refused, or reads the same when written out again",
  () =>
    holds(2000, mutationsOf(`registry.example:5000/team/a__b-c:v1.0@sha256:${"0".repeat(64)}`), (bytes) => {
      let parsed;
      try {
        parsed = parseReference(bytes.toString("latin1"));
      } catch (error) {
        return error instanceof GateError;
      }
      expect(parseReference(repositoryName(parsed))).toEqual({ host: parsed.host, path: parsed.path });
      expect(new URL(`https://${parsed.host}/v2/${parsed.path}/`).pathname).toBe(`/v2/${parsed.path}/`);
    }),
  TIMEOUT,
);
