import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/foundation/programs.ts";
import { startEngineOnlyFront } from "../support/engine-only-front.js";
import { brief, cli, nameOf } from "../support/gate.js";
import { dockerArchive, index } from "../support/images.js";
import { launch, sh } from "../support/processes.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { docker, ENGINES, startRegistry, withReal } from "../support/services.js";

withReal(["podman", "buildah", "docker-registry", "crane", "htpasswd", "DOCKER_CLASSIC"], "Podman and buildah", () => {
  let registry;
  let locked;
  let env;
  let store;
  const podman = (...args) => sh("podman", args, { env: { ...process.env, ...env } });
  const load = (built, name) => podman("load", "-i", saved("image.tar", dockerArchive(built, [`localhost/${name}`])));

  beforeAll(async () => {
    const path = saved("htpasswd", await sh("htpasswd", ["-Bbn", "robot", "secret"]));
    [registry, locked] = await Promise.all([
      startRegistry(),
      startRegistry({ auth: { htpasswd: { realm: "test", path } } }),
    ]);
    store = { root: folder(), runroot: folder() };
    const settings = `[storage]\ndriver = "vfs"\ngraphroot = "${store.root}"\nrunroot = "${store.runroot}"\n`;
    env = { CONTAINERS_STORAGE_CONF: saved("storage.conf", settings), DOCKER_HOST: ENGINES.classic };
    await load(goodImage(), "pod-good:v1");
    await load(brokenImage(), "pod-broken:v1");
  });
  afterAll(() => Promise.all([registry.stop(), locked.stop()]));

  test.each(["podman", "buildah"])("checks and pushes through %s", async (tool) => {
    const PATH = folder();
    symlinkSync(findProgram(tool), join(PATH, tool));
    for (const helper of ["runc", "conmon"]) symlinkSync(findProgram(helper), join(PATH, helper));
    const tag = `${registry.host}/${tool}:v1`;
    const push = (name) => cli(name, ["--push", "--tag", tag], { env: { ...env, PATH } });
    expect(brief((await push("pod-broken:v1")).report)).toEqual(["error not-found /gone"]);
    expect(await registry.tags(tool)).toEqual([]);
    expect((await push("pod-good:v1")).report).toMatchObject({
      error: null,
      digest: await sh("crane", ["digest", tag]),
    });
    expect((await push("containers-storage:nothing:v1")).report.error).toContain(`${tool} has no such image`);

    const front = await startEngineOnlyFront(registry.host);
    const leaveTo = (name) =>
      cli("pod-good:v1", ["--push", "--tag", `${front}/${tool}:${name}`], { env: { ...env, PATH } });
    const { report, stderr } = await leaveTo("v2");
    expect([report.error, stderr]).toEqual([null, expect.stringContaining("left to the engine")]);
    await cli(index(goodImage(), goodImage("arm64")), ["--push", "--tag", `${registry.host}/${tool}:both`]);
    expect(brief((await leaveTo("both")).report)).toEqual(["error missing-platform linux/arm64 linux/arm64"]);
  });

  test("sends an image itself, with its annotations", async () => {
    const context = folder({ Containerfile: "FROM localhost/pod-good:v1\nLABEL a=b\n" });
    await podman("build", "--network=none", "--pull=never", "--annotation=note=kept", "-t", "pod-noted:v1", context);
    const tag = `${registry.host}/noted:v1`;
    const { stderr } = await cli("containers-storage:pod-noted:v1", ["--push", "--tag", tag], { env });
    expect(stderr).toContain("blobs uploaded");
    expect(JSON.parse(await sh("crane", ["manifest", tag])).annotations.note).toBe("kept");
  });

  test("pushes with what podman login left", async () => {
    const logins = { ...env, REGISTRY_AUTH_FILE: join(folder(), "auth.json"), DOCKER_CONFIG: folder() };
    const push = () => cli("pod-good:v1", ["--push", "--tag", `${locked.host}/app:v1`], { env: logins });
    expect((await push()).report).toMatchObject({ exitCode: 3, pushed: [] });
    await podman(
      "login",
      "--authfile",
      logins.REGISTRY_AUTH_FILE,
      "--tls-verify=false",
      "-u",
      "robot",
      "-p",
      "secret",
      locked.host,
    );
    expect((await push()).report).toMatchObject({ exitCode: 0, error: null });
  });

  test("pushes through Podman's Docker-compatible socket", async () => {
    const [socket, tag] = [join(folder(), "podman.sock"), `${registry.host}/socket:v1`];
    const CONTAINERS_REGISTRIES_CONF = saved(
      "registries.conf",
      `[[registry]]\nlocation = "${registry.host}"\ninsecure = true\n`,
    );
    const service = launch("podman", ["system", "service", "--time=0", `unix://${socket}`], {
      env: { ...process.env, ...env, CONTAINERS_REGISTRIES_CONF },
    });
    onTestFinished(() => service.child.kill() && service.done);
    await expect.poll(() => existsSync(socket), { timeout: 20_000 }).toBe(true);
    const { report } = await cli("docker-daemon:localhost/pod-good:v1", ["--push", "--tag", tag], {
      env: { DOCKER_HOST: `unix://${socket}` },
    });
    expect(report.error).toBeNull();
    expect(report.digest).toBe(await sh("crane", ["digest", tag]));
  });

  test("takes a store in skopeo's notation", async () => {
    const { code } = await cli(`containers-storage:[vfs@${store.root}+${store.runroot}]pod-good:v1`);
    expect(code).toBe(0);
  });

  test("sees the HEALTHCHECK of an image in Docker's format", async () => {
    await load(goodImage("amd64", { Healthcheck: { Test: ["CMD", "/probe"] } }), "pod-probe:v1");
    expect(brief((await cli("containers-storage:pod-probe:v1", [], { env })).report)).toEqual([
      "error not-found /probe",
    ]);
  });

  test("checks a manifest list whole, and pushes it whole", async () => {
    const add = async (list, built) => podman("manifest", "add", list, `oci:${nameOf(built)}`);
    for (const list of ["pod-list:good", "pod-list:bad"]) {
      await podman("manifest", "create", list);
      await add(list, goodImage());
    }
    await add("pod-list:good", goodImage("s390x"));
    await add("pod-list:bad", brokenImage("s390x"));
    const flags = ["--push", "--tag", `${registry.host}/list:v1`];
    expect((await cli("pod-list:bad", flags, { env })).report.findings).toMatchObject([
      { platform: "linux/s390x", rule: "not-found" },
    ]);
    expect((await cli("pod-list:good", flags, { env })).report).toMatchObject({
      error: null,
      platforms: ["linux/amd64", "linux/s390x"],
    });
    expect(await sh("crane", ["validate", "--remote", `${registry.host}/list:v1`])).toContain("PASS");
    expect(JSON.parse(await sh("crane", ["manifest", `${registry.host}/list:v1`])).manifests).toHaveLength(2);
  });

  test("keeps the HEALTHCHECK of a manifest list", async () => {
    const tag = `${registry.host}/probed:v1`;
    const push = async (probe) => {
      await load(goodImage("amd64", { Healthcheck: { Test: ["CMD", `/${probe}`] } }), `pod-part:${probe}`);
      await podman("manifest", "create", `pod-probed:${probe}`);
      await podman("manifest", "add", `pod-probed:${probe}`, `containers-storage:localhost/pod-part:${probe}`);
      return brief((await cli(`containers-storage:pod-probed:${probe}`, ["--push", "--tag", tag], { env })).report);
    };
    expect([await push("probe"), await push("app")]).toEqual([["error not-found /probe"], []]);
    expect(JSON.parse(await sh("crane", ["config", tag])).config.Healthcheck.Test).toEqual(["CMD", "/app"]);
    expect(await sh("crane", ["validate", "--remote", tag])).toContain("PASS");
  });

  test("refuses a name that means different images in Docker and Podman", async () => {
    const same = goodImage();
    await load(same, "twin:v1");
    await docker(ENGINES.classic, ["load"], { input: dockerArchive(same, ["twin:v1"]) });
    expect((await cli("twin:v1", [], { env })).code).toBe(0);
    await docker(ENGINES.classic, ["load"], { input: dockerArchive(goodImage(), ["twin:v1"]) });
    expect((await cli("twin:v1", [], { env })).report.error).toContain("different images");
  });
});
