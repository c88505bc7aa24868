import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startEngineOnlyFront } from "../support/engine-only-front.js";
import { action, brief, cli } from "../support/gate.js";
import { dockerArchive, image, index, layoutFiles } from "../support/images.js";
import { dockerConfig, loggedIn, pathWithHelper } from "../support/logins.js";
import { sh } from "../support/processes.js";
import { goodImage, goodIndex } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { BOTH_ENGINES, docker, ENGINES, listen, startRegistry, withReal } from "../support/services.js";
import { tar } from "../support/tar.js";

const dockerfile = (last) => `FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]
COPY manager /manager
${last}
USER 65532:65532
ENTRYPOINT ["/manager"]
`;

const VARIANTS = {
  broken: "",
  fixed: "COPY notify.sh /usr/local/bin/",
  deleted: "COPY notify.sh /usr/local/bin/\nRUN rm -rf /usr/local/*",
};

withReal(
  [...BOTH_ENGINES, "NODE24", "docker-registry", "busybox", "crane", "htpasswd"],
  "the incident on real engines",
  () => {
    let registry;
    let locked;
    beforeAll(async () => {
      const path = saved("htpasswd", await sh("htpasswd", ["-Bbn", "team+robot", "pass:word"]));
      [registry, locked] = await Promise.all([
        startRegistry(),
        startRegistry({ auth: { htpasswd: { realm: "test", path } } }),
      ]);
    });
    afterAll(() => Promise.all([registry.stop(), locked.stop()]));

    describe.each(Object.entries(ENGINES))("%s store", (store, DOCKER_HOST) => {
      const env = { DOCKER_HOST };
      const executables = "/usr/local/bin/notify.sh";
      beforeAll(async () => {
        for (const [name, last] of Object.entries(VARIANTS)) {
          const context = folder({
            Dockerfile: dockerfile(last),
            manager: "#!/bin/sh\nsleep 60\n",
            "notify.sh": "#!/bin/sh\necho changed\n",
          });
          writeFileSync(join(context, "busybox"), readFileSync("/bin/busybox"), { mode: 0o755 });
          await docker(DOCKER_HOST, ["build", "--network", "none", "-t", `operator:${name}`, context], {
            env: { ...process.env, DOCKER_BUILDKIT: "0" },
          });
        }
      });

      test("the broken image leaves no tag, and the fixed one has every tag at the output's digest", async () => {
        const repository = `${registry.host}/${store}/operator`;
        const inputs = { executables, push: true, tags: `${repository}:v1\n${repository}:latest` };

        const broken = await action({ image: "operator:broken", ...inputs }, env);
        expect(broken.code).toBe(1);
        expect(broken.outputs).toMatchObject({ result: "failed", digest: "", "registry-paths": "[]" });
        expect(broken.stdout).toContain(`::error title=imagegate%3A not-found::${executables} does not exist`);
        expect(registry.requests().filter((line) => line.includes(`/${store}/operator`))).toEqual([]);
        expect(await registry.tags(`${store}/operator`)).toEqual([]);

        const fixed = await action({ image: "operator:fixed", ...inputs }, env);
        expect(fixed.code, fixed.stdout).toBe(0);
        expect(JSON.parse(fixed.outputs["registry-paths"])).toEqual([`${repository}:v1`, `${repository}:latest`]);
        expect(await registry.tags(`${store}/operator`)).toEqual(["latest", "v1"]);
        for (const tag of ["v1", "latest"])
          expect(await sh("crane", ["digest", `${repository}:${tag}`])).toBe(fixed.outputs.digest);
      });

      test("names the Dockerfile step that deleted a file", async () => {
        const { stdout } = await cli("docker-daemon:operator:deleted", ["--executable", executables], { env });
        expect(stdout).toContain("added in layer 4, deleted in layer 5 (RUN rm -rf /usr/local/*)");
      });

      test("reads what docker save writes, also gzipped, and pushes it so that it can be pulled and run", async () => {
        const archive = join(folder(), "saved.tar");
        await docker(DOCKER_HOST, ["save", "-o", archive, "operator:fixed", "operator:broken"]);
        const zipped = saved("saved.tgz", gzipSync(readFileSync(archive)));
        expect((await cli(archive)).report.error).toContain("several images");
        expect((await cli(`docker-archive:${zipped}:operator:broken`, ["--executable", executables])).code).toBe(1);

        const tag = `${registry.host}/${store}/saved:v1`;
        const { report } = await cli(`docker-archive:${archive}:operator:fixed`, [
          "--executable",
          executables,
          "--push",
          "--tag",
          tag,
        ]);
        expect(brief(report)).toEqual([]);
        const { layers } = JSON.parse(await sh("crane", ["manifest", tag]));
        expect(layers.every(({ mediaType }) => mediaType.endsWith("gzip"))).toBe(true);
        expect(
          await docker(DOCKER_HOST, ["run", "--rm", "--network", "none", "--entrypoint", executables, tag]),
        ).toContain("changed");
      });

      test("pushes with the user's login, and fails with a wrong one", async () => {
        const flags = ["--push", "--tag", `${locked.host}/${store}/operator:v1`];
        const push = (more) => cli("docker-daemon:operator:fixed", flags, { env: { ...env, ...more } });
        const refused = await push(loggedIn(locked.host, "team+robot", "wrong"));
        expect(refused.report).toMatchObject({ exitCode: 3, result: "error", pushed: [], digest: null });

        const PATH = pathWithHelper(locked.host, "team+robot", "pass:word");
        for (const more of [
          loggedIn(locked.host, "team+robot", "pass:word"),
          { PATH, DOCKER_CONFIG: dockerConfig({ credsStore: "test" }) },
          { PATH, DOCKER_CONFIG: dockerConfig({ credsStore: "absent", credHelpers: { [locked.host]: "test" } }) },
        ]) {
          expect((await push(more)).report).toMatchObject({ exitCode: 0, error: null });
        }
      });

      test("finds the engine through a context", async () => {
        const meta = `contexts/meta/${createHash("sha256").update("mine").digest("hex")}/meta.json`;
        const DOCKER_CONFIG = folder({
          "config.json": '{"currentContext":"mine"}',
          [meta]: JSON.stringify({ Endpoints: { docker: { Host: DOCKER_HOST } } }),
        });
        expect((await cli("docker-daemon:operator:fixed", [], { env: { DOCKER_HOST: "", DOCKER_CONFIG } })).code).toBe(
          0,
        );
      });

      test("a bare name never falls back on a registry", async () => {
        const name = `${registry.host}/${store}/elsewhere:v1`;
        await cli(goodIndex(), ["--push", "--tag", name]);
        const { code, report } = await cli(name, [], { env });
        expect([code, report.error]).toEqual([2, expect.stringContaining("load: true")]);
      });

      /** Pushes the fixed image, while another job takes the local tag just before the engine's first push. */
      async function pushInRace(tag) {
        const calls = [];
        const proxy = createServer(async (incoming, response) => {
          const { url: path, method, headers } = incoming;
          const kind = /\/(push|get)\b/.exec(path)?.[1];
          if (kind === "push" && !calls.includes(kind)) await docker(DOCKER_HOST, ["tag", "operator:broken", tag]);
          if (kind) calls.push(kind);
          const onward = request({ socketPath: DOCKER_HOST.slice("unix://".length), path, method, headers }, (answer) =>
            answer.on("error", () => {}).pipe(response.writeHead(answer.statusCode, answer.headers)),
          );
          response.on("close", () => onward.destroy());
          incoming.pipe(onward.on("error", () => {}));
        });
        const result = await cli("docker-daemon:operator:fixed", ["--push", "--tag", tag], {
          env: { DOCKER_HOST: `tcp://${await listen(proxy)}` },
        });
        proxy.close();
        return { ...result, calls };
      }
      const hasFix = async (name) => (await cli(`docker://${name}`, ["--executable", executables])).code === 0;

      test("exports once, and does not push by a local tag that another job can move", async () => {
        const tag = `${registry.host}/${store}/raced:v1`;
        const { code, calls } = await pushInRace(tag);
        expect([code, calls, await hasFix(tag)]).toEqual([0, ["get"], true]);
      });

      test("where only the engine reaches the registry, the tag ends with the checked image and loses no platform", async () => {
        const front = await startEngineOnlyFront(registry.host);
        const name = `${store}/engine-only`;
        const { report, stderr, calls } = await pushInRace(`${front}/${name}:v1`);
        expect(stderr).toContain("left to the engine");
        expect([calls, report.pushed.length]).toEqual([["get", "push", "push"], 1]);
        expect(await hasFix(`${registry.host}/${name}:v1`)).toBe(true);

        await cli(index(goodImage(), goodImage("arm64")), ["--push", "--tag", `${registry.host}/${name}:both`]);
        const lost = await cli("docker-daemon:operator:fixed", ["--push", "--tag", `${front}/${name}:both`], { env });
        expect(brief(lost.report)).toEqual(["error missing-platform linux/arm64 linux/arm64"]);
      });

      // The containerd store would push the plain layers of these images as they are.
      if (store === "classic")
        test("sends only the new layer, if the engine has pushed the others to that registry", async () => {
          const [old, tag] = [`${registry.host}/${store}/base:v1`, `${registry.host}/${store}/on-base:v1`];
          const [base, top] = [goodImage().tars[0], goodImage().tars[0]];
          const load = (name, ...layers) =>
            docker(DOCKER_HOST, ["load"], { input: dockerArchive(image({ layers, Entrypoint: ["/app"] }), [name]) });
          await load(old, base);
          await docker(DOCKER_HOST, ["push", old]);
          await load("on-base:v1", base, top);
          const { stderr } = await cli("docker-daemon:on-base:v1", ["--push", "--tag", tag], { env });
          const layersOf = async (name) =>
            JSON.parse(await sh("crane", ["manifest", name])).layers.map(({ digest }) => digest);
          expect((await layersOf(tag)).slice(0, -1), stderr).toEqual(await layersOf(old));
          expect(await sh("crane", ["validate", "--remote", tag])).toContain("PASS");
        });
    });

    test("the containerd store: of a partly pulled index, checks what is there and pushes nothing", async () => {
      const name = `${registry.host}/partly:v1`;
      await cli(index(goodImage(), goodImage("arm64")), ["--push", "--tag", name]);
      await docker(ENGINES.containerd, ["pull", name]);
      const env = { DOCKER_HOST: ENGINES.containerd };
      const { report } = await cli(`docker-daemon:${name}`, [], { env });
      expect(report).toMatchObject({ exitCode: 0, platforms: ["linux/amd64"] });
      expect((await cli(`docker-daemon:${name}`, ["--push", "--tag", `${registry.host}/whole:v1`], { env })).code).toBe(
        2,
      );
      expect(await registry.tags("whole")).toEqual([]);
    });

    test("the containerd store: checks and pushes every platform of a loaded index", async () => {
      const root = goodIndex();
      const env = { DOCKER_HOST: ENGINES.containerd };
      await docker(ENGINES.containerd, ["load"], { input: tar(layoutFiles({ "docker.io/library/multi:v1": root })) });
      const { report } = await cli("docker-daemon:multi:v1", ["--push", "--tag", `${registry.host}/multi:v1`], { env });
      expect(report).toMatchObject({
        error: null,
        platforms: ["linux/amd64", "linux/arm64"],
        digest: root.descriptor.digest,
      });
    });
  },
);
