import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { nameOf } from "./support/gate.js";
import { launch, ROOT, sh } from "./support/processes.js";
import { goodImage } from "./support/samples.js";
import { folder, saved } from "./support/scratch.js";
import { withReal } from "./support/services.js";

function copyOf(...names) {
  const root = folder();
  for (const name of names) cpSync(join(ROOT, name), join(root, name), { recursive: true });
  return root;
}

async function installAndRun(specifier) {
  const home = folder({ "package.json": "{}" });
  await sh("npm", ["install", "--offline", "--no-audit", "--cache", folder(), specifier], { cwd: home });
  return sh(join(home, "node_modules/.bin/imagegate"), ["check", nameOf(goodImage())]);
}

test("dist/ runs alone, with every part that it loads on demand", async () => {
  const cli = join(copyOf("dist"), "dist/cli.js");
  const config = saved("rules.json", JSON.stringify({ version: 1, "smoke-tests": [{ name: "any" }] }));
  const workload = saved("pod.yaml", "containers: [{image: op}]");
  const { stderr } = await launch(process.execPath, [
    cli,
    "check",
    nameOf(goodImage()),
    "--config",
    config,
    "--workload",
    workload,
    "--workload-image",
    "op",
  ]).done;
  expect(stderr).toContain("no Docker engine answers");
  for (const name of ["dockerode", "tar-stream", "unbash", "zod"])
    expect(readFileSync(join(ROOT, "dist/licenses.txt"), "utf8")).toMatch(new RegExp(`^${name} \\d`, "m"));
});

test("installs from npm pack, with nothing to fetch or compile", async () => {
  const destination = folder();
  const name = await sh("npm", ["pack", "--silent", "--pack-destination", destination], { cwd: ROOT });
  expect(await installAndRun(join(destination, name))).toContain("Passed");
});

withReal(["git"], "from a git URL", () => {
  test("installs with nothing to fetch or compile", async () => {
    const cwd = copyOf("dist", "package.json", "package-lock.json", ".npmrc");
    const git = (...args) => sh("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd });
    await git("init");
    await git("add", "--force", ".");
    await git("commit", "--no-gpg-sign", "-m", "test");
    expect(await installAndRun(`git+file://${cwd}`)).toContain("Passed");
  });
});

test("the demo needs no install, and prints the failure that the README shows", async () => {
  const output = await sh(process.execPath, ["scripts/demo.js"], {
    cwd: copyOf("dist", "scripts", "test/support", "package.json"),
  });
  expect(output).toMatch(/Blocked.*Tags in the registry: v1\.0\n.*Passed.*Tags in the registry: v1\.0, v1\.1/s);
  const [, shown] = /```text\n(error .*?)\n```/s.exec(readFileSync(join(ROOT, "README.md"), "utf8"));
  expect(output).toContain(shown);
});
