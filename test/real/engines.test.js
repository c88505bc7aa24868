import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { action, brief, cli } from "../support/gate.js";
import { index, layoutFiles } from "../support/images.js";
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

      test("pushes with the user's login, and tells a refusal inside a 200 stream from success", async () => {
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

      test("notices a tag that another process moves just before the push", async () => {
        const tag = `${registry.host}/${store}/raced:v1`;
        const proxy = createServer(async (incoming, response) => {
          if (incoming.url.includes("/push")) await docker(DOCKER_HOST, ["tag", "operator:broken", tag]);
          const options = {
            socketPath: DOCKER_HOST.slice("unix://".length),
            path: incoming.url,
            method: incoming.method,
            headers: incoming.headers,
          };
          incoming.pipe(
            request(options, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))),
          );
        });
        const { report } = await cli("docker-daemon:operator:fixed", ["--push", "--tag", tag], {
          env: { DOCKER_HOST: `tcp://${await listen(proxy)}` },
        });
        proxy.close();
        expect(report).toMatchObject({
          exitCode: 3,
          digest: null,
          pushed: [tag],
          error: expect.stringContaining("was moved during the push"),
        });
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
