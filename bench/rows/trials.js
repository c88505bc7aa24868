// The trial start, install and upgrade.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../test/support/processes.js";
import { file } from "../../test/support/tar.js";
import { busyboxArchive } from "../images.js";
import { withLights } from "../lights.js";
import { FEW_ROUNDS, ratio, run, seconds } from "../timing.js";
import { check, load, NODE, save, service } from "../workspace.js";

/** As in docs/trial-start.md. */
const LEAST_WAIT = 5;
const CONFINED = ["--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges"];

/** Calls `use` with the command of the install's floor. What is prepared here does not count in its time. */
function withFloor({ image, manifests, sample }, use) {
  // In memory, since the trial's etcd is too.
  const keys = mkdtempSync("/dev/shm/imagegate-bench-");
  const sandbox = run("docker", "run", "--detach", ...CONFINED, "--entrypoint=sleep", image, "86400");
  try {
    run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", join(keys, "tls.key"));
    const subject = ["-subj", "/CN=floor", "-addext", "subjectAltName=IP:127.0.0.1"];
    run("openssl", "req", "-x509", ...subject, "-key", join(keys, "tls.key"), "-out", join(keys, "tls.crt"));
    const pid = run("docker", "inspect", "--format={{.State.Pid}}", sandbox);
    const settings = JSON.stringify({ programs: service("CONTROL_PLANE"), sandbox, keys, image, manifests, sample });
    return use(["nsenter", "--net", `--target=${pid}`, NODE, join(ROOT, "bench/install-floor.js"), settings]);
  } finally {
    run("docker", "rm", "--force", sandbox);
    rmSync(keys, { recursive: true, force: true });
  }
}

export const trials = {
  start() {
    const image = "images.example/web:v1";
    const Entrypoint = ["/bin/httpd", "-f", "-p", "8080", "-h", "/www"];
    load(busyboxArchive(image, [file("www/readyz", "ok")], { Entrypoint }));
    const containers = [{ name: "web", image, readinessProbe: { httpGet: { path: "/readyz", port: 8080 } } }];
    const pod = save("web.json", { apiVersion: "v1", kind: "Pod", metadata: { name: "web" }, spec: { containers } });
    const flags = ["--trial-start", "--workload", pod, "--workload-image", image, "--fail-on", "notice"];
    const probe = "/bin/wget -q -O /dev/null http://127.0.0.1:8080/readyz";
    const script = `id=$(docker run --detach ${CONFINED.join(" ")} ${image}) && until docker exec $id ${probe}; do :; done`;
    const times = seconds([check(`docker-daemon:${image}`, ...flags), ["timeout", "60", "sh", "-c", script]]);
    const name = `Trial start, ${(times[0] - LEAST_WAIT).toFixed(2)} s over its least wait of ${LEAST_WAIT} s`;
    ratio(name, "`docker run` until its probe passes", times);
    run("docker", "rm", "--force", ...run("docker", "ps", "--quiet", `--filter=ancestor=${image}`).split("\n"));
    run("docker", "rmi", image);
  },

  install: () =>
    withLights((lights) => {
      // Most of each run is waiting, so a round to warm up would change little.
      const [upgrade, install, floor] = withFloor(lights, (command) =>
        seconds([lights.upgrade, lights.install, command], { rounds: FEW_ROUNDS, warmUp: false }),
      );
      ratio("Trial install", "the floor", [install, floor]);
      ratio("Trial install and upgrade", "the install alone", [upgrade, install]);
    }),
};
