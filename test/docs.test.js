import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { RULES } from "../src/domain/findings.ts";
import { DEFINITIONS, OPTION_NAMES } from "../src/options/definitions.ts";
import { check, cli } from "./support/gate.js";
import { NEEDS } from "./support/operators.js";
import { ROOT } from "./support/processes.js";
import { ENGINE_EXAMPLES, EXAMPLES, INSTALL_EXAMPLES } from "./support/rule-examples.js";
import { goodImage } from "./support/samples.js";
import { folder } from "./support/scratch.js";
import { ENGINES, withReal } from "./support/services.js";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const within = (name) => readdirSync(join(ROOT, name)).map((file) => `${name}/${file}`);

async function expectShown(rule, { image, flags, files }, env) {
  const { stdout } = await cli(image, flags, { cwd: folder(files), env });
  const output = stdout.split("\n\n")[0].replace(/\n +(needed by|repeat) .*/g, "");
  expect(output).toContain(`[${rule}]`);
  const block = new RegExp(`(\n## ${rule}\n.*?\`\`\`text\n)(.*?)(\n\`\`\`)`, "s");
  if (process.env.UPDATE_DOCS)
    writeFileSync(
      join(ROOT, "docs/rules.md"),
      read("docs/rules.md").replace(block, (_, before, _old, after) => before + output + after),
    );
  expect(block.exec(read("docs/rules.md"))[2]).toBe(output);
}

test.each(Object.keys(RULES).filter((rule) => !(rule in { ...ENGINE_EXAMPLES, ...INSTALL_EXAMPLES })))(
  "docs/rules.md shows the real output of %s",
  (rule) => expectShown(rule, EXAMPLES[rule]),
);

withReal(["DOCKER_CLASSIC", "busybox"], "with an engine", () => {
  test.each(Object.keys(ENGINE_EXAMPLES))("docs/rules.md shows the real output of %s", (rule) =>
    expectShown(rule, ENGINE_EXAMPLES[rule](readFileSync("/bin/busybox")), { DOCKER_HOST: ENGINES.classic }),
  );
});

withReal(NEEDS, "with a control plane", () => {
  test.concurrent.each(Object.keys(INSTALL_EXAMPLES))(
    "docs/rules.md shows the real output of %s",
    (rule) => expectShown(rule, INSTALL_EXAMPLES[rule](), { DOCKER_HOST: ENGINES.classic }),
    300_000,
  );
});

test("the reference has every input and its flag", () => {
  for (const [name, { flag, value }] of Object.entries(DEFINITIONS))
    expect(read("docs/reference.md").replace(/ +/g, " ")).toContain(
      `| \`${name}\` | \`${flag ? `--${flag}` : value}\` |`,
    );
});

test("the example workflows use inputs that exist, and the example rules load", async () => {
  const steps = within("examples/workflows").flatMap((path) =>
    Object.values(parse(read(path)).jobs).flatMap((job) => job.steps ?? []),
  );
  const inputs = steps.filter(({ uses }) => uses?.includes("/imagegate@")).flatMap((step) => Object.keys(step.with));
  expect(inputs).toContain("push");
  expect(OPTION_NAMES).toEqual(expect.arrayContaining(inputs));
  expect(await check(goodImage(), { config: join(ROOT, "examples/rules.yaml") })).toMatchObject({
    exitCode: 1,
    error: null,
  });
});

test("links between the pages lead to a file, and to a heading in it", () => {
  const anchorsOf = (path) =>
    Array.from(read(path).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = ["README.md", "CONTRIBUTING.md", "INTERNALS.md", "SECURITY.md", ...within("docs")].flatMap((page) =>
    Array.from(read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)).flatMap(([link, target, anchor]) => {
      const path = target ? join(dirname(page), target) : page;
      return existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
