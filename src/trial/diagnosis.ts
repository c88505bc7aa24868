// How far one container got, judged by itself. Facts decide; its output explains, and decides only where they cannot.

import type { Exit } from "../containers/container.ts";
import type { Launch } from "../containers/launch.ts";
import { LARGEST_VOLUME } from "../containers/mounts.ts";
import type { Rule, SourceLocation } from "../domain/findings.ts";
import { GateError } from "../foundation/errors.ts";
import { formatBytes, someOf } from "../foundation/wording.ts";
import type { Pod, PodContainer, Probe } from "../kubernetes/pod/model.ts";
import { BY_EXIT_CODE, type Match, matchLine, REFUSED } from "./failure/known.ts";
import { type LastWords, lastWordsOf, linesOf } from "./failure/last-words.ts";
import { API_SERVER, isAboutNetwork } from "./failure/network.ts";
import { variablesIn, type Withheld } from "./failure/withheld.ts";
import { SUPERVISORD_EXIT } from "./watch/services.ts";
import { isOpen, type Observation } from "./watch/watch.ts";

export interface Diagnosis {
  /**
   * - `ready`: it does all that its manifest or image declares.
   * - `certain`: it fails wherever it runs.
   * - `failed`: any other failure.
   * - `waiting`: it needs its cluster or the network.
   * - `unready`: it neither failed nor became ready.
   * - `unseen`: the trial could not see whether it works.
   */
  kind: "ready" | "certain" | "failed" | "waiting" | "unready" | "unseen";
  says: string;
  /** What the trial lacks, and the failure points at. */
  lacks?: string | undefined;
  /** What the trial lacks, and could be the cause, although nothing points at it. */
  mayLack?: string | undefined;
  /** The line of its output that gives the cause. */
  line?: string | undefined;
  match?: Match | undefined;
  hint?: string | undefined;
  rule?: Rule;
  source?: SourceLocation | undefined;
}

export interface Case {
  pod: Pod;
  container: PodContainer;
  launch: Launch;
  seen: Observation;
  withheld: Withheld;
}

export const CLUSTER = "its cluster";
export const NETWORK = "the network";
export const NO_SPACE = /no space left on device/i;
export const HELP = /^\s*usage\b/i;
export const UNSET =
  /required|not (set|defined)|unset|unbound|missing|must be (set|defined)|KeyError|NotPresent|please set/i;
/** Whether a pod may use them depends on its runtime. */
export const LOW_PORT = /(listen|bind).*:\d{1,3}\b.*permission denied|EACCES: permission denied \S*:\d{1,3}$/i;

export function diagnose(given: Case): Diagnosis {
  const { exit, stdout, stderr, wroteTooMuch } = given.seen;
  if (wroteTooMuch) return { kind: "unseen", says: "it reached the trial's limit on disk space" };
  if (exit && "code" in exit && exit.isOutOfMemory)
    return { kind: "unseen", says: "it reached the trial's limit on memory" };
  const diagnosis = exit ? afterExit(given, exit) : whileRunning(given);
  const line = [stderr, stdout]
    .flatMap(({ text }) => linesOf(text))
    .findLast((each) => NO_SPACE.test(each) && !each.includes("/dev/shm"));
  if (!line) return diagnosis;
  // A file that is too large as a whole may leave its volume empty.
  const fullMount = given.seen.fullMount ?? given.launch.mounts.find(({ path }) => line.includes(`${path}/`));
  if (fullMount) {
    const says = `it filled ${fullMount.path}, which holds ${formatBytes(fullMount.mostBytes)}`;
    if (fullMount.mostBytes === LARGEST_VOLUME) return { kind: "unseen", says: `${says} in a trial`, line };
    return { kind: "failed", says, line, hint: "raise the volume's sizeLimit, or write less" };
  }
  if (diagnosis.kind === "ready") return diagnosis;
  throw new GateError(
    `the engine's disk is full, so the trial start of ${given.container.label} shows nothing. Free some space`,
  );
}

