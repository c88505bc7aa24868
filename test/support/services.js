import { createServer } from "node:net";
import { describe, test } from "vitest";
import { findProgram } from "../../src/foundation/programs.ts";
import { launch, sh, until } from "./processes.js";
import { folder, saved } from "./scratch.js";

export const ENGINES = {
  classic: process.env.IMAGEGATE_TEST_DOCKER_CLASSIC,
  containerd: process.env.IMAGEGATE_TEST_DOCKER_CONTAINERD,
};

export const BOTH_ENGINES = ["DOCKER_CLASSIC", "DOCKER_CONTAINERD"];

/**
 * A suite that needs real things: programs by name, and services by their IMAGEGATE_TEST_ variable.
 * Without them it is skipped aloud, or fails if IMAGEGATE_TEST_NO_SKIPS is set.
 */
export function withReal(needs, title, ...optionsAndBody) {
  const has = (need) => (need === need.toUpperCase() ? process.env[`IMAGEGATE_TEST_${need}`] : findProgram(need));
  const lacking = needs.filter((need) => !has(need)).join(", ");
  if (!lacking) describe(title, ...optionsAndBody);
  else if (process.env.IMAGEGATE_TEST_NO_SKIPS) {
    test(title, () => {
      throw new Error(`this suite needs ${lacking}`);
    });
  } else {
    process.stderr.write(`SKIPPED: ${title} (needs ${lacking})\n`);
    test.skip(title, () => {});
  }
}

export const docker = (host, args, options) => sh("docker", ["-H", host, ...args], options);

export async function listen(server) {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `127.0.0.1:${server.address().port}`;
}

/** Podman's Docker-compatible socket, on storage of its own. */
export async function startPodmanService(url) {
  const storage = `[storage]\ndriver = "vfs"\ngraphroot = "${folder()}"\nrunroot = "${folder()}"\n`;
  // Podman's defaults want systemd, and limits that a nested container may not raise.
  const engine = `runtime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\ntmp_dir = "${folder()}"\n`;
  const env = {
    ...process.env,
    CONTAINERS_STORAGE_CONF: saved("storage.conf", storage),
    CONTAINERS_CONF: saved("containers.conf", `[containers]\ndefault_ulimits = []\n[engine]\n${engine}`),
  };
  const { child, done } = launch("podman", ["system", "service", "--time=0", url], { env });
  await until(() => docker(url, ["version"]).catch(() => false), "Podman's socket");
  return () => {
    child.kill();
    return done;
  };
}

/** A real registry on loopback. `settings` go into its configuration. */
export async function startRegistry({ http, storage, ...settings } = {}) {
  const probe = createServer();
  const host = await listen(probe);
  await new Promise((resolve) => probe.close(resolve));
  const config = {
    version: 0.1,
    log: { level: "info" },
    storage: { filesystem: { rootdirectory: folder() }, ...storage },
    http: { addr: host, ...http },
    ...settings,
  };
  const { child, output, done } = launch("docker-registry", ["serve", saved("config.yml", JSON.stringify(config))]);
  await until(() => output.stderr.includes("listening on"), "the registry");
  return {
    host,
    /** Its access log. */
    requests: () => Array.from(output.stdout.matchAll(/"([A-Z]+ \S+) HTTP/g), ([, request]) => request),
    async tags(repository) {
      const answer = await (await fetch(`http://${host}/v2/${repository}/tags/list`)).json();
      return (answer.tags ?? []).sort();
    },
    stop() {
      child.kill();
      return done;
    },
  };
}
