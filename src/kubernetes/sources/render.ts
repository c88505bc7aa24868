import { resolve } from "node:path";
import { escapeMarks } from "../../domain/unknown.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { enforce } from "../../foundation/limits.ts";
import { findProgram, runProgram } from "../../foundation/programs.ts";
import type { WorkloadSource } from "./find-files.ts";

const LONGEST_RELEASE_NAME = 53;

const RENDERERS = {
  chart: { tools: [["helm", "template"]], instead: "helm template -f values.yaml CHART" },
  kustomization: {
    tools: [
      ["kustomize", "build"],
      ["kubectl", "kustomize"],
    ],
    instead: "kustomize build FOLDER",
  },
};

/** With this, helm knows of no cluster but the one in `kubeconfig`, and leaves the user's cache of clusters alone. */
export function helmEnvironment(context: RunContext, kubeconfig: string): NodeJS.ProcessEnv {
  const isKept = ([name]: [string, unknown]): boolean =>
    !/^(HELM_(KUBE|NAMESPACE|DRIVER)|KUBERNETES_|POD_NAMESPACE$)/.test(name);
  const own = { KUBECONFIG: kubeconfig, KUBECACHEDIR: context.temporaryPath("kube-cache") };
  return { ...Object.fromEntries(Object.entries(process.env).filter(isKept)), ...own };
}

/**
 * Names each chart's release as the chart is named, which is what users are told to do. With another name, most charts
 * put both into their objects' names, and those may then be too long. A chart that helm cannot read fails when it is rendered.
 */
export async function withReleaseNames(context: RunContext, sources: WorkloadSource[]): Promise<WorkloadSource[]> {
  const helm = findProgram("helm");
  const named = async (source: WorkloadSource): Promise<WorkloadSource> => {
    if (source.kind !== "chart" || !helm) return source;
    const env = helmEnvironment(context, context.temporaryPath("no-kubeconfig"));
    const { stdout } = await runProgram(context, helm, ["show", "chart", resolve(source.path)], { env });
    const words = /^name: (.*)/m
      .exec(stdout)?.[1]
      ?.toLowerCase()
      .slice(0, LONGEST_RELEASE_NAME)
      .match(/[a-z\d]+/g);
    return { ...source, releaseName: words?.join("-") };
  };
  return Promise.all(sources.map(named));
}

/** `values` are a chart's values files. */
export async function render(
  context: RunContext,
  kind: keyof typeof RENDERERS,
  path: string,
  { values = [], releaseName }: { values?: string[]; releaseName?: string } = {},
): Promise<string> {
  const { tools, instead } = RENDERERS[kind];
  const cannot = (why: string, advice = ""): GateError =>
    new GateError(
      `cannot render the ${kind} ${path}: ${why}. ${advice}You can pass rendered output instead: ${instead} > rendered.yaml`,
    );
  const [name = "", verb = ""] = tools.find(([tool = ""]) => findProgram(tool)) ?? [];
  if (!name) throw cannot(`${tools.map(([tool]) => tool).join(" or ")} is not on PATH`);
  // An absolute path cannot be taken for a flag, a chart repository or a URL.
  const args = [
    verb,
    ...(releaseName ? [releaseName] : []),
    resolve(path),
    ...values.flatMap((file) => ["--values", file]),
  ];
  const { ok, stdout, errorText } = await runProgram(context, findProgram(name) as string, args, {
    env: helmEnvironment(context, context.temporaryPath("no-kubeconfig")),
  });
  const advice = kind === "chart" && values.length === 0 ? "If it needs values, give them in helm-values. " : "";
  if (!ok) throw cannot(errorText.replace(/\s*Use --debug.*/, ""), advice);
  enforce("yamlSize", stdout.length, `the output of ${name} for ${path}`);
  return escapeMarks(stdout);
}
