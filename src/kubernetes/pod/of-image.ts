import { serviceAccountVolume } from "./injected.ts";
import type { Command, ImageDefaults, Pod, PodContainer, Port, Probe } from "./model.ts";
import { plainWord, providedVariables } from "./values.ts";

/** Stands for the image's own command, where no workload says how it is run. */
export function podOfImage({ entrypoint, cmd, healthcheck, ports, container: setting }: ImageDefaults): Pod {
  const label = entrypoint.length > 0 ? "ENTRYPOINT" : "CMD";
  const commandOf = (by: string, argv: string[]): Command => ({ need: { by }, words: argv.map(plainWord) });
  const probe: Probe = {
    name: "HEALTHCHECK",
    action: { kind: "exec", command: commandOf("HEALTHCHECK", healthcheck) },
    timeoutSeconds: 30,
    allowedSeconds: 0,
  };
  const container: PodContainer = {
    id: label,
    name: "",
    label,
    role: "main",
    isOurs: true,
    setting,
    command: commandOf(label, [...entrypoint, ...cmd]),
    laterCommands: [],
    probes: healthcheck.length > 0 ? [probe] : [],
    ports: ports.flatMap(exposed),
    variables: providedVariables(setting),
    unlisted: [],
    volumes: [serviceAccountVolume()],
    writes: [],
    mustStayUp: false,
    stdin: false,
    tty: false,
    hostAccess: [],
  };
  return {
    id: 0,
    label,
    name: "trial-0",
    hostAliases: [],
    namespace: "default",
    serviceAccount: "default",
    labels: new Map(),
    annotations: new Map(),
    // Docker opens all ports.
    firstOpenPort: 0,
    containers: [container],
    hasUnknownInit: false,
  };
}

function exposed(text: string): Port[] {
  const [, port, protocol = "tcp"] = /^(\d+)(?:\/(tcp|udp))?$/.exec(text.toLowerCase()) ?? [];
  return port ? [{ port: Number(port), protocol: protocol as Port["protocol"] }] : [];
}
