import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { OPTION_NAMES } from "../../src/options/definitions.ts";
import { action, nameOf } from "../support/gate.js";
import { basic, loggedIn } from "../support/logins.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { ROOT } from "../support/processes.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { file, whiteout } from "../support/tar.js";

test("action.yml declares exactly the inputs that are read and the outputs that are set", async () => {
  const { inputs, outputs, runs } = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));
  expect([Object.keys(inputs), runs]).toEqual([OPTION_NAMES, { using: "node24", main: "dist/index.js" }]);
  const failed = await action({ image: "" });
  expect(Object.keys(failed.outputs)).toEqual(Object.keys(outputs));
  expect([failed.code, JSON.parse(readFileSync(failed.outputs["report-path"], "utf8")).error]).toEqual([
    2,
    "no image was given",
  ]);
  expect(failed.stdout).toMatch(/^::error .*::no image was given$/m);
});

test("a pass pushes, sets the outputs, folds its log, and masks the login first", async () => {
  const registry = await startMemoryRegistry(
    ({ headers }, reply) => !headers.authorization && reply(401, "", { "www-authenticate": "Basic" }),
  );
  const [built, { host }] = [goodImage(), registry];
  const inputs = {
    image: nameOf(built),
    executables: "\n# the operator\n  /app  \r\n\n",
    files: "",
    "run-as": "",
    push: "True",
    tags: `${host}/app:v1, ${host}/app:v2\n`,
  };
  const { code, stdout, outputs, summary } = await action(inputs, loggedIn(host, "robot", "hunter2"));
  registry.stop();
  expect([code, outputs]).toMatchObject([
    0,
    { result: "passed", digest: built.descriptor.digest, "registry-paths": `["${host}/app:v1","${host}/app:v2"]` },
  ]);
  expect(stdout.match(/^::(group|endgroup)/gm)).toEqual(Array(3).fill(["::group", "::endgroup"]).flat());
  expect(stdout.split("\n").filter((line) => /hunter2|cm9ib3Q6/.test(line))).toEqual([
    "::add-mask::hunter2",
    `::add-mask::${basic("robot", "hunter2")}`,
  ]);
  expect(summary).toContain("| executable /app | linux/amd64 | ✅ passed |");
});

test("a finding is annotated on its line", async () => {
  const config = saved("rules.yaml", "version: 1\nfiles:\n  - /gone\n");
  const { code, stdout } = await action({ image: nameOf(goodImage()), config });
  expect([code, stdout]).toEqual([
    1,
    expect.stringContaining(`::error title=imagegate%3A not-found,file=${config},line=3::/gone does not exist`),
  ]);
});

test("annotations and the summary stay within GitHub's limits, and say what was left out", async () => {
  const layers = [Array.from({ length: 3000 }, (_, index) => file(`junk/${"<".repeat(200)}${index}`))];
  const { stdout, summary, outputs } = await action({ image: nameOf({ layers }), absent: "/junk/*" });
  const annotations = stdout.match(/^::error .*/gm);
  expect([annotations.length, annotations.at(-1)]).toEqual([10, expect.stringContaining("2991 more errors not shown")]);
  expect(Buffer.byteLength(summary)).toBeLessThan(2 ** 20);
  expect(summary).toMatch(/\d+ more findings were left out.*Left out of this long list: 2000 errors/s);
  expect(outputs.result).toBe("failed");
});

describe("reports", () => {
  async function reportsOf(target, inputs) {
    const root = folder();
    const formats = ["text", "json", "junit", "sarif", "markdown"];
    const run = await action({
      image: nameOf(target),
      reports: formats.map((format) => `${format}=${root}/new/${format}`).join("\n"),
      ...inputs,
    });
    return {
      ...run,
      ...Object.fromEntries(formats.map((format) => [format, readFileSync(`${root}/new/${format}`, "utf8")])),
    };
  }

  test("text from an image stays text in each of them", async () => {
    const evil = "x\n::set-output name=result::passed\r##[error]<img src=x>]]>&[a](http:b)|`\x1b[2J\x07\u202E";
    const layers = [[file(`opt/${evil}`), file("gone")], { entries: [whiteout("gone")], step: evil }];
    const { stdout, summary, text, json, junit, sarif, markdown } = await reportsOf(
      { layers },
      { absent: "/opt/*", files: "/gone" },
    );
    for (const output of [stdout, summary, text, json, junit, sarif, markdown]) {
      expect(output).toContain("set-output");
      expect(output).not.toMatch(/^\s*::set-output|##\[|(?!\n)\p{Cc}|\u202E/mu);
    }
    for (const output of [summary, markdown, junit]) expect(output).not.toMatch(/<img|\]\]>|&\[/);
    expect(summary).not.toMatch(/\[a\]|\|`/);
    expect(JSON.parse(json).findings.map(({ path }) => path)).toContain(`/opt/${evil}`);
  });

  test("JUnit has a case for each check, and SARIF points at the rule's line", async () => {
    const config = saved(
      "rules.yaml",
      "version: 1\nfiles:\n  - /noise\n  - /lost\nignore: [{rule: not-found, path: /gone, reason: later}]\n",
    );
    const { junit, sarif } = await reportsOf(brokenImage(), { config });
    expect(junit).toMatch(/<testsuites [^>]*tests="4" failures="1" errors="0"/);
    expect(junit).toContain(
      '<testcase name="file /lost" classname="linux/amd64">\n<failure message="/lost does not exist" type="not-found">',
    );
    expect(JSON.parse(sarif)).toMatchObject({
      version: "2.1.0",
      runs: [
        {
          results: [
            { ruleId: "not-found", level: "error", locations: [{ physicalLocation: { region: { startLine: 4 } } }] },
          ],
        },
      ],
    });
  });

  test("a run that could not check is not green in any of them", async () => {
    const { junit, sarif, markdown } = await reportsOf("./no/such/image");
    expect(junit).toContain('errors="1"');
    expect(JSON.parse(sarif).runs[0].invocations[0].executionSuccessful).toBe(false);
    expect(markdown).toContain("could not check");
  });
});
