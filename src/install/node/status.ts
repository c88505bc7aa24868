import type { JsonObject } from "../../foundation/json.ts";
import type { ApiContainer, ApiPod } from "../api/objects.ts";
import type { ContainerSeen } from "../observation.ts";
import { NODE } from "./values.ts";

/** A container of another image is reported as if it did its part. */
function stateOf(
  seen: ContainerSeen | undefined,
  isTask: boolean,
): { exitCode?: number; hasStarted: boolean; isReady: boolean } {
  if (!seen) return isTask ? { exitCode: 0, hasStarted: true, isReady: false } : { hasStarted: true, isReady: true };
  const run = seen.runs.at(-1);
  const exit = run?.exit && { exitCode: "code" in run.exit ? run.exit.code : 128 };
  return { ...exit, hasStarted: run !== undefined, isReady: seen.readyAt !== undefined };
}

/** What the kubelet reports of a pod. Rollouts, Jobs and helm's hooks wait for it. */
export function statusOf({ spec }: ApiPod, seen: ContainerSeen[], ip: string, time: string): JsonObject {
  const { containers, initContainers = [], restartPolicy } = spec;
  const describe = ({ name, image }: ApiContainer, isTask: boolean) => {
    const own = seen.find((each) => each.name === name);
    const { exitCode, hasStarted, isReady } = stateOf(own, isTask);
    const isOver = exitCode !== undefined && (own?.isTask ?? isTask) && (exitCode === 0 || restartPolicy === "Never");
    const isRunning = hasStarted && exitCode === undefined;
    const state = {
      running: isRunning ? { startedAt: time } : null,
      terminated: isOver
        ? { exitCode, reason: exitCode === 0 ? "Completed" : "Error", startedAt: time, finishedAt: time }
        : null,
      waiting: isRunning || isOver ? null : { reason: hasStarted ? "CrashLoopBackOff" : "ContainerCreating" },
    };
    return {
      name,
      image,
      imageID: "",
      state,
      ready: isReady,
      started: isRunning,
      restartCount: Math.max((own?.runs.length ?? 0) - 1, 0),
    };
  };
  const init = initContainers.map((each) => describe(each, true));
  const main = containers.map((each) => describe(each, restartPolicy !== "Always"));
  const hasFailed = ({ state }: (typeof main)[number]): boolean => Boolean(state.terminated?.exitCode);
  const isInitialized = init.every((each) => (each.state.terminated ? !hasFailed(each) : each.ready));
  const isOver = init.some(hasFailed) || (isInitialized && main.every(({ state }) => state.terminated));
  const isReady = isInitialized && main.every(({ ready }) => ready);
  const isWaiting = !isInitialized || main.some(({ state }) => state.waiting?.reason === "ContainerCreating");
  const conditions = { PodScheduled: true, Initialized: isInitialized, ContainersReady: isReady, Ready: isReady };
  return {
    phase: isOver ? ([...init, ...main].some(hasFailed) ? "Failed" : "Succeeded") : isWaiting ? "Pending" : "Running",
    conditions: Object.entries(conditions).map(([type, holds]) => ({
      type,
      status: holds ? "True" : "False",
      lastTransitionTime: time,
    })),
    hostIP: NODE.ip,
    podIP: ip,
    podIPs: [{ ip }],
    startTime: time,
    initContainerStatuses: init,
    containerStatuses: main,
  };
}
