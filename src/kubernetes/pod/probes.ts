import type { Item } from "../../documents/item.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { textOf } from "../fields.ts";
import type { Command, Port, Probe } from "./model.ts";
import type { ContainerSpec } from "./templates.ts";

/** In the order in which the kubelet starts them. */
export const PROBES = ["startupProbe", "livenessProbe", "readinessProbe"];

export function portsOf({ item }: ContainerSpec): (Port & { name?: string | undefined })[] {
  return (item.get("ports")?.list ?? []).flatMap((entry) => {
    const [port, protocol] = [
      Number(textOf(entry.get("containerPort"))),
      (textOf(entry.get("protocol")) ?? "TCP").toLowerCase(),
    ];
    return port > 0 && (protocol === "tcp" || protocol === "udp")
      ? { port, protocol, name: textOf(entry.get("name")) }
      : [];
  });
}

/** `commandOf` reads the command of an exec probe. */
export function probesOf(container: ContainerSpec, commandOf: (name: string) => Command | undefined): Probe[] {
  return PROBES.flatMap((name): Probe[] => {
    const probe = container.item.get(name);
    if (!probe || probe.map?.size === 0) return [];
    const setting = (key: string, otherwise: number): number => Number(textOf(probe.get(key))) || otherwise;
    const tries = name === "startupProbe" ? setting("periodSeconds", 10) * setting("failureThreshold", 3) : 0;
    const command = commandOf(name);
    return [
      {
        name,
        source: probe.keySource,
        action: command ? { kind: "exec", command } : networkAction(container, probe),
        timeoutSeconds: setting("timeoutSeconds", 1),
        allowedSeconds: setting("initialDelaySeconds", 0) + tries,
      },
    ];
  });
}

function networkAction(container: ContainerSpec, probe: Item): Probe["action"] {
  const [http, grpc] = [probe.get("httpGet"), probe.get("grpc")];
  const handler = http ?? grpc ?? probe.get("tcpSocket");
  const text = (key: string): string => textOf(handler?.get(key)) ?? "";
  const port = Number(text("port")) || portsOf(container).find(({ name }) => name === text("port"))?.port;
  const headers = (http?.get("httpHeaders")?.list ?? []).map((each): [string, string] => [
    textOf(each.get("name")) ?? UNKNOWN,
    textOf(each.get("value")) ?? "",
  ]);
  const isLocal = /^(|localhost|127\.0\.0\.1)$/.test(text("host"));
  if (!port || !isLocal || ![text("path"), text("scheme"), text("service"), ...headers.flat()].every(isKnown))
    return { kind: "unknown" };
  const address = { port, isOnLoopback: text("host") !== "" };
  if (http)
    return {
      kind: "http",
      ...address,
      path: text("path").replace(/^\/?/, "/"),
      isTls: text("scheme") === "HTTPS",
      headers,
    };
  return grpc ? { kind: "grpc", ...address, service: text("service") } : { kind: "tcp", ...address };
}
