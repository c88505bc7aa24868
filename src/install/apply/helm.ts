// Charts are installed by the user's own helm, which can see no cluster but the trial's.

import { resolve } from "node:path";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { findProgram, runProgram } from "../../foundation/programs.ts";
import { helmEnvironment } from "../../kubernetes/sources/render.ts";
import type { Chart } from "../release/release.ts";

/** Longer than the trial waits. */
const LIMIT_MINUTES = 15;

export interface HelmCall {
  verb: "install" | "upgrade";
  chart: Chart;
  releaseName: string;
  namespace: string;
  kubeconfig: string;
  signal: AbortSignal;
}

/** Returns helm's error, if it fails. It waits for the chart's hooks. */
export async function runHelm(context: RunContext, call: HelmCall): Promise<string | undefined> {
  const { verb, chart, releaseName, namespace, kubeconfig, signal } = call;
  const helm = findProgram("helm");
  if (!helm) throw new GateError("helm is not on PATH");
  const args = [
    verb,
    releaseName,
    resolve(chart.path),
    `--namespace=${namespace}`,
    `--timeout=${LIMIT_MINUTES}m`,
    ...chart.values.flatMap((file) => ["--values", resolve(file)]),
  ];
  const env = helmEnvironment(context, kubeconfig);
  const { ok, errorText } = await runProgram(context, helm, args, { env, signal, limitMs: LIMIT_MINUTES * 60_000 });
  return ok ? undefined : errorText.replace(/^.*?\bError: ((INSTALLATION|UPGRADE) FAILED: )?/, "");
}
