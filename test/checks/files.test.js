import { describe, expect, test } from "vitest";
import { accounts } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { check, findingsOf } from "../support/gate.js";
import { folder } from "../support/scratch.js";
import { directory, file, opaque, program, symlink, whiteout } from "../support/tar.js";

describe("permissions are those of the container's user", () => {
  test.each([
    ["", { mode: 0o001 }, true],
    ["", { mode: 0o666 }, false],
    ["app", { mode: 0o700, uid: 1000 }, true],
    ["app", { mode: 0o055, uid: 1000 }, false],
    ["app", { mode: 0o705, gid: 1000 }, false],
    ["app", { mode: 0o710, gid: 50 }, true],
    ["1000", { mode: 0o710, gid: 50 }, true],
    ["app:app", { mode: 0o710, gid: 50 }, false],
    ["app:staff", { mode: 0o710, gid: 50 }, true],
    ["4242", { mode: 0o710, gid: 0 }, true],
    ["4242:4242", { mode: 0o710, gid: 0 }, false],
  ])("USER %j, file %j: %s", async (User, attributes, may) => {
    const spec = { layers: [[...accounts, program("app", elf(), attributes)]], User };
    expect(await findingsOf(spec, { executables: "/app" })).toEqual(may ? [] : ["error not-executable /app"]);
  });

  test("each parent needs search permission, and run-as replaces USER", async () => {
    const spec = { layers: [[directory("opt", { mode: 0o744 }), file("opt/a/data")]] };
    expect(await findingsOf(spec, { files: "/opt/a/data" })).toEqual([]);
    const { findings } = await check(spec, { files: "/opt/a/data", "run-as": "7" });
    expect(findings).toMatchObject([
      { rule: "not-readable", message: expect.stringContaining("uid 7 may not search the directory /opt ") },
    ]);
  });

  test.each([
    ["nobody", "/etc/passwd nobody"],
    ["app:wheel", "/etc/group wheel"],
    ["4294967296", "/etc/passwd 4294967296"],
  ])("USER %s is unknown", async (User, what) => {
    expect(await findingsOf({ layers: [accounts], User }, { files: "/etc/passwd" })).toEqual([
      `error unknown-user ${what}`,
    ]);
  });
});

describe("lists", () => {
  const spec = {
    layers: [
      [
        program("opt/bin/a", elf()),
        directory("opt/bin/sub"),
        symlink("bin", "opt/bin"),
        file("root/.ssh/id_rsa"),
        file("srv/[id] (1).js"),
        symlink("var/log/out", "/dev/stdout"),
        symlink("run/stale", "/nowhere"),
        symlink("var/run", "/run"),
        directory("proc"),
        file("srv/{x,y}"),
      ],
    ],
  };
  test.each([
    [{ executables: ["/opt/bin/*", "/bin/?", "/{opt/bin,bin}/a", "/**/a", "a"] }, []],
    [{ executables: ["/{opt/bin,nowhere}/a", "{a,b}"] }, ["error not-found /nowhere/a", "error not-found b"]],
    [{ files: "/{srv/*.{js,css},opt}" }, ["error not-found /srv/*.css"]],
    [{ files: ["/{srv,opt}/../ro**rsa", "/srv/{x,y}", "/srv/[{]x[,]y[}]"] }, []],
    [{ files: "/{opt,data}/bin", provided: "/data" }, []],
    [{ writable: "/{dev/shm,srv/new}", "run-as": "7" }, ["error not-writable /srv/new"]],
    [{ executables: "/opt/*" }, ["error not-found /opt/*"]],
    [{ executables: "/opt/bin/sub" }, ["error not-executable /opt/bin/sub"]],
    [{ files: ["/var/log/out", "/etc/hosts", "/proc/self/exe", "/srv/[id] (1).js", "/root/*/*", "/opt"] }, []],
    [{ files: "/etc/*.conf" }, ["error not-found /etc/*.conf"]],
    [{ files: "/run/*" }, ["error not-found /run/stale"]],
    [
      { absent: ["**/id_rsa", "/run/stale", "/gone", "/dev/null"] },
      ["error forbidden-file /root/.ssh/id_rsa", "error forbidden-file /run/stale"],
    ],
    [
      {
        files: ["/config/a/b", "/data/x.yaml", "/run/secret", "/config/*"],
        provided: ["/config", "/data/*.yaml", "/var/run/secret"],
      },
      ["notice undecided /config/*"],
    ],
    [
      { files: ["/data/*.yaml", "/data/*/x"], provided: ["/data/a.yaml"] },
      ["notice undecided /data/*.yaml", "notice undecided /data/*/x"],
    ],
    [{ files: "/*/notify.sh" }, ["error not-found /*/notify.sh"]],
    [{ files: "/data/*.json", provided: "/data/a.yaml" }, ["error not-found /data/*.json"]],
    [{ files: "/data/x.json", provided: "/data/*.yaml" }, ["error not-found /data/x.json"]],
  ])("%j", async (inputs, expected) => expect(await findingsOf(spec, inputs)).toEqual(expected));

  test("braces with very many choices are refused", () =>
    expect(check(spec, { files: `/${"{a,b}".repeat(30)}` })).rejects.toThrow("limit on choices in braces"));

  test("each choice must match in a rules file too, and in paths on the host", async () => {
    const tests = JSON.stringify({
      schemaVersion: "2.0.0",
      fileExistenceTests: [{ name: "a", path: "/opt", shouldExist: true }],
    });
    const ruled = (text) => ({
      config: `${folder({ "rules.yaml": `version: 1\n${text}`, "a.json": tests })}/rules.yaml`,
    });
    expect(await findingsOf(spec, ruled('files: [{path: "/{opt,gone}", type: directory}]'))).toEqual([
      "error not-found /gone",
    ]);
    expect(await findingsOf(spec, ruled('structure-tests: ["{a,*}.json"]'))).toEqual([]);
    expect((await check(spec, ruled('structure-tests: ["{a,b*}.json"]'))).error).toMatch(/b\*\.json: no such file/);
    const given = `${folder({ "a.json": tests })}/{a,b}.json`;
    expect((await check(spec, { "structure-tests": given })).error).toMatch(/\/b\.json: no such file/);
  });

  test("one fault is one finding, however many need it", async () => {
    const { findings, checks } = await check(
      { Entrypoint: ["/gone"], Healthcheck: { Test: ["CMD", "/gone"] } },
      { executables: "/gone" },
    );
    expect(findings).toMatchObject([{ neededBy: ["ENTRYPOINT", "HEALTHCHECK", "executables"] }]);
    expect(checks.filter(({ status }) => status === "failed")).toHaveLength(3);
  });
});

