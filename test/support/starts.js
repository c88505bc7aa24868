// Images for the tests of the start-up model: stand-in tools that bear the marks of the real ones.
import { expect, test } from "vitest";
import { userland } from "./bases.js";
import { elf } from "./elf.js";
import { brief, check } from "./gate.js";
import { folder } from "./scratch.js";
import { program } from "./tar.js";

const TOOLS = {
  "GNU coreutils": "chown chroot cut head install ln ls mkdir mktemp mv rm sort tee touch tr uname wc",
  "util-linux": "flock ionice runuser setpriv setsid su",
  findutils: "find xargs",
  "GNU grep": "grep",
  "GNU sed": "sed",
  "--interleave": "numactl",
  "--pidfile": "start-stop-daemon",
  "Debian run-parts": "run-parts",
  "runsv supervise": "runsv runsvdir",
  "s6-svscan s6-supervise": "s6-svscan s6-supervise",
  "": "gzip helper",
};

const tools = Object.entries(TOOLS).flatMap(([text, names]) =>
  names.split(" ").map((name) => program(`usr/bin/${name}`, elf({ text }))),
);

export const ERROR = ["error not-found gone"];
export const WARNING = ["warning not-found gone"];
export const SILENT = [];
export const LOST = ["notice undecided /entry"];

/**
 * Checks an image whose entrypoint is this script. With `pod`, that container of a Deployment runs the image.
 * `earlier` is in the first layer, and `entries` in the second.
 */
export function follow(
  body,
  { sh = "dash", earlier = [], entries = [], inputs, pod, podSpec, others = [], ...config } = {},
) {
  const script = program("entry", `#!/bin/${sh === "bash" ? "bash" : "sh"}\n${body}\n`);
  const spec = { containers: [{ name: "main", image: "app", ...pod }], ...podSpec };
  const deployment = { kind: "Deployment", metadata: { name: "app" }, spec: { template: { spec } } };
  const manifests = [deployment, ...others].map((each) => JSON.stringify(each)).join("\n---\n");
  const workloads = pod && { workloads: folder({ "app.yaml": manifests }), "workload-images": "app" };
  return check(
    {
      layers: [
        [...userland(sh), ...tools, ...earlier],
        [...entries, script],
      ],
      Entrypoint: ["/entry"],
      ...config,
    },
    { ...workloads, ...inputs },
  );
}

/** Each row is a script, its findings, and what differs from `settings`. */
export const table = (rows, settings) =>
  test.each(rows)("%j", async (body, expected, more) =>
    expect(brief(await follow(body, { ...settings, ...more }))).toEqual(expected),
  );
