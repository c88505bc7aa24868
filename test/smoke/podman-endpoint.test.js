import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { dockerEndpoint } from "../../src/engine/endpoint.ts";
import { check } from "../support/gate.js";
import { folder } from "../support/scratch.js";
import { startPodmanService, withReal } from "../support/services.js";
import { program } from "../support/tar.js";

// The machine may have a Docker of its own at the default address, which a test must not use.
vi.mock("../../src/engine/endpoint.ts", async (original) => ({ ...(await original()), dockerEndpoint: vi.fn() }));

withReal(["podman", "busybox"], "with no Docker", () => {
  const runtime = folder({ "podman/.keep": "" });
  const podman = `unix://${join(runtime, "podman/podman.sock")}`;
  beforeAll(() => startPodmanService(podman));

  function run(isDefault) {
    dockerEndpoint.mockReturnValue({ url: `unix://${join(runtime, "docker.sock")}`, isDefault });
    const layers = [[program("busybox", readFileSync("/bin/busybox"))]];
    return check({ layers, Cmd: ["/busybox", "true"] }, { "trial-start": true });
  }

  test.each([
    ["XDG_RUNTIME_DIR", runtime],
    ["CONTAINER_HOST", podman],
  ])("Podman's socket is found through %s", async (name, value) => {
    vi.stubEnv(name, value);
    const { error, checks } = await run(true);
    expect([error, checks.at(-1)]).toMatchObject([null, { name: "trial start of CMD", verified: true }]);
  });

  test("Podman does not stand in for an engine that the user has named", async () => {
    vi.stubEnv("CONTAINER_HOST", podman);
    expect((await run(false)).error).toContain("no Docker engine answers");
  });
});
