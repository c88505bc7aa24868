// What the kernel knows of a pod's network.

import type { Port } from "../kubernetes/pod/model.ts";
import type { Relay } from "./relay/relay.ts";

export interface Listener extends Port {
  /** It is bound to 127.0.0.1 or ::1, where nothing outside the pod reaches it. */
  isLoopbackOnly: boolean;
}

const TABLES = [
  { file: "tcp", protocol: "tcp", listening: "0A" },
  { file: "tcp6", protocol: "tcp", listening: "0A" },
  { file: "udp", protocol: "udp", listening: "07" },
  { file: "udp6", protocol: "udp", listening: "07" },
] as const;
/** As /proc writes them: 127.0.0.1, the same within IPv6, and ::1. */
const LOOPBACK = /^((0{16}FFFF0000)?0100007F|0{24}01000000)$/;

export async function listenersOf(relay: Relay): Promise<Listener[]> {
  const tables = TABLES.map(async ({ file, protocol, listening }) => {
    // A kernel may be without IPv6.
    const text = await relay.readFile(`/proc/net/${file}`).catch(() => "");
    return Array.from(text.matchAll(/^ *\d+: (\w+):(\w+) \S+ (\w\w) /gm)).flatMap(
      ([, address = "", port = "", state]) =>
        state === listening
          ? { protocol, port: Number.parseInt(port, 16), isLoopbackOnly: LOOPBACK.test(address) }
          : [],
    );
  });
  return (await Promise.all(tables)).flat();
}

/** How often the pod's programs have tried to reach something that is not there: an address, a port or a name server. */
export async function failedAttemptsOf(relay: Relay): Promise<number> {
  const lines = (await relay.readFile("/proc/net/snmp")).split("\n").map((line) => line.split(" "));
  const counter = (protocol: string, name: string): number => {
    const [names = [], values = []] = lines.filter(([first]) => first === `${protocol}:`);
    return Number(values[names.indexOf(name)] ?? 0);
  };
  return counter("Ip", "OutNoRoutes") + counter("Tcp", "AttemptFails") + counter("Udp", "NoPorts");
}
