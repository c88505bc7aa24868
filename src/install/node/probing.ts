import { setTimeout as sleep } from "node:timers/promises";
import { listenersOf } from "../../containers/network.ts";
import { type ProbeTarget, runProbe } from "../../containers/probes.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Probe } from "../../kubernetes/pod/model.ts";
import { now } from "../control-plane/audit.ts";
import { API_PORTS } from "../control-plane/configuration.ts";
import type { ContainerSeen, ProbeSeen } from "../observation.ts";

/** In seconds. Initial delays are not waited out: a probe that passes early does no harm. */
const WHILE_FAILING = 0.25;
/** Starting a program in a container is slow. */
const WHILE_EXEC_FAILS = 1;
const ONCE_PASSED = 2;
/** The kubelet's default for a probe that has passed before. */
const FAILURES_IN_A_ROW = 3;

/**
 * Keeps `seen` up to date until `signal` aborts. A failed liveness probe is reported, and kills nothing:
 * on a busy machine, that would end a program that is only slow.
 */
export async function watchProbes(
  probes: Probe[],
  target: ProbeTarget,
  seen: ContainerSeen,
  onChange: () => void,
  signal: AbortSignal,
): Promise<void> {
  seen.probes = probes.map(({ name, allowedSeconds }) => ({
    name,
    failure: "it was never asked",
    allowed: allowedSeconds,
  }));
  const update = (): void => {
    const isReady = seen.probes.every(({ name, failure }) => name === "livenessProbe" || failure === undefined);
    if (signal.aborted || isReady === (seen.readyAt !== undefined)) return;
    seen.readyAt = isReady ? now() : undefined;
    onChange();
  };
  const follow = async (probe: Probe, state: ProbeSeen): Promise<void> => {
    for (let failures = FAILURES_IN_A_ROW; !signal.aborted; ) {
      const { kind, says } = await runProbe(probe, target);
      const elsewhere = kind === "closed" ? await openPortsOf(target) : "";
      failures = kind === "passed" || kind === "not-run" ? 0 : failures + 1;
      if (failures === 0 || failures >= FAILURES_IN_A_ROW)
        state.failure = failures === 0 ? undefined : says + elsewhere;
      update();
      if (failures === 0 && probe.name === "startupProbe") return;
      const pause =
        state.failure === undefined ? ONCE_PASSED : probe.action.kind === "exec" ? WHILE_EXEC_FAILS : WHILE_FAILING;
      await sleep(pause * 1000, undefined, { signal }).catch(() => {});
    }
  };
  update();
  await Promise.all(probes.map((probe, index) => follow(probe, seen.probes[index] as ProbeSeen)));
}

async function openPortsOf({ relay }: ProbeTarget): Promise<string> {
  const listeners = relay ? await listenersOf(relay) : [];
  const own = listeners.filter(({ protocol, port }) => protocol === "tcp" && !Object.values(API_PORTS).includes(port));
  const ports = new Set(own.map(({ port, isLoopbackOnly }) => (isLoopbackOnly ? `127.0.0.1:${port}` : `${port}`)));
  return ports.size > 0 ? `, and it listens on ${someOf([...ports])}` : "";
}
