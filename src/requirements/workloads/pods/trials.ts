import { isKnown } from "../../../domain/unknown.ts";
import type { ImageConfig } from "../../../image/config.ts";
import type { TrialPod, TrialStart } from "../../trial.ts";
import { mainCommand } from "./commands.ts";
import type { ConfigMaps } from "./config-maps.ts";
import { downwardValue, namespaceOf } from "./downward.ts";
import { Environment } from "./environment.ts";
import { isTrue, mustStayUp, type PodContainer, textOf } from "./pods.ts";
import type { ResolvedContainer } from "./setting.ts";
import { trialVolumes } from "./trial-volumes.ts";

/** Linux's own value, which CRI-O and containerd 1.x leave as it is. */
const FIRST_OPEN_PORT = "1024";

/** `provided` has the variables from the input of that name. */
export function trialPods(
  containers: ResolvedContainer[],
  configMaps: ConfigMaps,
  config: ImageConfig,
  provided: TrialStart["variables"],
): TrialPod[] {
  const startOf = (container: ResolvedContainer, siblings: ResolvedContainer[]): TrialStart => {
    const { pod, item, role, setting } = container;
    const environment = new Environment(container, configMaps, (source) => downwardValue(pod, source));
    const { need, argv, lines } = mainCommand(container, environment, config);
    return {
      need,
      argv,
      lines,
      container: setting,
      variables: [...new Map([...provided, ...environment.variables])],
      madeUp: [...setting.env].flatMap(([name, value]) => (isKnown(value) ? [] : name)),
      volumes: trialVolumes(container, environment, configMaps, siblings),
      pod: {
        namespace: namespaceOf(pod),
        isInit: role === "init",
        mustStayUp: mustStayUp(container),
        stdin: isTrue(textOf(item.get("stdin"))),
        tty: isTrue(textOf(item.get("tty"))),
        firstOpenPort: firstOpenPortOf(container),
        hostAccess: hostAccessOf(container),
        hasHiddenVariables: environment.hasHiddenSources || setting.otherVariables?.includes("*") === true,
      },
    };
  };
  const byPod = new Map<unknown, ResolvedContainer[]>();
  for (const each of containers) byPod.set(each.pod, [...(byPod.get(each.pod) ?? []), each]);
  return Array.from(byPod.values(), (siblings) => siblings.map((each) => startOf(each, siblings)));
}

function firstOpenPortOf({ pod }: PodContainer): string {
  const setting = pod.spec
    .get("securityContext", "sysctls")
    ?.list?.find((each) => /^net.ipv4.ip_unprivileged_port_start$/.test(each.get("name")?.text ?? ""));
  if (!setting) return FIRST_OPEN_PORT;
  return /^\d{1,4}$/.exec(textOf(setting.get("value")) ?? "")?.[0] ?? "0";
}

function hostAccessOf({ pod, item }: PodContainer): string[] {
  const devices = [...(item.get("resources", "limits")?.map?.keys() ?? [])].filter((name) =>
    /\/|^hugepages/.test(name),
  );
  return [
    ...(isTrue(textOf(item.get("securityContext", "privileged"))) ? ["privileged"] : []),
    ...["hostNetwork", "hostPID", "hostIPC"].filter((key) => isTrue(textOf(pod.spec.get(key)))),
    ...(item.get("volumeDevices") ? ["volumeDevices"] : []),
    ...devices,
  ];
}
