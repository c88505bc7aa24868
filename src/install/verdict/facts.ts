// What the rules conclude from an observation, and share.

import type { Evidence, SourceLocation } from "../../domain/findings.ts";
import { shorten } from "../../foundation/wording.ts";
import { groupOf, labelOf, type ObjectName } from "../api/objects.ts";
import type { Request } from "../control-plane/audit.ts";
import type { Applied, ContainerSeen, PodSeen, RolloutRecord, Run } from "../observation.ts";
import type { ObjectManifest } from "../release/manifest.ts";
import { objectsOf } from "../release/release.ts";
import { complaintsOf, type ExitCause, endingOf, logLine } from "./logs.ts";

/** What the operator did about one sample. */
export interface Work {
  sample: Applied;
  created: Pick<ObjectName, "kind" | "name">[];
  /** It wrote to the sample or to an object of the sample's, or recorded an event about it. */
  isTouched: boolean;
}

/** A container that has ended, and has not done well since. */
export interface FailedStart extends ExitCause {
  pod: PodSeen;
  container: ContainerSeen;
  run: Run;
  /** Those of its pod's last failed start. */
  requests: Request[];
}

/** A restart must last this much longer than twice the failed start, to count as a recovery. */
const STABLE = 8;
const RETRIES = 3;
const LOST_RACE = /has been modified|already exists|conflict/i;

export const isWrite = ({ verb, isDryRun }: Request): boolean =>
  !isDryRun && ["create", "update", "patch", "delete", "deletecollection"].includes(verb);

/** Requests that go on whether or not the operator does its work. */
export const isRoutine = ({ resource }: Request): boolean =>
  /^(leases|events|\w+reviews|\w*kopfpeerings)$/.test(resource);

/** A client that asks again after some seconds is waiting for something, and not just looking. */
export const isRepeated = ({ count, first, last }: Request): boolean => count > 1 && last - first > 4;

export const isHandled = ({ created, isTouched }: Work): boolean => isTouched || created.length > 0;

export const hasFailed = ({ isTask }: ContainerSeen, { exit }: Run): boolean =>
  exit !== undefined && !(isTask && "code" in exit && exit.code === 0);

export class Facts {
  readonly objects: ObjectManifest[];
  readonly work: Work[];
  readonly failures: FailedStart[];

  constructor(readonly seen: RolloutRecord) {
    this.objects = objectsOf(seen.release);
    this.work = this.workOnSamples();
    this.failures = seen.pods.flatMap((pod) => pod.containers.flatMap((each) => this.failureOf(pod, each) ?? []));
  }

  /** It was given work, and did none. */
  get isIdle(): boolean {
    return this.work.length > 0 && !this.work.some(isHandled);
  }

  /** The pods of the release itself. */
  get operators(): PodSeen[] {
    return this.seen.pods.filter(({ isCreated, isDeleted }) => !isCreated && !isDeleted);
  }

  /** The last of the errors that the operator keeps logging about an object. A lost race is logged too, and passes. */
  complaintAbout({ name }: Pick<ObjectName, "name">): string | undefined {
    const lines = this.operators
      .flatMap(({ containers }) => containers.flatMap(({ runs }) => complaintsOf(runs.at(-1))))
      .filter((line) => line.split(/[^\w.-]+/).includes(name) && !LOST_RACE.test(line));
    return lines.length >= RETRIES ? lines.at(-1) : undefined;
  }

  /** What shows that the operator fails at a sample, if that has led to no object. */
  troubleWith({ sample, created }: Work): Evidence | undefined {
    if (created.length > 0) return undefined;
    if (sample.failure) return { label: "status", text: shorten(sample.failure, 600) };
    return logLine(this.complaintAbout(sample.manifest))[0];
  }

  kindOf({ group, resource }: Request): string | undefined {
    return this.seen.served.find((each) => groupOf(each.apiVersion) === group && each.resource === resource)?.kind;
  }

