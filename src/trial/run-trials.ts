// A trial start runs each container for a few seconds, as its pod would. containers/ runs them, diagnosis/ reads how
// each one ended, and verdict.ts compares that with the baseline.

import { makeAuthority } from "../containers/certificates.ts";
import type { Cluster } from "../containers/cluster.ts";
import { isFormatError } from "../containers/container.ts";
import { findHost, type Host } from "../containers/host.ts";
import type { CheckResult } from "../domain/results.ts";
import { isKnown } from "../domain/unknown.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import type { Image } from "../image/model.ts";
import { argvOf, type Pod, type PodContainer } from "../kubernetes/pod/model.ts";
import { secretMasker } from "../kubernetes/secrets.ts";
import { platformName } from "../oci/platform.ts";
import type { ImageName } from "../options/image-name.ts";
import { DEFAULT_START, argvOf as defaultArgvOf } from "../requirements/image-config.ts";
import type { Plan, PlatformPlan } from "../requirements/plan.ts";
import { FakeCluster, PLACEHOLDER } from "./fake-cluster.ts";
import { faultOf } from "./findings.ts";
import { type Group, groupsOf } from "./group.ts";
import { PlatformTrial } from "./platform-trial.ts";
import { needsBaseline, type Tried, verdictOf } from "./verdict.ts";

/** The branches of a large template can describe hundreds of starts. */
const MOST_GROUPS = 100;
const SIDE_BY_SIDE = 4;

export async function runTrials(
  context: RunContext,
  plan: Plan,
  image: Image,
  platforms: PlatformPlan[],
): Promise<CheckResult[]> {
  context.log.phase("Starting the containers");
  const host = await findHost(context, image, "trial starts");
  const cluster = new FakeCluster(await makeAuthority(PLACEHOLDER));
  const mask = plan.workloads ? secretMasker(plan.workloads.installation) : String;
  const setup = { mask, host, cluster, image, name: plan.options.image, seconds: plan.trialSeconds };
  const results: CheckResult[] = [];
  for (const planned of platforms) {
    const platform = platformName(planned.subject.image.platform);
    results.push(...(await tryPlatform(setup, planned)).map((each) => ({ ...each, platform })));
  }
  return results;
}

interface Setup {
  mask(text: string): string;
  host: Host;
  cluster: Cluster;
  image: Image;
  /** The image as the user gave it. */
  name: ImageName;
  /** How long a container must stay up. */
  seconds: number;
}

async function tryPlatform(setup: Setup, planned: PlatformPlan): Promise<CheckResult[]> {
  const { host, cluster, image } = setup;
  const { subject, pods } = planned;
  const platform = platformName(subject.image.platform);
  const nameOf = ({ label }: PodContainer): string => `trial start of ${label}`;
  const skip = (containers: PodContainer[], skipped: string): CheckResult[] =>
    containers.map((each) => ({ name: nameOf(each), skipped }));
  const ours = (pod: Pod): PodContainer[] => pod.containers.filter(({ isOurs }) => isOurs);
  const all = pods.flatMap(ours);
  if (all.length === 0) return [{ name: "trial start", skipped: "no pod of the workloads runs on this platform" }];
  const results = all
    .filter((each) => !canStart(each))
    .flatMap((each) =>
      skip([each], each.command.words.length > 0 ? "its program is only known at run time" : "there is no command"),
    );

  const trial = new PlatformTrial(host, image, subject, cluster);
  const withBaseline = baselineRunner(setup, planned);
  const keys = new Set<string>();
  const groups: Group[] = [];
  for (const group of pods.flatMap((pod) => groupsOf(pod, ours(pod).filter(canStart)))) {
    const key = JSON.stringify(await trial.launchesOf(group));
    if (keys.size < MOST_GROUPS) keys.add(key);
    if (keys.has(key)) groups.push(group);
    else results.push(...skip(group.containers, `a trial makes at most ${MOST_GROUPS} different starts on a platform`));
  }

  // The only way to know whether the host has an emulator is to try.
  let canRun = true;
  const judged = await mapLimited(groups, SIDE_BY_SIDE, async (group) => {
    const tried = canRun ? await trial.run(group, setup.seconds) : [];
    if (trial.foreignPlatform && tried.some(({ attempt }) => isFormatError(attempt))) canRun = false;
    const before = canRun && tried.some(needsBaseline) ? await withBaseline(group, tried) : [];
    return tried.map((now, index) => ({ now, verdict: verdictOf(now, before[index], subject.image.config) }));
  });
  if (!canRun)
    return [
      ...results,
      ...groups.flatMap(({ containers }) => skip(containers, `this ${host.architecture} host cannot run ${platform}`)),
    ];

  const shown = { image: nameForDocker(setup.name), platform: trial.foreignPlatform };
  const passed = new Set(judged.flat().flatMap(({ now, verdict }) => (verdict ? [] : now.container)));
  const defaultArgv = defaultArgvOf(subject.image.config).join("\0");
  const idsOf = ({ id, command }: PodContainer): string[] =>
    argvOf(command).join("\0") === defaultArgv ? [id, DEFAULT_START] : [id];
  // A command is verified once every start of it has passed. A template may describe several.
  const doubted = new Set(all.filter((each) => !passed.has(each)).flatMap(idsOf));
  for (const { now, verdict } of judged.flat()) {
    const { container } = now;
    host.engine.context.log.info(`${platform}: ${nameOf(container)}: ${setup.mask(now.diagnosis.says)}`);
    const faults = verdict ? [faultOf(now, verdict, shown, setup.mask)] : [];
    const settles = idsOf(container).filter((id) => !doubted.has(id));
    results.push({ name: nameOf(container), need: container.command.need, faults, settles });
  }
  return results;
}

function canStart({
  command: {
    words: [program],
  },
}: PodContainer): boolean {
  return program !== undefined && isKnown(program.text);
}

/** Starts a group again from the previous release. It returns nothing without a baseline. */
function baselineRunner(
  { host, cluster, seconds }: Setup,
  { subject, baseline }: PlatformPlan,
): (group: Group, now: Tried[]) => Promise<Tried[]> {
  if (!baseline) return async () => [];
  const trial = new PlatformTrial(host, baseline.image, baseline.subject, cluster);
  return async (group, now) => {
    if (baseline.subject.image.configBlob.digest === subject.image.configBlob.digest) return now;
    const pod = baseline.pods.find(({ id }) => id === group.pod.id);
    const containers = pod?.containers.filter((old) => group.containers.some(({ id }) => id === old.id)) ?? [];
    // A baseline that fails in the same way, only a little later, must not count as one that stays up.
    const slowest = Math.max(...now.filter(needsBaseline).map(({ attempt }) => attempt.seconds));
    return pod && containers.every(canStart) ? trial.run({ pod, containers }, Math.max(seconds, 3 * slowest)) : [];
  };
}

/** An image in a file has no name until the user loads it. */
function nameForDocker(name: ImageName): string {
  if (name.transport === "files") return "IMAGE";
  return name.transport === "registry" ? name.text.replace("docker://", "") : name.name.replace(/^\[.*\]/, "");
}