describe("findings name the cause", () => {
  const tool = program("opt/tool", elf());
  const step = (entries) => ({ entries, step: "RUN /bin/sh -c tidy up # buildkit" });
  test.each([
    [[[tool], step([whiteout("opt/tool")])], "added in layer 1, deleted in layer 2 (RUN tidy up)"],
    [[[tool], step([whiteout("opt")])], "added in layer 1, deleted in layer 2"],
    [[[tool], step([opaque("opt")])], "hidden in layer 2"],
    [[[tool], step([{ ...tool, mode: 0o644 }])], "mode 0755, owner 0:0 in layer 1, changed in layer 2 (RUN tidy up)"],
    [
      [[{ ...tool, name: "real/tool" }, symlink("opt", "real")], step([directory("opt")])],
      "/opt was a link to real until layer 2",
    ],
    [[[symlink("opt/tool", "/build/tool")]], "/opt/tool -> /build/tool"],
    [[[symlink("opt/tool", "tool")]], "loop of links"],
    [[[{ ...tool, name: "usr/bin/tool" }]], "/usr/bin/tool"],
    [[[{ ...tool, name: "opt/Tool" }]], "/opt/Tool"],
  ])("%#", async (layers, cause) => {
    const [{ message, evidence }] = (await check({ layers }, { executables: "/opt/tool" })).findings;
    expect([message, ...evidence.map(({ text }) => text)].join("\n")).toContain(cause);
  });

  test("a step's build arguments are not repeated", async () => {
    const layers = [
      [tool],
      { entries: [whiteout("opt/tool")], step: "RUN |1 TOKEN=hunter2 /bin/sh -c rm /opt/tool # buildkit" },
    ];
    expect((await check({ layers }, { files: "/opt/tool" })).findings[0].evidence[0].text).toMatch(
      /\(RUN rm \/opt\/tool\)$/,
    );
  });
});

describe("the verdict", () => {
  const spec = { layers: [[file("notes", "a\u00A0| b\n# a\u00A0comment\ncaf\u00E9\u00A0!\n")]] };
  test.each([
    [{ files: "/notes" }, 0],
    [{ files: "/notes", "fail-on": "warning" }, 1],
    [{ files: "/notes", "fail-on": "warning", ignore: "invisible-character U+00A0" }, 0],
    [{ files: "/opt/gone", "fail-on": "never" }, 0],
    [{ files: "/opt/gone", ignore: "not-found /opt/**" }, 0],
    [{ files: "/opt/gone", ignore: "not-found" }, 0],
    [{ files: "/opt/gone", ignore: ["not-found /usr/**", "not-readable"] }, 1],
  ])("%j is exit %i, and the finding stays", async (inputs, exitCode) => {
    const report = await check(spec, inputs);
    expect([report.exitCode, report.findings.length]).toEqual([exitCode, 1]);
  });

  test("with nothing to check there is no pass, whatever fail-on says", async () => {
    expect(await check(spec, { "fail-on": "never" })).toMatchObject({
      exitCode: 2,
      error: expect.stringContaining("nothing to check"),
    });
  });
});
