import type Docker from "dockerode";
import type { Host } from "./host.ts";
import type { Target } from "./images.ts";
import type { Relay } from "./relay/relay.ts";
import { hasRelay, startRelay } from "./relay/start.ts";
import { type Created, createContainer } from "./temporary.ts";

export const OPEN_PORTS = "net.ipv4.ip_unprivileged_port_start";

/** What the containers of a pod share of a network. It has only loopback, and no route out. */
export interface Network {
  hostname: string;
  /** Further lines of /etc/hosts. */
  hosts: [name: string, address: string][];
  /** The search domains of /etc/resolv.conf. */
  domains: string[];
  /** Ports below this one need NET_BIND_SERVICE. */
  firstOpenPort: number;
}

/** As in Kubernetes, one small container holds the network of a pod, and keeps its volumes mounted. Here it runs the relay. */
export interface Sandbox extends Created {
  /** Undefined on a host that the relay is not built for. The sandbox is then never started, and shares no network. */
  relay: Relay | undefined;
  /** Adds to a container's settings what makes it join the network. */
  join(settings: Docker.ContainerCreateOptions): Docker.ContainerCreateOptions;
}

/** `mounts` are as for `docker run -v`. `fallback` is any image in the engine, for a host that has no relay. */
export async function startSandbox(host: Host, network: Network, mounts: string[], fallback: Target): Promise<Sandbox> {
  const own = (settings: Docker.ContainerCreateOptions): Docker.ContainerCreateOptions => ({
    ...settings,
    Hostname: network.hostname,
    HostConfig: {
      ...settings.HostConfig,
      NetworkMode: "none",
      ExtraHosts: network.hosts.map(([name, address]) => `${name}:${address}`),
      Sysctls: { [OPEN_PORTS]: `${network.firstOpenPort}` },
      // Otherwise Docker shows the host's own. Podman writes no resolv.conf where there is no network.
      ...(!host.isPodman && { Dns: ["127.0.0.53"], DnsSearch: network.domains }),
    },
  });
  if (!hasRelay(host)) return { ...(await createIdle(host, fallback, mounts)), relay: undefined, join: own };

  const started = await startRelay(host, own({ HostConfig: { Binds: mounts, CapAdd: ["NET_BIND_SERVICE"] } }));
  return {
    ...started,
    join: (settings) => ({
      ...settings,
      // Docker hands on the host name together with the network, and refuses another.
      ...(host.isPodman && { Hostname: network.hostname }),
      HostConfig: { ...settings.HostConfig, NetworkMode: `container:${started.container.id}` },
    }),
  };
}

/** A container that is never started. An engine copies files only through a container. */
export function createIdle(
  { engine }: Host,
  { image, platform }: Target,
  mounts: string[],
  user = "",
): Promise<Created> {
  const HostConfig = { NetworkMode: "none", Binds: mounts };
  return createContainer(engine, {
    Image: image,
    User: user,
    Entrypoint: ["/never-started"],
    HostConfig,
    ...(platform && { platform }),
  });
}