  manifestOf({ kind, name }: Pick<ObjectName, "kind" | "name">): ObjectManifest | undefined {
    return this.objects.find((each) => each.kind === kind && each.name === name);
  }

  sourceOf(object: Pick<ObjectName, "kind" | "name"> | undefined): { source?: SourceLocation } {
    const source = object && this.manifestOf(object)?.item.source;
    return source ? { source } : {};
  }

  podOf(request: Request): PodSeen | undefined {
    return this.seen.pods.find(({ uid }) => uid === request.pod);
  }

  /** "Deployment manager" */
  senderOf(request: Request): string {
    const pod = this.podOf(request);
    return pod ? labelOf(pod.workload) : "the operator";
  }

  /** The failure that seems to have followed from this request: its last error names it, or nothing was asked after it. */
  failureAfter(request: Request, names: string[]): FailedStart | undefined {
    return this.failures.find(({ requests, line, reason }) => {
      if (reason || !requests.includes(request)) return false;
      const isLast = requests.every((other) => other.last <= request.last || (isRoutine(other) && other.code < 300));
      return isLast || names.some((name) => name && line.toLowerCase().includes(name.toLowerCase()));
    });
  }

  private failureOf(pod: PodSeen, container: ContainerSeen): FailedStart | undefined {
    const { now, pods, requests } = this.seen;
    const [run, current] = [container.runs.findLast((each) => hasFailed(container, each)), container.runs.at(-1)];
    if (!run || !current || (pod.isDeleted && !container.isTask)) return undefined;
    const { startedAt, endedAt = now } = run;
    const siblings = pods
      .filter(({ workload }) => labelOf(workload) === labelOf(pod.workload))
      .flatMap(({ containers }) => containers.filter(({ name }) => name === container.name));
    const hasRecovered = container.isTask
      ? siblings.some(({ runs }) => runs.some((each) => each.exit && !hasFailed(container, each)))
      : current !== run && now - current.startedAt > 2 * (endedAt - startedAt) + STABLE;
    if (hasRecovered) return undefined;
    // An event may arrive just after the exit.
    const own = requests.filter((each) => each.pod === pod.uid && each.last >= startedAt && each.first < endedAt + 0.5);
    return { pod, container, run, requests: own, ...endingOf(container, run) };
  }

  private workOnSamples(): Work[] {
    const { samples, requests, builtIn } = this.seen;
    const accepted = samples.filter(({ refusal }) => !refusal);
    // A Secret beside a custom resource is only there for that resource.
    const custom = samples.filter(({ manifest }) => !builtIn.includes(groupOf(manifest.apiVersion)));
    const subjects = custom.length > 0 ? accepted.filter((each) => custom.includes(each)) : accepted;
    const writes = requests.filter((each) => isWrite(each) && each.code < 300);
    const isAbout = (write: Request, { uid, at, manifest }: Applied): boolean =>
      write.last >= at &&
      ((uid !== undefined && write.concerns?.includes(uid)) ||
        (!isRoutine(write) && write.name.includes(manifest.name)));
    // What names no sample is credited to those that the operator had read by then.
    const unclaimed = writes.filter((write) => !isRoutine(write) && !subjects.some((each) => isAbout(write, each)));
    const readAt = ({ manifest }: Applied): number =>
      Math.min(
        ...requests.flatMap((each) => (each.code < 300 && this.kindOf(each) === manifest.kind ? each.first : [])),
      );
    return subjects.map((sample) => {
      const since = Math.max(sample.at, readAt(sample));
      const own = writes.filter((write) => isAbout(write, sample));
      const all = [...own, ...unclaimed.filter(({ first, code }) => first >= since && code === 201)];
      const created = all
        .filter((each) => each.code === 201 && !each.subresource && !isRoutine(each))
        .map((each) => ({ kind: this.kindOf(each) ?? each.resource, name: each.name }));
      return {
        sample,
        created: [...new Map(created.map((each) => [labelOf(each), each])).values()],
        isTouched: own.length > 0,
      };
    });
  }
}
