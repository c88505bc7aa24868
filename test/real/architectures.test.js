import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../src/foundation/programs.ts";
import { check } from "../support/gate.js";
import { image } from "../support/images.js";
import { launch, sh } from "../support/processes.js";
import { folder } from "../support/scratch.js";
import { withReal } from "../support/services.js";
import { whiteout } from "../support/tar.js";

const EMULATORS = { arm64: "qemu-aarch64-static", ppc64le: "qemu-ppc64le-static", s390x: "qemu-s390x-static" };

withReal(["FOREIGN", ...Object.values(EMULATORS)], "Debian for other architectures", () => {
  test.each(Object.entries(EMULATORS))(
    "%s: a program is blocked exactly when its own loader refuses it under QEMU",
    async (architecture, emulator) => {
      const archive = join(process.env.IMAGEGATE_TEST_FOREIGN, `${architecture}.tar`);
      const names = (await sh("tar", ["-tf", archive])).split("\n").map((name) => name.slice(1));
      const programs = names.filter((name) => /^\/bin\/./.test(name));
      const removed = names.find((name) => name.endsWith("/libpcre2-8.so.0"));

      const root = folder();
      await sh("tar", ["-xf", archive, "-C", root, "--exclude=./dev"]);
      copyFileSync(findProgram(emulator), join(root, "qemu"));
      rmSync(join(root, removed));
      const real = {};
      for (const path of programs) {
        const { stderr } = await launch("chroot", [root, "/qemu", "-E", "LD_BIND_NOW=1", path, "--version"]).done;
        real[`executable ${path}`] = stderr.includes("error while loading shared libraries") ? "failed" : "passed";
      }

      const layers = [readFileSync(archive), [whiteout(removed.slice(1))]];
      const built = image({ platform: `linux/${architecture}`, layers, compress: (bytes) => bytes });
      const { checks } = await check(built, { executables: programs });
      const predicted = checks.filter(({ name }) => name in real).map(({ name, status }) => [name, status]);
      expect(new Set(Object.values(real))).toEqual(new Set(["passed", "failed"]));
      expect(Object.fromEntries(predicted)).toEqual(real);
    },
    120_000,
  );
});
