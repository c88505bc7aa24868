// A trial start runs each pod with a fake cluster. watch/ waits until its containers are ready or have ended,
// diagnosis.ts says how far each got, and verdict.ts compares that with the baseline.

import { makeAuthority } from "../containers/certificates.ts";
import type { Cluster } from "../containers/cluster.ts";
import { isFormatError } from "../containers/container.ts";
import { findHost, type Host } from "../containers/host.ts";
import { type CheckResult, notDone } from "../domain/results.ts";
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
import { canStart, PlatformTrial } from "./platform-trial.ts";
import { needsBaseline, type TrialVerdict, type Tried, verdictOf } from "./verdict.ts";

/** The branches of a large template can describe hundreds of pods. */
const MOST_PODS = 100;
const SIDE_BY_SIDE = 4;

interface Setup {
  host: Host;
  cluster: Cluster;
  image: Image;
  plan: Plan;
  mask(text: string): string;
}

/** What became of one container. */
type Attempt = { container: PodContainer } & (
  | { tried: Tried; verdict: TrialVerdict | undefined }
  | { why: string; hint: string }
);

export async function runTrials(
  context: RunContext,
  plan: Plan,
  image: Image,
  platforms: PlatformPlan[],
): Promise<CheckResult[]> {
  context.log.phase("Starting the containers");
  const [host, authority] = await Promise.all([findHost(context, image, "trial starts"), makeAuthority(PLACEHOLDER)]);
  const mask = plan.workloads ? secretMasker(plan.workloads.installation) : String;
  const setup = { host, cluster: new FakeCluster(authority), image, plan, mask };
  const results: CheckResult[] = [];
  for (const planned of platforms) results.push(...resultsOf(setup, planned, await tryPlatform(setup, planned)));
  return results;
}

async function tryPlatform(setup: Setup, planned: PlatformPlan): Promise<Attempt[]> {
  const { host, cluster, image, plan, mask } = setup;
  const { subject, pods } = planned;
  const platform = platformName(subject.image.platform);
  const trial = new PlatformTrial(host, image, subject, cluster);
  const withBaseline = baselineRunner(setup, planned);
  const keys = new Set<string>();
  // The only way to know whether the host has an emulator is to try.
  let canRun = true;

  const tryPod = async (pod: Pod): Promise<Attempt[]> => {
    const skip = (why: string, hint: string): Attempt[] =>
      pod.containers.filter(canStart).map((container) => ({ container, why, hint }));
    const cannotRun = skip(
      `this ${host.architecture} host cannot run ${platform}`,
      "set up QEMU, or check that platform on a runner of its own",
    );
    if (!canRun || cannotRun.length === 0) return cannotRun;
    const key = await trial.keyOf(pod);
    if (keys.size < MOST_PODS) keys.add(key);
    if (!keys.has(key))
      return skip(`a trial starts at most ${MOST_PODS} different pods on a platform`, "pass rendered output");
    const now = await trial.run(pod, plan.trialSeconds);
    if ("unmappedId" in now)
      return skip(
        `the engine's user namespace has no ID ${now.unmappedId}`,
        "use an engine that is not rootless, or an ID below 65536",
      );
    canRun &&= !(trial.foreignPlatform && now.some(({ seen }) => isFormatError(seen)));
    if (!canRun) return cannotRun;
    for (const { container, diagnosis } of now)
      host.engine.context.log.info(`${platform}: ${nameOf(container)}: ${mask(diagnosis.says)}`);
    const before = now.some(needsBaseline) ? await withBaseline(pod, now) : [];
    return now.map((tried) => {
      const { container } = tried;
      return {
        container,
        tried,
        verdict: verdictOf(
          tried,
          before.find((old) => old.container.id === container.id),
        ),
      };
    });
  };
  const unstartable = pods.flatMap(({ containers }) => containers.filter((each) => each.isOurs && !canStart(each)));
  return [
    ...unstartable.map((container) =>
      container.command.words.length > 0
        ? { container, why: "its program is only known at run time", hint: "pass rendered output" }
        : { container, why: "there is no command", hint: "give the workloads that run this image" },
    ),
    ...(await mapLimited(pods, SIDE_BY_SIDE, tryPod)).flat(),
  ];
}

function resultsOf({ host, plan, mask }: Setup, { subject }: PlatformPlan, attempts: Attempt[]): CheckResult[] {
  const platform = platformName(subject.image.platform);
  if (attempts.length === 0)
    return [{ platform, name: "trial start", skipped: "no pod of the workloads runs on this platform" }];
  const isForeign = subject.image.platform.architecture !== host.architecture;
  const shown = { image: nameForDocker(plan.options.image), platform: isForeign ? platform : undefined };
  const defaultArgv = defaultArgvOf(subject.image.config).join("\0");
  const idsOf = ({ id, command }: PodContainer): string[] =>
    argvOf(command).join("\0") === defaultArgv ? [id, DEFAULT_START] : [id];
  // A template may describe several starts of one command. And a supervisor may never have started what is in doubt.
  const proves = (each: Attempt): boolean => "tried" in each && !each.verdict && !each.tried.seen.services.supervisor;
  const doubted = new Set(attempts.filter((each) => !proves(each)).flatMap(({ container }) => idsOf(container)));
  return attempts.map((attempt) => {
    const { container } = attempt;
    const check = { platform, name: nameOf(container), need: container.command.need };
    if ("why" in attempt) return notDone(check, attempt.why, attempt.hint);
    const { tried, verdict } = attempt;
    return {
      ...check,
      faults: verdict ? [faultOf(tried, verdict, shown, mask)] : [],
      start: { verified: tried.diagnosis.kind === "ready", routes: [] },
      settles: idsOf(container).filter((id) => !doubted.has(id)),
    };
  });
}

const nameOf = ({ label }: PodContainer): string => `trial start of ${label}`;

/** Starts a pod again from the previous release. It returns nothing without a baseline. */
function baselineRunner(
  { host, cluster, plan }: Setup,
  { subject, baseline }: PlatformPlan,
): (pod: Pod, now: Tried[]) => Promise<Tried[]> {
  if (!baseline) return async () => [];
  const trial = new PlatformTrial(host, baseline.image, baseline.subject, cluster);
  return async ({ id }, now) => {
    if (baseline.subject.image.configBlob.digest === subject.image.configBlob.digest) return now;
    const pod = baseline.pods.find((each) => each.id === id);
    if (!pod?.containers.some(canStart)) return [];
    // A baseline that fails in the same way, only a little later, must not count as one that stays up.
    const ended = now.filter((each) => needsBaseline(each) && (each.seen.exit || each.seen.services.keepDying));
    const slowest = Math.max(0, ...ended.map(({ seen }) => seen.seconds));
    const before = await trial.run(pod, Math.max(plan.trialSeconds, Math.min(3 * slowest, slowest + 10)));
    return "unmappedId" in before ? [] : before;
  };
}

/** An image in a file has no name until the user loads it. */
function nameForDocker(name: ImageName): string {
  if (name.transport === "files") return "IMAGE";
  return name.transport === "registry" ? name.text.replace("docker://", "") : name.name.replace(/^\[.*\]/, "");
}
