// A trial install puts the release on a throw-away control plane, and runs this image's pods against it.
// release/ says what is installed, apply/ installs it, node/ runs the pods, rollout.ts watches, and verdict/ judges.
// With a baseline, upgrade/ does the same on a second control plane, starting from the last release.

import { findHost, type Host } from "../containers/host.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import { platformName } from "../oci/platform.ts";
import { imageDefaults, type Plan, type PlatformPlan } from "../requirements/plan.ts";
import type { Subject } from "../startup/process/subject.ts";
import { type Aftermath, aftermathOf, baselineOn } from "./aftermath.ts";
import { ControlPlane } from "./control-plane/control-plane.ts";
import { NAMES, type Program, type ProgramName, provideProgram } from "./control-plane/programs.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import { Runtime } from "./node/runtime.ts";
import type { Release } from "./release/release.ts";
import { type Results, resultsOf } from "./results.ts";
import { Rollout } from "./rollout.ts";
import { Scenario } from "./scenario.ts";
import { runUpgrade } from "./upgrade/run-upgrade.ts";
import type { InstallProblem } from "./verdict/problem.ts";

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
    const start = async (first: Release): Promise<Scenario> => {
      const host = await this.host;
      const plane = await ControlPlane.start(host, programs).catch((error: unknown) => {
        throw failure("cannot start the control plane", error);
      });
      return Scenario.on(plane, host.architecture, inputs.prerequisites, first);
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
  async run(image: Image, platforms: PlatformPlan[]): Promise<Aftermath & Results> {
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
    const scenario = await first;
    const isWorthWaitingFor = ({ needsBaseline }: InstallProblem): boolean => !needsBaseline || old !== undefined;
    const rollout = new Rollout(scenario, fresh, { title: "Install", isWorthWaitingFor });
    const install = async () => {
      if ((await rollout.apply()) && (await rollout.becomeReady())) {
        await rollout.applySamples(fresh.release.samples);
        await rollout.wait({ doing: "waiting for the operator to settle" });
      }
      const aftermath = aftermathOf(plan, inputs.names, platforms, planned, rollout, scenario.state);
      return { verdict: rollout.verdict, aftermath };
    };
    const settings = { appliesCrds: plan.options.upgradeCrds, known: () => rollout.problems };
    const [{ verdict, aftermath }, upgrade] = await Promise.all([
      using(first, install),
      second && using(second, async (other) => old && runUpgrade(other, old, fresh, settings)),
    ]);
    const tried = { verdict, upgrade, platform, hostArchitecture: host.architecture, settles: aftermath.settles };
    return { ...aftermath, ...resultsOf(plan, inputs, tried) };
  }
}

/** The control plane is gone before the next step needs the memory. After a failure, the run's clean-up removes it. */
async function using<T>(starting: Promise<Scenario>, use: (scenario: Scenario) => Promise<T>): Promise<T> {
  const scenario = await starting;
  const result = await use(scenario);
  await scenario.stop();
  return result;
}
