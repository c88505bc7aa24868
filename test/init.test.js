import { expect, test } from "vitest";
import { parse } from "yaml";
import { build, copy, debian, release, tool } from "./support/builds.js";
import { brief, check, nameOf, startCli } from "./support/gate.js";
import { image, index } from "./support/images.js";
import { goodImage } from "./support/samples.js";
import { saved } from "./support/scratch.js";
import { file, symlink } from "./support/tar.js";

const files = (...paths) => paths.map((path) => file(path, "x"));

async function init(target) {
  const { code, stdout } = await startCli(["init", nameOf(target)]).done;
  expect(code).toBe(0);
  return { rules: parse(stdout), config: saved("rules.yaml", stdout) };
}

test("own data is listed by folder; the next release passes, and one that lost a folder fails", async () => {
  const rest = files("opt/op/watches.yaml", "opt/op/playbooks/a.yml", "templates/a", "templates/b", "etc/op.conf");
  const roles = files("opt/op/roles/a/tasks/main.yml", "opt/op/roles/b/tasks/main.yml");
  const { rules, config } = await init(release([...rest, ...roles, file("op-1.4.2.jar")]));
  expect(rules.executables).toEqual(["/app"]);
  expect(rules.files).toEqual([
    "/etc/op.conf",
    "/op-*.jar",
    "/opt/op/playbooks/*",
    "/opt/op/roles/*",
    "/opt/op/watches.yaml",
    "/templates/*",
  ]);
  expect(brief(await check(release([...rest, ...roles, file("op-1.5.0.jar")]), { config }))).toEqual([]);
  expect(brief(await check(release([...rest, file("op-1.5.0.jar")]), { config }))).toEqual([
    "error not-found /opt/op/roles/*",
  ]);
});

test("a program named [ is listed by its name", async () => {
  const built = release([tool("usr/local/bin/["), tool("usr/local/bin/[[")]);
  const { rules, config } = await init(built);
  expect(rules.executables).toEqual(["/app", "/usr/local/bin/[", "/usr/local/bin/[["]);
  expect(brief(await check(built, { config }))).toEqual([]);
});

const LABEL = "operators.operatorframework.io.bundle";
test.each([
  [
    "a bundle",
    image({
      layers: [
        [
          file("manifests/op.clusterserviceversion.yaml", "kind: ClusterServiceVersion\n"),
          file("metadata/annotations.yaml", "annotations: {}\n"),
        ],
      ],
      Labels: {
        [`${LABEL}.mediatype.v1`]: "registry+v1",
        [`${LABEL}.manifests.v1`]: "manifests/",
        [`${LABEL}.metadata.v1`]: "metadata/",
      },
    }),
  ],
  ["nothing of its own, and no command", build([...debian(), ["WORKDIR /tmp", []]], { Entrypoint: [] })],
  ["a bundle without its folders", image({ layers: [[]], Labels: { [`${LABEL}.manifests.v1`]: "manifests/" } })],
  ["an empty image", image({ layers: [[]] })],
  [
    "odd names",
    release([...files("a, b", "c/[d]/{e,f}", " g ", "h\\i", "'j'", "k /l", "m\nn", "**"), tool("o, p"), tool("q*")]),
  ],
  [
    "what its user cannot read",
    release([file("a/b", "", { mode: 0o600 }), symlink("c/d", "/gone"), file("e", "", { mode: 0 })], { User: "7" }),
  ],
  ["an entrypoint that comes from a volume", build([...debian(), copy(file("a"))], { User: "nobody-here" })],
  ["platforms that differ", index(release(files("a/b")), goodImage("arm64"))],
])("its output passes on %s", async (_, target) => {
  const { config } = await init(target);
  expect(await check(target, { config })).toMatchObject({ exitCode: 0, error: null });
});
