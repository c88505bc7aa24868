// Replays the release that went out without its notify.sh. Needs Node alone: images and registry are made right here.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { userland } from "../test/support/bases.js";
import { elf } from "../test/support/elf.js";
import { image, writeLayout } from "../test/support/images.js";
import { startMemoryRegistry } from "../test/support/memory-registry.js";
import { program } from "../test/support/tar.js";

const NOTIFY = "/usr/local/bin/notify.sh";

const operator = (scriptAt) =>
  image({
    layers: [
      { step: "ADD rootfs.tar /", entries: userland() },
      { step: "COPY manager /", entries: [program("manager", elf())] },
      {
        step: `COPY notify.sh ${scriptAt}`,
        entries: [program(scriptAt.slice(1), "#!/bin/sh\nexec cat /etc/hostname\n")],
      },
    ],
    Entrypoint: ["/manager"],
    User: "65532",
  });

const work = mkdtempSync(join(tmpdir(), "imagegate-demo-"));
const registry = await startMemoryRegistry();

async function release(story, name, built, tag) {
  writeLayout(join(work, name), built);
  const args = ["check", `./${name}`, "--executable", NOTIFY, "--push", "--tag", `${registry.host}/operator:${tag}`];
  console.log(`\n# ${story}\n$ imagegate ${args.join(" ")}\n`);
  const child = spawn(process.execPath, [join(import.meta.dirname, "../dist/cli.js"), ...args], {
    cwd: work,
    stdio: "inherit",
  });
  const [code] = await once(child, "close");
  console.log(`Exit status ${code}. Tags in the registry: ${registry.tags("operator").join(", ")}`);
  return code;
}

try {
  const codes = [
    await release("The last good release.", "good", operator(NOTIFY), "v1.0"),
    await release(
      "A new Dockerfile no longer puts notify.sh where the pods call it.",
      "broken",
      operator("/workspace/notify.sh"),
      "v1.1",
    ),
    await release("The Dockerfile is fixed.", "fixed", operator(NOTIFY), "v1.1"),
  ];
  process.exitCode = codes.join() === "0,1,0" ? 0 : 1;
} finally {
  registry.stop();
  rmSync(work, { recursive: true, force: true });
}
