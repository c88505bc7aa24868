// Two releases of the Go test operator, in Docker's classic store as after a build.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "../test/support/tar.js";
import { busyboxArchive } from "./images.js";
import { run } from "./timing.js";
import { check, load, save, scratch, service } from "./workspace.js";

const REPOSITORY = "images.example/lights";
const SAMPLE = {
  apiVersion: "lights.example/v1",
  kind: "Beacon",
  metadata: { name: "harbour", namespace: "lights" },
  spec: { address: "192.0.2.1" },
};

function release(tag) {
  const image = `${REPOSITORY}:${tag}`;
  const files = [
    program("manager", readFileSync(join(service("OPERATORS"), "manager"))),
    program("usr/local/bin/notify.sh", `#!/bin/sh\necho ${tag}\nexec sleep 600\n`),
  ];
  load(busyboxArchive(image, files, { Entrypoint: ["/manager"], Env: ["PATH=/bin"] }));
  const manifests = scratch(`lights-${tag}.yaml`);
  writeFileSync(manifests, readFileSync(join(import.meta.dirname, "lights.yaml"), "utf8").replaceAll("TAG", tag));
  return { image, manifests };
}

/** Calls `use` with the new release, and imagegate's commands to install it and to upgrade to it. */
export async function withLights(use) {
  const [last, next] = ["v1", "v2"].map(release);
  const sample = save("beacon.json", SAMPLE);
  const install = [
    ...check(`docker-daemon:${next.image}`, "--workload", next.manifests, "--workload-image", REPOSITORY),
    ...["--trial-install", "--control-plane", service("CONTROL_PLANE"), "--sample", sample],
    // A trial that is not verified may have been cut short.
    ...["--fail-on", "notice"],
  ];
  const upgrade = [
    ...[...install, "--baseline", `docker-daemon:${last.image}`],
    ...["--baseline-workload", last.manifests, "--baseline-sample", sample],
  ];
  try {
    await use({ ...next, sample, install, upgrade });
  } finally {
    run("docker", "rmi", last.image, next.image);
  }
}
