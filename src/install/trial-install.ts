// A trial install puts the release on a throw-away control plane, and runs this image's pods against it.
// release/ says what is installed, apply/ installs it, node/ runs the pods, rollout.ts watches, and verdict/ judges.
// With a baseline, upgrade/ does the same on a second control plane, starting from the last release.

import { isFormatError } from "../containers/container.ts";
import { findHost, type Host } from "../containers/host.ts";
import type { Fault } from "../domain/findings.ts";
import { type CheckResult, notDone } from "../domain/results.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import { platformName } from "../oci/platform.ts";
import type { Plan, PlatformPlan } from "../requirements/plan.ts";
import { imageDefaults } from "../requirements/plan.ts";
import type { Subject } from "../startup/process/subject.ts";
import { type Aftermath, aftermathOf, baselineOn } from "./aftermath.ts";
import { ControlPlane } from "./control-plane/control-plane.ts";
import { NAMES, type Program, type ProgramName, provideProgram } from "./control-plane/programs.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import { Runtime } from "./node/runtime.ts";
import type { Release } from "./release/release.ts";
import { Rollout } from "./rollout.ts";
import { Scenario } from "./scenario.ts";
import { upgradeProblems, upgradeSummary } from "./upgrade/judge-upgrade.ts";
import type { UpgradeSeen } from "./upgrade/model.ts";
import { withRegressions } from "./upgrade/regressions.ts";
import { hasWorked, runUpgrade } from "./upgrade/run-upgrade.ts";
import type { Verdict } from "./verdict/judge.ts";
import type { Problem } from "./verdict/problem.ts";
import { summaryOf } from "./verdict/summary.ts";

const INSTALL = { name: "trial install", need: { by: "trial-install" } };
const UPGRADE = { name: "trial upgrade", level: "upgrade" as const, need: { by: "trial-install" } };

export class TrialInstall {
  private readonly host: Promise<Host>;
  /** The second is for the upgrade, so that no CRD, hook or webhook of one scenario reaches the other. */
  private readonly scenarios: Promise<Scenario>[];

  private constructor(
    private readonly context: RunContext,
    private readonly plan: Plan,
    private readonly inputs: Inputs,
  ) {
    this.host = findHost(context, undefined, "trial installs");
    const programs = Object.fromEntries(
      NAMES.map((name) => [name, this.host.then(({ engine }) => provideProgram(engine, inputs.controlPlane, name))]),
    ) as Record<ProgramName, Promise<Program>>;
    const start = async ({ namespace }: Release): Promise<Scenario> => {
      const host = await this.host;
      const plane = await ControlPlane.start(host, programs).catch((error: unknown) => {
        throw failure("cannot start the control plane", error);
      });
      return Scenario.on(plane, host.architecture, inputs.prerequisites, namespace);
    };
    this.scenarios = [inputs.release, ...(inputs.previous ? [inputs.previous] : [])].map(start);
    // Their errors count only if the trial is run.
    for (const each of [...Object.values(programs), ...this.scenarios]) each.catch(() => {});
  }

  /** Reads the user's files. The control plane then starts in the background, while the image is read. */
  static async prepare(context: RunContext, plan: Plan): Promise<TrialInstall> {
    return new TrialInstall(context, plan, await readInputs(context, plan));
  }

