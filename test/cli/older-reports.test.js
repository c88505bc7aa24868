// A later step trusts a report, so no run that fails may leave an older one that passed.
import { chmodSync, cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { action, nameOf, startCli } from "../support/gate.js";
import { launch, ROOT } from "../support/processes.js";
import { goodImage } from "../support/samples.js";
import { folder } from "../support/scratch.js";

const FORMATS = ["json", "junit", "sarif", "markdown", "text"];
const [image, passed] = [nameOf(goodImage()), folder({ "notes.json": '{"version": 1}' })];

beforeAll(async () => {
  const flags = FORMATS.flatMap((format) => ["--report", `${format}=r.${format}`]);
  expect((await startCli(["check", image, ...flags], { cwd: passed }).done).code).toBe(0);
});

function workspace() {
  const cwd = folder();
  cpSync(passed, cwd, { recursive: true });
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const isOld = (name) => read(name) === readFileSync(join(passed, name), "utf8");
  return { cwd, read, isOld };
}

test.each([
  "check IMAGE --tag --report json=r.json",
  "check IMAGE --reports json=r.json",
  "check IMAGE --reprot=r.json",
  "check IMAGE --output json=r.json",
  "check IMAGE --report r.json",
  "check IMAGE --report JSON=r.json",
  "check IMAGE --report json:r.json",
  "check IMAGE --report json r.json",
  "check IMAGE --report 'json=r.json",
  "init IMAGE --report json=r.json",
])("%s", async (line) => {
  const { cwd, read } = workspace();
  const args = line.split(" ").map((word) => (word === "IMAGE" ? image : word));
  expect((await startCli(args, { cwd }).done).code).toBe(2);
  expect(JSON.parse(read("r.json"))).toMatchObject({ result: "error", exitCode: 2 });
});

test("each format is replaced, and a file that is no report is not", async () => {
  const { cwd, isOld } = workspace();
  const names = [...FORMATS.map((format) => `r.${format}`), "notes.json"];
  await startCli(["check", image, ...[...names, "new.json"].flatMap((name) => ["--report", name])], { cwd }).done;
  expect([names.filter(isOld), existsSync(join(cwd, "new.json"))]).toEqual([["notes.json"], false]);
});

test.each(["psuh r.json", "push --reports r.json", "push r.json --report r.json"])(
  "%s keeps its input",
  async (line) => {
    const { cwd, isOld } = workspace();
    expect([(await startCli(line.split(" "), { cwd }).done).code, isOld("r.json")]).toEqual([2, true]);
  },
);

test.each([
  ["a misspelled input", (path) => ({ report: `json=${path}` })],
  ["a path with no format", (path) => ({ reports: path })],
  ["image beside push-reports", (path) => ({ reports: `json=${path}`, "push-reports": "other.json" })],
])("the Action, with %s", async (_, inputs) => {
  const { cwd, read } = workspace();
  expect((await action({ image, ...inputs(join(cwd, "r.json")) })).code).toBe(2);
  expect(JSON.parse(read("r.json")).result).toBe("error");
});

test("report-path does not name the report of a check that a push refused to replace", async () => {
  const path = join(workspace().cwd, "r.json");
  const { code, outputs } = await action({ "push-reports": path, reports: `json=${path}` });
  expect([code, outputs["report-path"]]).toEqual([2, ""]);
});

test("one that may not be written is replaced", async () => {
  const { cwd, read } = workspace();
  chmodSync(join(cwd, "r.json"), 0o444);
  const args = ["check", "./gone.tar", "--report", "json=r.json"];
  // Root may write any file, unless it gives up that capability.
  const command =
    process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override", process.execPath] : [process.execPath];
  const { code } = await launch(command[0], [...command.slice(1), join(ROOT, "dist/cli.js"), ...args], { cwd }).done;
  expect([code, JSON.parse(read("r.json")).result]).toEqual([2, "error"]);
});

test.skipIf(!existsSync("/proc/self"))("a folder that cannot be made is exit 2", async () => {
  const args = ["check", image, "--report", "json=/proc/x/r.json"];
  const { code, stderr } = await startCli(args, { timeout: 30_000, killSignal: "SIGKILL" }).done;
  expect([code, stderr]).toEqual([2, expect.stringContaining("cannot write the json report to /proc/x/r.json")]);
});
