import type Docker from "dockerode";
import { unmetPatterns } from "../checks/patterns.ts";
import type { Fault } from "../domain/findings.ts";
import type { DockerEngine } from "../engine/docker.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import { platformName } from "../oci/platform.ts";
import { argvOf } from "../requirements/image-config.ts";
import type { Requirement, SmokeTest, TextExpectation } from "../requirements/model.ts";
import type { Subject } from "../startup/process/subject.ts";
import type { Ledger } from "../verdict/ledger.ts";
import {
  commit,
  exitCodeLine,
  isFormatError,
  lastLines,
  type Observation,
  type Output,
  observe,
  type Run,
} from "./container.ts";
import { findHost, provideImage, type Target } from "./engine.ts";

export interface PlannedTest {
  subject: Subject;
  requirement: Requirement<"smoke">;
  /** Its platform has no requirement other than smoke tests. */
  standsAlone: boolean;
}

export async function runSmokeTests(
  context: RunContext,
  image: Image,
  tests: PlannedTest[],
  ledger: Ledger,
): Promise<void> {
  const skip = ({ subject, requirement }: PlannedTest, why: string): void =>
    ledger.record([{ platform: platformName(subject.image.platform), name: requirement.name, skipped: why }]);
  if (ledger.isBlocked) {
    for (const test of tests) skip(test, "an earlier check failed");
    return;
  }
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
      const seen: Observation | undefined = canRun ? await runWithSetup(engine, target, test) : undefined;
      // The only way to know whether the host has an emulator is to try.
      canRun = seen !== undefined && !(isForeign && isFormatError(seen));
      if (!seen || !canRun) {
        skip(planned, `this ${architecture} host cannot run ${platform}`);
        continue;
      }
      const faults = judge(planned, seen);
      context.log.info(`${platform}: ${name} ${faults.length > 0 ? "failed" : "passed"}`);
      ledger.record([{ platform, name, need, faults }]);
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
async function runWithSetup(engine: DockerEngine, target: Target, test: SmokeTest): Promise<Observation> {
  let { image } = target;
  const keepFiles = async (container: Docker.Container): Promise<void> => {
    image = await commit(engine, container);
  };
  for (const command of test.setup) {
    const seen = await observe(engine, {
      ...runOf({ ...target, image }, { ...test, command }),
      beforeRemoval: keepFiles,
    });
    const hasEnded = seen.ending === "logged" || (typeof seen.ending === "object" && "exitCode" in seen.ending);
    if (!hasEnded || isFormatError(seen)) return seen;
  }
  return observe(engine, runOf({ ...target, image }, test));
}

function runOf({ image, platform }: Target, test: SmokeTest): Run {
  const { command, args, host, until } = test;
  const [program, ...rest] = command ?? [];
  return {
    purpose: "a smoke test",
    seconds: "staysUpSeconds" in until ? until.staysUpSeconds : test.timeoutSeconds,
    ...("log" in until && { log: until.log }),
    settings: {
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
    },
  };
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
      hint: `run it with docker run${test.network ? "" : " --network none"} to see more`,
      evidence: [
        { label: "command", text: JSON.stringify([...argv, ...((test.command && test.args) ?? [])]) },
        ...exitCodeLine(seen),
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