function afterExit(given: Case, exit: Exit): Diagnosis {
  const { container, seen, withheld } = given;
  if ("refusal" in exit) {
    const line = exit.refusal;
    const lacks = /operation not permitted/i.test(line) ? withheld.namedIn([line]) : undefined;
    if (lacks) return { kind: "failed", says: REFUSED.says(""), lacks, line };
    return known({ failure: REFUSED, culprit: matchLine(line)?.culprit ?? "" }, line, withheld);
  }
  if (exit.code !== 0) return failure(given, exit.code, `it exited with ${exit.code}`);
  if (container.mustStayUp) {
    const diagnosis = failure(given, 0, "it exited with 0, so its pod would restart it again and again");
    return { hint: "keep the main program in the foreground, or run it as a Job", ...diagnosis };
  }
  const help = [seen.stdout, seen.stderr].flatMap(({ text }) => linesOf(text)).find((line) => HELP.test(line));
  if (help) return { kind: "unready", says: "it only printed its help", line: help, lacks: withheld.namedIn([help]) };
  const isServer = !container.setting.isInPod && container.ports.length + container.probes.length > 0;
  if (!isServer) return { kind: "ready", says: "it exited with 0" };
  const says = "it exited with 0, although the image has EXPOSE or HEALTHCHECK";
  const diagnosis = failure(given, 0, says);
  return diagnosis.kind === "failed" ? { ...diagnosis, kind: "unready" } : diagnosis;
}

function whileRunning(given: Case): Diagnosis {
  const { container, seen } = given;
  const { listeners, services, probe, isRetrying, seconds } = seen;
  if (services.keepDying) {
    const exitCode = Number(Array.from(seen.stdout.text.matchAll(new RegExp(SUPERVISORD_EXIT, "g"))).at(-1)?.[1] ?? 1);
    const diagnosis = failure(given, exitCode, "it keeps ending");
    return {
      ...diagnosis,
      says: `a service under ${services.supervisor ?? "its supervisor"} is dead: ${diagnosis.says}`,
    };
  }
  if (probe) return afterProbe(given, probe);
  if (container.probes.length > 0) return { kind: "ready", says: "it became ready" };
  const open = container.ports.filter((port) => isOpen(port, listeners ?? [])).map(({ port }) => `${port}`);
  if (open.length > 0) return { kind: "ready", says: `it listens on ${someOf(open)}` };
  if (isRetrying) return waiting(seen);
  const after = `after ${Math.round(seconds)} s`;
  if (container.role === "init") return unready(given, `it had not ended ${after}`);
  if (container.ports.length > 0) {
    if (!listeners) return { kind: "unseen", says: "only an amd64 or arm64 host can see whether it listens" };
    return unready(given, `it did not listen on ${someOf(container.ports.map(({ port }) => `${port}`))} ${after}`);
  }
  if (services.supervisor && !services.areRunning)
    return unready(given, `no service runs under ${services.supervisor}`);
  return { kind: "ready", says: "it kept running, and declares no probe or port" };
}

function afterProbe(given: Case, { probe, result }: NonNullable<Observation["probe"]>): Diagnosis {
  const { pod, container, seen, withheld } = given;
  const { name, source, action } = probe;
  if (result.kind === "not-run") return { kind: "unseen", says: `its ${name} was not run: ${result.says}` };
  if (seen.isRetrying && result.kind !== "wrong" && !seen.passesOn) return waiting(seen);
  const isServing = seen.listeners?.some(({ protocol }) => protocol === "tcp");
  const says = `its ${name} fails: ${result.says}${result.kind === "closed" ? portsInstead(seen, action) : ""}`;
  const sidecar = pod.containers.find(({ role, isOurs }) => role !== "init" && !isOurs);
  if (result.kind === "closed" && sidecar)
    return { kind: "unseen", says: `${says}. That may be the port of ${sidecar.name}, which is not started` };
  const found = {
    rule: "probe-failed",
    source,
    hint: `correct the port or the path in the ${name}, or make the program serve them`,
  } as const;
  if (result.kind === "failed" || !isServing) return { ...unready(given, says), ...found, hint: undefined };
  if (seen.isBusy && !seen.passesOn) return { kind: "unseen", says: `${says}. It may still be starting` };
  if (seen.askedForNetwork) return { kind: "failed", says, lacks: waiting(seen).lacks, ...found };
  // A sidecar that this image runs too may have crashed for lack of something, and taken the port with it.
  const mayLack =
    withheld.configuration ??
    (result.kind === "closed" && pod.containers.some((each) => each !== container && each.role !== "init")
      ? "what its other containers need"
      : undefined);
  return { kind: mayLack || seen.isBusy ? "failed" : "certain", says, mayLack, ...found };
}

