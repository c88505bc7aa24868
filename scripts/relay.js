// Builds src/containers/relay/relay.c for each kind of host. Debian 12's compilers always give the same bytes.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

process.chdir(join(import.meta.dirname, "../src/containers/relay"));

const COMPILERS = { amd64: "x86_64-linux-gnu-gcc-12", arm64: "aarch64-linux-gnu-gcc-12" };
const FLAGS = [
  "-std=gnu11 -Os -Wall -Wextra -Werror",
  "-static -nostdlib -ffreestanding -fno-pie -no-pie -fno-stack-protector -mgeneral-regs-only",
  "-s -fno-ident -fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,--build-id=none,-z,noseparate-code",
].flatMap((group) => group.split(" "));

const scratch = mkdtempSync(join(tmpdir(), "relay-"));
const built = Object.entries(COMPILERS).map(([architecture, compiler]) => {
  const path = join(scratch, architecture);
  execFileSync(compiler, [...FLAGS, "-o", path, "relay.c"], { stdio: "inherit" });
  return [architecture, readFileSync(path, "base64")];
});
rmSync(scratch, { recursive: true });
writeFileSync("built.json", `${JSON.stringify(Object.fromEntries(built), null, 2)}\n`);
