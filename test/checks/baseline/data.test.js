import { describe, expect, test } from "vitest";
import { build, compare, copy, debian, release, removed, run, since, tool } from "../../support/builds.js";
import { saved } from "../../support/scratch.js";
import { directory, file, program } from "../../support/tar.js";

const files = (...paths) => paths.map((path) => file(path, "x"));
const [PLAN, OTHER] = files("srv/conf/plan.yaml", "srv/conf/other.yaml");
const lose = (lost, kept, config, inputs) =>
  compare(release([...lost, ...kept], config), release(kept, config), inputs);
const script = (text) => program("run.sh", `#!/bin/sh\n${text}\n`);
/** As Go stores its strings. */
const pool = (text) => `${"reflect.Value.SetIntapplication/json".repeat(10)}${text}${"invalid argument".repeat(20)}`;
const pod = (container) =>
  saved(
    "pod.json",
    JSON.stringify({
      kind: "Pod",
      metadata: { name: "p" },
      spec: {
        containers: [{ name: "c", image: "registry.example/op", ...container }],
        volumes: [{ name: "v", configMap: { name: "elsewhere" } }],
      },
    }),
  );

describe("a lost file that is still named is an error", () => {
  test.each([
    ["CMD", [], { Cmd: ["--plan=/srv/conf/plan.yaml"] }],
    ["CMD", [], { Cmd: ["-f", "./conf/plan.yaml"], WorkingDir: "/srv" }],
    ["CMD", [], { Cmd: ["-cp", "/a.jar:/srv/conf/p*"] }],
    ["ENTRYPOINT", [], { Entrypoint: ["/bin/sh", "-c", 'exec /app "$D/plan.yaml"'], Env: ["D=/srv/conf"] }],
    ["the variable PLAN", [], { Env: ["PLAN=file:/srv/conf/plan.yaml"] }],
    ["the program /x", [tool("x", "\0/srv/conf/plan.yaml\0")]],
    ["the program /x", [tool("x", pool("/srv/conf/plan.yaml"))]],
    ["the program /x", [tool("x", pool("./conf/plan.yaml"))], { WorkingDir: "/srv" }],
    ["/run.sh:2", [script("exec /app $" + "{PLAN:-/srv/conf/plan.yaml}")]],
    ["/main.py:1", [file("main.py", 'open("/srv/conf/plan.yaml")')]],
  ])("by %s (%#)", async (by, kept, config) => {
    const { findings } = await since(release([PLAN, OTHER, ...kept], config), release([OTHER, ...kept], config));
    expect(findings).toMatchObject([
      { severity: "error", message: `/srv/conf/plan.yaml is gone, but ${by} still names it` },
    ]);
  });

  test("by a workload, at its line", async () => {
    const workloads = pod({ env: [{ name: "PLAN", value: "/srv/conf/plan.yaml" }] });
    const { findings } = await since(release([PLAN]), release([]), {
      workloads,
      "workload-images": "registry.example/op",
    });
    expect(findings).toMatchObject([
      { severity: "error", message: expect.stringContaining("Pod p"), source: { line: 1 } },
    ]);
  });

  test("wherever the path lies in a large program", async () => {
    const size = tool("x", "/srv/conf/plan.yaml").content.indexOf("/srv");
    for (const shift of [0, 2, 10]) {
      const large = tool("x", `${"\0".repeat(8 * 2 ** 20 - size - shift)}/srv/conf/plan.yaml\0`);
      expect(await lose([PLAN], [large])).toEqual(removed("error", "/srv/conf/plan.yaml"));
    }
  }, 60_000);

  test("even if a newer version is there", async () => {
    const config = { Cmd: ["/lib-1.0.jar"] };
    expect(await compare(release(files("lib-1.0.jar"), config), release(files("lib-1.1.jar"), config))).toEqual(
      removed("error", "/lib-1.0.jar"),
    );
  });

  test("a folder stands for its files", async () => {
    const lost = files("templates/a.tmpl", "templates/b.tmpl");
    for (const text of [
      "\0/templates\0/templates/a.tmpl\0",
      "\0/templates/%s.tmpl\0",
      `${"word ".repeat(80)}complex128/templatesdebug call`,
    ])
      expect(await lose(lost, [tool("x", text)])).toEqual(removed("error", "/templates"));
    expect(await lose(files("libs/a.jar", "libs/b.jar"), [], { Cmd: ["-cp", "/libs/*"] })).toEqual(
      removed("error", "/libs"),
    );
  });
});

test("a file that every workload now mounts is no error", async () => {
  const workloads = pod({ args: ["/srv/conf/plan.yaml"], volumeMounts: [{ name: "v", mountPath: "/srv/conf" }] });
  const inputs = { workloads, "workload-images": "registry.example/op" };
  expect(await lose([PLAN], [], { Env: ["PLAN=/srv/conf/plan.yaml"] }, inputs)).toEqual(
    removed("warning", "/srv/conf"),
  );
});

