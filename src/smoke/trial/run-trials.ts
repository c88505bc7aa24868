// A trial start runs each container for a few seconds, as its pod would. start/ runs them, diagnosis/ reads how each
// one ended, and verdict.ts compares that with the baseline.

import { isKnown } from "../../domain/unknown.ts";
import { mapLimited } from "../../foundation/concurrency.ts";
import type { RunContext } from "../../foundation/context.ts";
import type { Image } from "../../image/model.ts";
import { platformName } from "../../oci/platform.ts";
import type { ImageName } from "../../options/image-name.ts";
import { isDefaultStart } from "../../requirements/image-config.ts";
import type { Requirement } from "../../requirements/model.ts";
import { type Plan, trialsOn } from "../../requirements/plan.ts";
import type { TrialStart } from "../../requirements/trial.ts";
import { Subject } from "../../startup/process/subject.ts";
import type { Ledger } from "../../verdict/ledger.ts";
import { isFormatError } from "../container.ts";
import { findHost, type Host } from "../engine.ts";
import { faultOf } from "./findings.ts";
import { PlatformTrial, SIDE_BY_SIDE } from "./platform-trial.ts";
import { type KeyPair, makeKeyPair } from "./start/certificate.ts";
import { groupsOf } from "./start/group.ts";
import { needsBaseline, type Tried, verdictOf } from "./verdict.ts";

export interface PlannedTrial {
  subject: Subject;
  /** What the static checks were about. */
  requirements: Requirement[];
}

/** The branches of a large template can describe hundreds of starts. */
const MOST_GROUPS = 100;

export async function runTrials(
  context: RunContext,
  plan: Plan,
  image: Image,
  trials: PlannedTrial[],
  ledger: Ledger,
): Promise<void> {
  if (ledger.isBlockedForCertain) {
    ledger.record([{ name: "trial start", skipped: "an earlier check failed" }]);
    return;
  }
  context.log.phase("Starting the containers");
  const host = await findHost(context, image, "trial starts");
  const pair = makeKeyPair();
  for (const planned of trials) await tryPlatform({ plan, image, host, pair, ledger }, planned);
}

interface Setup {
  plan: Plan;
  image: Image;
  host: Host;
  pair: KeyPair;
  ledger: Ledger;
}

async function tryPlatform(setup: Setup, { subject, requirements }: PlannedTrial): Promise<void> {
  const { plan, image, host, pair, ledger } = setup;
  const platform = platformName(subject.image.platform);
  const nameOf = ({ need }: TrialStart): string => `trial start of ${need.by}`;
  const skip = (starts: TrialStart[], why: string): void => {
    ledger.record(starts.map((start) => ({ platform, name: nameOf(start), skipped: why })));
  };
  const pods = trialsOn(plan, subject.image);
  const all = pods.flat();
  if (all.length === 0)
    ledger.record([{ platform, name: "trial start", skipped: "no pod of the workloads runs on this platform" }]);
  for (const start of all.filter((each) => !canStart(each)))
    skip([start], start.argv.length > 0 ? "its program is only known at run time" : "there is no command");

  const trial = new PlatformTrial(host, image, subject, pair);
  const withBaseline = baselineRunner(setup, { subject, requirements }, all);
  const keys = new Set<string>();
  const groups = pods
    .flatMap((pod) => groupsOf(pod.filter(canStart)))
    .filter((group) => {
      const key = trial.keyOf(group);
      if (keys.size < MOST_GROUPS) keys.add(key);
      if (!keys.has(key)) skip(group, `a trial makes at most ${MOST_GROUPS} different starts on a platform`);
      return keys.has(key);
    });

  // The only way to know whether the host has an emulator is to try.
  let canRun = true;
  const results = await mapLimited(groups, SIDE_BY_SIDE, async (group) => {
    const tried = canRun ? await trial.run(group, plan.trialSeconds) : [];
    if (trial.foreignPlatform && tried.some(({ attempt }) => isFormatError(attempt))) canRun = false;
    const before = canRun && tried.some(needsBaseline) ? await withBaseline(tried) : [];
    return tried.map((now, index) => ({
      now,
      verdict: verdictOf(now, before[index], subject.image.config),
    }));
  });
  if (!canRun) return skip(groups.flat(), `this ${host.architecture} host cannot run ${platform}`);

  const shown = { image: nameForDocker(plan.options.image), platform: trial.foreignPlatform };
  const passed = new Set<TrialStart>();
  for (const { now, verdict } of results.flat()) {
    ledger.record([
      {
        platform,
        name: nameOf(now.start),
        need: now.start.need,
        faults: verdict ? [faultOf(now, verdict, shown)] : [],
      },
    ]);
    host.engine.context.log.info(`${platform}: ${nameOf(now.start)}: ${now.diagnosis.says}`);
    if (!verdict) passed.add(now.start);
  }
  settle(ledger, { subject, requirements }, all, passed);
}

/** A command is verified once every start of it has passed. A template may describe several. */
function settle(
  ledger: Ledger,
  { subject, requirements }: PlannedTrial,
  all: TrialStart[],
  passed: Set<TrialStart>,
): void {
  for (const requirement of requirements) {
    if (requirement.kind !== "command" && requirement.kind !== "copied") continue;
    const { name, need, argv } = requirement;
    const isDefault = isDefaultStart(requirement);
    const same = all.filter((start) =>
      isDefault ? start.argv.join("\0") === argv.join("\0") : start.need.by === need.by,
    );
    if (same.length > 0 && same.every((start) => passed.has(start)))
      ledger.record([
        { platform: platformName(subject.image.platform), name, need, settles: [JSON.stringify([name, need])] },
      ]);
  }
}

function canStart({ argv: [program] }: TrialStart): boolean {
  return program !== undefined && isKnown(program);
}

/** Starts a group again from the previous release, with today's workloads. It returns nothing without a baseline. */
function baselineRunner(
  { plan, host, pair }: Setup,
  { subject, requirements }: PlannedTrial,
  starts: TrialStart[],
): (group: Tried[]) => Promise<Tried[]> {
  const baseline = requirements.find((each) => each.kind === "baseline");
  if (!baseline) return async () => [];
  const { release, previous, tree } = baseline;
  const trial = new PlatformTrial(host, release, new Subject(previous, tree), pair);
  const oldStarts = trialsOn(plan, previous).flat();
  return async (group) => {
    if (previous.configBlob.digest === subject.image.configBlob.digest) return group;
    const old = group.map(({ start }) => oldStarts[starts.indexOf(start)] as TrialStart);
    // A baseline that fails in the same way, only a little later, must not count as one that stays up.
    const slowest = Math.max(...group.filter(needsBaseline).map(({ attempt }) => attempt.seconds));
    return old.every(canStart) ? trial.run(old, Math.max(plan.trialSeconds, 3 * slowest)) : [];
  };
}

/** An image in a file has no name until the user loads it. */
function nameForDocker(name: ImageName): string {
  if (name.transport === "files") return "IMAGE";
  return name.transport === "registry" ? name.text.replace("docker://", "") : name.name.replace(/^\[.*\]/, "");
}
