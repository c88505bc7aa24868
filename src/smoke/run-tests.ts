import { unmetPatterns } from "../checks/patterns.ts";
import type { Evidence, Fault } from "../domain/findings.ts";
import type { DockerEngine } from "../engine/docker.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { shorten } from "../foundation/wording.ts";
import type { Image } from "../image/model.ts";
import { platformName } from "../oci/platform.ts";
import { argvOf } from "../requirements/image-config.ts";
import type { Requirement, SmokeTest, TextExpectation } from "../requirements/model.ts";
import type { Subject } from "../startup/process/subject.ts";
import type { Ledger } from "../verdict/ledger.ts";
import { type Observation, type Output, observe } from "./container.ts";
import { findHost, provideImage } from "./engine.ts";

export interface PlannedTest {
  subject: Subject;
  requirement: Requirement<"smoke">;
  /** Nothing but smoke tests is required of its platform. */
  standsAlone: boolean;
}

const LINES_SHOWN = 10;

/** The only place where anything from an image is run. */
export async function runSmokeTests(
  context: RunContext,
  image: Image,
  tests: PlannedTest[],
  ledger: Ledger,
): Promise<void> {
  const skip = ({ subject, requirement }: PlannedTest, why: string): void =>
    ledger.skip(platformName(subject.image.platform), requirement.name, why);
  if (ledger.isBlocked) {
    for (const test of tests) skip(test, "the static checks failed");
    return;
  }
  context.log.phase("Running smoke tests");
  const { engine, architecture } = await findHost(context, image);
  const tested = new Set<Subject>();

  for (const subject of new Set(tests.map((test) => test.subject))) {
    const platform = platformName(subject.image.platform);
    const isForeign = subject.image.platform.architecture !== architecture;
    const target = { image: await provideImage(engine, image, subject), platform: isForeign ? platform : undefined };
    let canRun = true;
    for (const planned of tests.filter((test) => test.subject === subject)) {
      const { name, need, test } = planned.requirement;
      const seen: Observation | undefined = canRun ? await runWithSetup(engine, target, test) : undefined;
      // Only trying tells whether the host has an emulator.
      canRun = seen !== undefined && !(isForeign && isFormatError(seen));
      if (!seen || !canRun) {
        skip(planned, `this ${architecture} host cannot run ${platform}`);
        continue;
      }
      const faults = judge(planned, seen);
      context.log.info(`${platform}: ${name} ${faults.length > 0 ? "failed" : "passed"}`);
      ledger.record(platform, name, need, faults);
      tested.add(subject);
    }
  }
  if (tested.size === 0)
    throw new GateError(
      `no smoke test could run: this ${architecture} host cannot run their platforms. Set up QEMU, or use another runner`,
    );
  const unchecked = tests.find(({ subject, standsAlone }) => standsAlone && !tested.has(subject));
  if (unchecked)
    throw new GateError(
      `nothing was checked on ${platformName(unchecked.subject.image.platform)}: it has only smoke tests, and this ${architecture} host cannot run them. Set up QEMU, or name what it must hold in executables or files`,
    );
}

/** A setup step's files carry forward. Its exit code is ignored, as container-structure-test does. */
async function runWithSetup(
  engine: DockerEngine,
  first: Parameters<typeof observe>[1],
  test: SmokeTest,
): Promise<Observation> {
  let target = first;
  for (const command of test.setup) {
    const seen = await observe(engine, target, { ...test, command }, true);
    if (!seen.image || seen.ending === "still-running" || isFormatError(seen)) return seen;
    target = { ...target, image: seen.image };
  }
  return observe(engine, target, test);
}

function isFormatError({ ending, stdout, stderr }: Observation): boolean {
  if (typeof ending !== "object") return false;
  const said = "refusal" in ending ? ending.refusal : (stderr.text || stdout.text).slice(0, 500);
  return /exec.*: exec format error/i.test(said);
}

function judge({ subject, requirement: { name, test } }: PlannedTest, seen: Observation): Fault[] {
  const { ending, stdout, stderr } = seen;
  const hasStarted = typeof ending !== "object" || "exitCode" in ending;
  const streams = hasStarted ? (["stdout", "stderr"] as const) : [];
  const problems = [
    ...endingProblems(test, seen),
    ...streams.flatMap((stream) => outputProblems(stream, seen[stream], test[stream])),
  ];
  if (problems.length === 0) return [];
  const argv = test.command ?? argvOf({ ...subject.image.config, ...(test.args && { cmd: test.args }) });
  return [
    {
      rule: "smoke-test-failed",
      severity: "error",
      path: argv[0] ?? "command",
      subject: name.replace(/^(smoke|structure) test "?|"$/g, ""),
      distinct: problems.join(),
      message: `${name} failed: ${problems.join("; ")}`,
      hint: `run it by hand to see more${test.network ? "" : ", with --network none as here"}`,
      evidence: [
        { label: "command", text: JSON.stringify([...argv, ...((test.command && test.args) ?? [])]) },
        ...(typeof ending === "object" && "exitCode" in ending
          ? [{ label: "exit code", text: String(ending.exitCode) }]
          : []),
        ...lastLines("stdout", stdout),
        ...lastLines("stderr", stderr),
      ],
    },
  ];
}

function endingProblems({ until, timeoutSeconds }: SmokeTest, { ending }: Observation): string[] {
  if (ending === "logged") return [];
  if (ending === "still-running") {
    if ("staysUpSeconds" in until) return [];
    return [`it did not ${"log" in until ? `log /${until.log.text}/` : "end"} within ${timeoutSeconds} s`];
  }
  if ("refusal" in ending) return [`it could not be started (${ending.refusal})`];
  const exited = `it exited with ${ending.exitCode}`;
  if ("exitCode" in until) return ending.exitCode === until.exitCode ? [] : [`${exited}, not ${until.exitCode}`];
  return [
    "log" in until
      ? `${exited} before it logged /${until.log.text}/`
      : `${exited} before ${until.staysUpSeconds} s were up`,
  ];
}

function outputProblems(stream: string, output: Output, expected: TextExpectation): string[] {
  const isUnsure = output.isCut && expected.notMatches.length > 0;
  const problems = [
    ...unmetPatterns(output.text, expected),
    ...(isUnsure ? ["is too long to rule a pattern out"] : []),
  ];
  return problems.map((what) => `its ${stream} ${what}`);
}

function lastLines(label: string, output: Output): Evidence[] {
  const lines = output.text.slice(-20_000).trimEnd().split(/\r?\n/).filter(Boolean);
  return lines.slice(-LINES_SHOWN).map((line) => ({ label, text: shorten(line, 300) }));
}