test.each([
  ["a longer name", [tool("x", "\0/srv/conf/plan.yaml.bak\0")]],
  ["a longer path", [tool("x", "\0/usr/srv/conf/plan.yaml\0")]],
  ["an embedded file", [tool("x", "\0srv/conf/plan.yaml\0")]],
  ["a comment", [script("# was /srv/conf/plan.yaml")]],
  ["half of a path", [script('echo "$(dirname a)"/srv/conf/plan.yaml "$ROOT/srv/conf/plan.yaml"')]],
  ["an address", [script("echo https://example.com/srv/conf/plan.yaml")]],
])("%s names nothing", async (_, kept) => {
  expect(await lose([PLAN], [OTHER, ...kept])).toEqual(removed("notice", "/srv/conf/plan.yaml"));
});

test.each([
  ["a Go package", "templates/a", "\0k8s.io/kubectl/pkg/util/templates.New\0"],
  ["a Go package with a short name", "kustomize/a", "\0\x1csigs.k8s.io/kustomize/api/kv\0"],
  ["a help text", "static/a", pool(" proxy --www-prefix=/static/ ")],
  ["a part of an address", "manifests/a", pool(" /manifests/%s")],
  ["another path in a shared folder", "srv/a", "\0/srv/other\0"],
  ["a word", "data/a", pool("/database")],
  ["where the sources were", "workspace/main.go", "\0/workspace/main.go\0/workspace/api/types.go\0"],
])("in a program, %s names no folder", async (_, path, text) => {
  expect(await lose(files(path), [tool("x", text)])).toEqual(removed("warning", `/${path.split("/")[0]}`));
});

test("where a path may be optional, or only configuration names it, it is a warning", async () => {
  const guarded = script("if [ -f /srv/conf/plan.yaml ]; then\n  cat /srv/conf/plan.yaml\nfi");
  expect(await lose([PLAN], [OTHER, guarded])).toEqual(removed("warning", "/srv/conf/plan.yaml"));
  const config = { Cmd: ["--watches-file=./watches.yaml"], WorkingDir: "/srv" };
  expect(await lose([PLAN], [OTHER, file("srv/watches.yaml", "- playbook: conf/plan.yaml")], config)).toEqual(
    removed("warning", "/srv/conf/plan.yaml"),
  );
});

test("a folder that is wholly gone is one warning, and other files are one notice", async () => {
  const roles = files("opt/roles/a/tasks/main.yml", "opt/roles/b/tasks/main.yml");
  expect(await lose(roles, [])).toEqual(removed("warning", "/opt/roles"));
  expect(await lose(roles, [directory("opt/roles")])).toEqual(removed("warning", "/opt/roles"));
  expect(await lose(files("r/r1/a"), files("r/r2/a"))).toEqual(removed("warning", "/r/r1"));
  expect(await lose(files("w/node_modules/a/a.js", "w/node_modules/b/b.js"), files("w/a.js"))).toEqual(
    removed("warning", "/w/node_modules"),
  );
  expect(await lose(files("w/node_modules/a/a.js"), files("w/node_modules/b/b.js"))).toEqual([]);
  expect(await lose(files("srv/conf/a", "srv/conf/b"), [OTHER])).toEqual(removed("notice", "/srv/conf"));
  for (const inputs of [{ absent: "/opt/roles" }, { provided: "/opt/roles" }])
    expect(await lose(roles, [], {}, inputs)).toEqual([]);
});

test.each([
  ["ui/main.3f9a1c7e.js", "ui/main.b04d22aa.js"],
  ["ui/index-BxK3_a9Z.js.map", "ui/index-DqwErtyU.js.map"],
  ["ui/k3Jd8_sLq0PzXw9Ab-cDe/manifest.js", "ui/Zp1mQ7rT5vYx2Bn4Cs6Ef/manifest.js"],
  ["libs/netty-4.1.9.Final.jar", "libs/netty-4.2.0.jar"],
  ["libs/op-1.16-SNAPSHOT.jar", "libs/op-1.16.0.jar"],
  ["app-1.0-SNAPSHOT/conf/a.yaml", "app-1.0/conf/a.yaml"],
  ["venv/lib/python3.11/site-packages/a/a.py", "venv/lib/python3.12/site-packages/a/a.py"],
])("%s has moved to %s", async (was, is) => {
  expect(await compare(release(files(was)), release(files(is)))).toEqual([]);
});

test("what a command unpacked counts, and what it left behind does not", async () => {
  const made = (...paths) => build([...debian(), copy(tool("app")), run("tar xf a.tar", ...files("a", ...paths))]);
  expect(await compare(made("ui/index.html", "tmp/a/b", "root/.cache/a", "var/log/a"), made())).toEqual(
    removed("warning", "/ui"),
  );
});

test("certificates that a standard library names are one warning", async () => {
  const certificates = "etc/ssl/certs/ca-certificates.crt";
  expect(await lose(files(certificates), [tool("x", pool(`/${certificates}`))])).toEqual([
    `warning changed-since-baseline /${certificates}`,
  ]);
});

test("a search that gives up says so", async () => {
  expect(await lose([PLAN], [OTHER, tool("x", "/srv".repeat(200_001))])).toContain("notice undecided /x");
}, 60_000);