function portsInstead({ listeners = [], passesOn }: Observation, action: Probe["action"]): string {
  const served = listeners.filter(({ protocol }) => protocol === "tcp");
  if (passesOn) return `, but it passes on port ${passesOn}`;
  if (served.some(({ port, isLoopbackOnly }) => "port" in action && port === action.port && isLoopbackOnly))
    return ", except on 127.0.0.1";
  return served.length > 0 ? `, and it listens on ${someOf([...new Set(served.map(({ port }) => `${port}`))])}` : "";
}

function unready({ seen, withheld }: Case, says: string): Diagnosis {
  if (seen.isBusy) return { kind: "unseen", says: `${says}, and was still working` };
  if (seen.askedForNetwork) return waiting(seen);
  return {
    kind: "unready",
    says,
    lacks: withheld.namedIn([...lastWordsOf([seen.stderr, seen.stdout]).lines, seen.probe?.result.says ?? ""]),
  };
}

function waiting({ stdout, stderr, exit }: Observation): Diagnosis {
  const lines = [stderr, stdout].flatMap(({ text }) => linesOf(text));
  const lacks = lines.some((line) => API_SERVER.test(line)) ? CLUSTER : NETWORK;
  return {
    kind: "waiting",
    says: `it ${exit ? "ran until it needed" : "is waiting for"} ${lacks}`,
    lacks,
    line: lines.findLast(isAboutNetwork),
  };
}

/** `says` is for a failure of no known kind. */
function failure({ container, seen, withheld }: Case, exitCode: number, says: string): Diagnosis {
  const words = lastWordsOf([seen.stderr, seen.stdout]);
  const { line, lines, isCrash } = words;
  const match = matchOf(words, exitCode);
  if (match && /option|argument/.test(match.failure.kind)) return known(match, line, withheld);
  if (lines.some(isAboutNetwork) && !words.match) return waiting(seen);
  if (match) {
    const diagnosis = known(match, line, withheld);
    // It may be something that it failed to download.
    const mayBeFetched =
      seen.askedForNetwork && diagnosis.kind === "certain" && /program|code|missing-path/.test(match.failure.kind);
    return mayBeFetched ? { ...diagnosis, kind: "failed", mayLack: NETWORK } : diagnosis;
  }
  const lacks = withheld.namedIn(lines);
  const variable =
    lacks || !UNSET.test(line) ? undefined : variablesIn(line).find((name) => !container.setting.env.has(name));
  if (variable) {
    const hint = "set it in the workload, or list it in `provided` as $NAME if something else sets it";
    return { kind: "failed", says: `it needs the variable ${variable}, which its pod does not set`, line, hint };
  }
  if (LOW_PORT.test(line)) {
    const hint = "use a port from 1024 up, or set the sysctl net.ipv4.ip_unprivileged_port_start in the pod";
    return {
      kind: container.hostAccess.includes("hostNetwork") ? "certain" : "failed",
      says: "its user may not listen on that port",
      line,
      hint,
    };
  }
  // A program that gives up says so in its own words, or in none.
  if (seen.askedForNetwork && !isCrash && exitCode < 126) return waiting(seen);
  return { kind: "failed", says, lacks, line };
}

function matchOf({ match, line }: LastWords, exitCode: number): Match | undefined {
  const failure = BY_EXIT_CODE.get(exitCode);
  return match ?? (failure && { failure, culprit: matchLine(line)?.culprit ?? "" });
}

function known(match: Match, line: string, withheld: Withheld): Diagnosis {
  const {
    failure: { says, hint },
    culprit,
  } = match;
  const cause = withheld.causeOf(match, line);
  const common = { says: says(culprit), line, match, hint };
  if (!cause) return { kind: "certain", ...common };
  return { kind: "failed", ...common, lacks: cause };
}
