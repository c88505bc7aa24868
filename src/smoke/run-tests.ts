import type Docker from "dockerode";
import { matches, unmetPatterns } from "../checks/patterns.ts";
import { exitCodeLine, isFormatError, RunningContainer } from "../containers/container.ts";
import { findHost } from "../containers/host.ts";
import { commit, provideImage, type Target } from "../containers/images.ts";
import { lastLines, type Output } from "../containers/output.ts";
import type { Fault } from "../domain/findings.ts";
import { type CheckResult, notDone } from "../domain/results.ts";
import type { DockerEngine } from "../engine/docker.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import { platformName } from "../oci/platform.ts";
import { argvOf } from "../requirements/image-config.ts";
import type { Requirement, SmokeTest, TextExpectation } from "../requirements/model.ts";
import type { Subject } from "../startup/process/subject.ts";

export interface PlannedTest {
  subject: Subject;
  requirement: Requirement<"smoke">;
  /** Its platform has no requirement other than smoke tests. */
  standsAlone: boolean;
}

/** Patterns see this much of each stream. */
const KEPT = { head: 8 * 2 ** 20, tail: 4096 };
const LOOK_EVERY_MS = 100;

/** Yields each result as it comes, so that a later failure of the engine loses none. */
export async function* runSmokeTests(
  context: RunContext,
  image: Image,
  tests: PlannedTest[],
): AsyncIterable<CheckResult> {
  context.log.phase("Running smoke tests");
  const { engine, architecture } = await findHost(context, image, "smoke tests");
  const tested = new Set<Subject>();

  for (const subject of new Set(tests.map((test) => test.subject))) {
    const platform = platformName(subject.image.platform);
    const isForeign = subject.image.platform.architecture !== architecture;
    const target = { image: await provideImage(engine, image, subject), platform: isForeign ? platform : undefined };
    let canRun = true;
    for (const planned of tests.filter((test) => test.subject === subject)) {
      const { name, need, test } = planned.requirement;
      const seen: RunningContainer | undefined = canRun ? await runWithSetup(engine, target, test) : undefined;
      // The only way to know whether the host has an emulator is to try.
      canRun = seen !== undefined && !(isForeign && isFormatError(seen));
      if (!seen || !canRun) {
        const hint = "set up QEMU, or check that platform on a runner of its own";
        yield notDone({ platform, name, need }, `this ${architecture} host cannot run ${platform}`, hint);
        continue;
      }
      const faults = judge(planned, seen);
      context.log.info(`${platform}: ${name} ${faults.length > 0 ? "failed" : "passed"}`);
      yield { platform, name, need, faults };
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
      `nothing was checked on ${platformName(unchecked.subject.image.platform)}: it has only smoke tests, and this ${architecture} host cannot run them. Set up QEMU, or list what it must contain in executables or files`,
    );
}

/** A setup step's files carry forward. Its exit code is ignored, as container-structure-test does. */
async function runWithSetup(engine: DockerEngine, target: Target, test: SmokeTest): Promise<RunningContainer> {
  let { image } = target;
  for (const command of test.setup) {
    const step = await run(engine, { ...target, image }, { ...test, command });
    const hasEnded = (hasLogged(test, step) || (step.exit && "code" in step.exit)) && !isFormatError(step);
    if (hasEnded && step.handle) image = await commit(engine, step.handle);
    await step.stop();
    if (!hasEnded) return step;
  }
  const last = await run(engine, { ...target, image }, test);
  await last.stop();
  return last;
}

/** Until it ends, logs the expected pattern, or its time is up. */
async function run(engine: DockerEngine, target: Target, test: SmokeTest): Promise<RunningContainer> {
  const { until, timeoutSeconds } = test;
  const limit = "staysUpSeconds" in until ? until.staysUpSeconds : timeoutSeconds;
  const running = await RunningContainer.start(engine, {
    purpose: "a smoke test",
    settings: settingsOf(target, test),
    kept: KEPT,
  });
  let searched = -1;
  while (!running.exit && running.seconds < limit) {
    const size = running.stdout.size + running.stderr.size;
    if (size !== searched && hasLogged(test, running)) return running;
    searched = size;
    await running.wait(LOOK_EVERY_MS);
  }
  await running.isRunning();
  return running;
}

function hasLogged({ until }: SmokeTest, { stdout, stderr }: RunningContainer): boolean {
  return "log" in until && [stdout, stderr].some(({ text }) => matches(until.log, text));
}

function settingsOf({ image, platform }: Target, test: SmokeTest): Docker.ContainerCreateOptions {
  const { command, args, host } = test;
  const [program, ...rest] = command ?? [];
  return {
    ...(platform && { platform }),
    Image: image,
    ...(program === undefined ? args && { Cmd: args } : { Entrypoint: [program], Cmd: [...rest, ...(args ?? [])] }),
    Env: test.env.map(([key, value]) => `${key}=${value}`),
    User: test.user ?? "",
    WorkingDir: test.workdir ?? "",
    Tty: host.tty ?? false,
    HostConfig: {
      ...(test.network ? {} : { NetworkMode: "none" }),
      Privileged: host.privileged ?? false,
      Binds: host.binds ?? [],
      CapAdd: host.capabilities ?? [],
    },
  };
}

function judge({ subject, requirement: { name, test } }: PlannedTest, seen: RunningContainer): Fault[] {
  const { exit, stdout, stderr } = seen;
  const hasStarted = !exit || "code" in exit;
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
      hint: `run it with docker run${test.network ? "" : " --network none"} to see more`,
      evidence: [
        { label: "command", text: JSON.stringify([...argv, ...((test.command && test.args) ?? [])]) },
        ...exitCodeLine(seen),
        ...lastLines("stdout", stdout.text),
        ...lastLines("stderr", stderr.text),
      ],
    },
  ];
}

function endingProblems(test: SmokeTest, seen: RunningContainer): string[] {
  const [{ until, timeoutSeconds }, { exit }] = [test, seen];
  if (hasLogged(test, seen)) return [];
  if (!exit) {
    if ("staysUpSeconds" in until) return [];
    return [`it did not ${"log" in until ? `log /${until.log.text}/` : "end"} within ${timeoutSeconds} s`];
  }
  if ("refusal" in exit) return [`it could not be started (${exit.refusal})`];
  const exited = `it exited with ${exit.code}`;
  if ("exitCode" in until) return exit.code === until.exitCode ? [] : [`${exited}, not ${until.exitCode}`];
  return [
    "log" in until
      ? `${exited} before it logged /${until.log.text}/`
      : `${exited} in less than ${until.staysUpSeconds} s`,
  ];
}

function outputProblems(stream: string, output: Output, expected: TextExpectation): string[] {
  const isUnsure = output.isCut && expected.notMatches.length > 0;
  const problems = [
    ...unmetPatterns(output.text, expected),
    ...(isUnsure ? ["is too long to check that a pattern is absent"] : []),
  ];
  return problems.map((what) => `its ${stream} ${what}`);
}