  /** It runs on one platform: the engine's own, if the image has that. */
  async run(image: Image, platforms: PlatformPlan[]): Promise<Aftermath & { results: CheckResult[] }> {
    const { context, plan, inputs } = this;
    context.log.phase("Installing the release");
    const usual = await this.host;
    const isElsewhere = image.origin.heldBy && image.origin.heldBy.engine.url !== usual.engine.url;
    const host = isElsewhere ? await findHost(context, image, "trial installs") : usual;
    const planned =
      platforms.find(({ subject }) => subject.image.platform.architecture === host.architecture) ??
      (platforms[0] as PlatformPlan);
    const platform = platformName(planned.subject.image.platform);
    const runtimeOf = (of: Image, subject: Subject): Runtime =>
      new Runtime(host, of, subject, imageDefaults(plan, subject.image), inputs.names);
    const fresh = { release: inputs.release, runtime: runtimeOf(image, planned.subject) };
    const baseline = baselineOn(planned);
    const old = inputs.previous &&
      baseline && { release: inputs.previous, runtime: runtimeOf(baseline.image, baseline.subject) };

    const [first, second] = this.scenarios as [Promise<Scenario>, Promise<Scenario>?];
    const install = async (scenario: Scenario) => {
      const rollout = new Rollout(scenario, fresh.release, fresh.runtime, {
        title: "Install",
        hasBaseline: old !== undefined,
      });
      if ((await rollout.apply()) && (await rollout.becomeReady())) {
        await rollout.applySamples(fresh.release.samples);
        await rollout.wait({ doing: "waiting for the operator to settle" });
      }
      return {
        verdict: rollout.verdict,
        aftermath: aftermathOf(plan, inputs.names, platforms, planned, rollout, scenario.state),
      };
    };
    const [{ verdict, aftermath }, upgrade] = await Promise.all([
      using(first, install),
      second && using(second, async (scenario) => old && runUpgrade(scenario, old, fresh, plan.options.upgradeCrds)),
    ]);

    const runs = verdict.facts.seen.pods.flatMap(({ containers }) => containers.flatMap((each) => each.runs));
    if (
      planned.subject.image.platform.architecture !== host.architecture &&
      runs.some((run) => isFormatError({ ...run, seconds: 0 }))
    ) {
      const result = notDone(
        { ...INSTALL, platform },
        `this ${host.architecture} host cannot run ${platform}`,
        "install an emulator, or use a runner of that platform",
      );
      return { ...aftermath, results: [result] };
    }
    const isCompared = upgrade !== undefined && hasWorked(upgrade.baseline);
    const judged = { ...verdict, problems: isCompared ? withRegressions(verdict, upgrade.baseline) : verdict.problems };
    const [own, ofCreated] = [false, true].map((wanted) =>
      judged.problems.filter(({ isOfCreated = false }) => isOfCreated === wanted).map(faultOf),
    );
    const results = [
      { ...INSTALL, faults: own, saw: summaryOf(verdict.facts), settles: aftermath.settles },
      ...this.upgradeResults(upgrade, judged, platform),
    ];
    return {
      ...aftermath,
      results: results.map((each) => ({ ...each, platform })),
      createdStarts: ofCreated?.length ? [{ ...INSTALL, platform, faults: ofCreated }] : [],
    };
  }

  private upgradeResults(seen: UpgradeSeen | undefined, fresh: Verdict, platform: string): CheckResult[] {
    const { previous, noUpgrade } = this.inputs;
    if (noUpgrade) return [notDone(UPGRADE, noUpgrade.why, noUpgrade.hint)];
    if (!previous) {
      const saw = ["no upgrade was tried, because there is no baseline-ref or baseline-workloads"];
      return this.plan.options.baseline ? [{ ...INSTALL, saw }] : [];
    }
    if (!seen)
      return [
        notDone(UPGRADE, `there is no baseline for ${platform}`, "check its name, unless this is the first release"),
      ];
    if (hasWorked(seen.baseline))
      return [{ ...UPGRADE, faults: upgradeProblems(seen, fresh).map(faultOf), saw: upgradeSummary(seen) }];
    const { problems } = seen.baseline;
    const error = problems.find(({ severity }) => severity === "error");
    // The release that mends it must pass, whatever `fail-on` is.
    if (error)
      return [
        { ...INSTALL, saw: [`no upgrade was tried, because the last release itself fails here: ${error.message}`] },
      ];
    const gap = problems.find(({ isCause }) => isCause) ?? problems[0];
    return [notDone(UPGRADE, `in the last release, ${gap?.why}`, gap?.hint ?? "")];
  }
}

/** The control plane is gone before the next step needs the memory. After a failure, the run's clean-up removes it. */
async function using<T>(starting: Promise<Scenario>, use: (scenario: Scenario) => Promise<T>): Promise<T> {
  const scenario = await starting;
  const result = await use(scenario);
  await scenario.stop();
  return result;
}

function faultOf({ rule, severity, path, subject, message, hint, evidence, source, distinct }: Problem): Fault {
  return {
    rule,
    severity,
    path,
    message,
    hint,
    ...(subject && { subject }),
    ...(evidence && { evidence }),
    ...(source && { source }),
    ...(distinct && { distinct }),
  };
}
