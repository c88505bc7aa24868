import { DEFAULT_CAPABILITIES } from "../domain/capabilities.ts";
import type { Container } from "../domain/container.ts";
import { isKnown, UNKNOWN_WORDS } from "../domain/unknown.ts";
import type { View } from "../filesystem/view.ts";
import type { Origin, Pod, PodContainer, Value, Word } from "../kubernetes/pod/model.ts";
import { fill } from "../kubernetes/pod/values.ts";
import { resolveUser } from "../startup/access/identity.ts";
import type { Subject } from "../startup/process/subject.ts";
import type { Cluster } from "./cluster.ts";
import { imageVolume, type LaunchMount, messageFile, mountOf } from "./mounts.ts";
import type { Network } from "./sandbox.ts";

/** A container with its cluster's values filled in, and without what is never granted. Equal launches run once. */
export interface Launch {
  argv: string[];
  env: [name: string, value: string][];
  user: string;
  groups: string[];
  workingDir: string;
  capabilities: string[];
  noNewPrivileges: boolean;
  hasReadOnlyRoot: boolean;
  stdin: boolean;
  tty: boolean;
  /** The file in /dev to which it may write why it ends. No engine can put a file there, so it is a second /dev/null. */
  messageDevice: string | undefined;
  isInit: boolean;
  mounts: LaunchMount[];
}

/** These act only on the container's own namespaces and limits. No other is granted, even if the manifest asks for it. */
export const GRANTABLE = [...DEFAULT_CAPABILITIES, "NET_ADMIN", "NET_BROADCAST", "IPC_LOCK"];

export function networkOf(pod: Pod, cluster: Cluster): Network {
  const hostname = (pod.hostname ?? cluster.nameOf(pod)).slice(0, 63).replace(/[-.]+$/, "");
  const domains = [`${pod.namespace}.svc.cluster.local`, "svc.cluster.local", "cluster.local"];
  const own = [...(pod.subdomain ? [`${hostname}.${pod.subdomain}.${domains[0]}`] : []), hostname];
  const hosts: Network["hosts"] = [
    ...own.map((name): [string, string] => [name, cluster.addressOf(pod)]),
    ...pod.hostAliases,
    ...cluster.hostsOf(pod),
  ];
  return { hostname, hosts, domains, firstOpenPort: pod.firstOpenPort };
}

export function launchOf(pod: Pod, container: PodContainer, { bare, image }: Subject, cluster: Cluster): Launch {
  const { setting, volumes } = container;
  const env = environmentOf(pod, container, cluster);
  const textOf = (value: Value): string =>
    fill(
      value,
      (origin) =>
        (origin.from === "variable" ? env.get(origin.name) : undefined) ?? String(cluster.valueOf(pod, origin)),
    );
  const ofPod = volumes.flatMap((volume) => mountOf(pod, volume, textOf(volume.subPath), bare, cluster));
  const ofImage = image.config.volumes.flatMap((path) => imageVolume(path, container.name, bare));
  const mounts = [...ofImage, ...messageFile(container, bare), ...ofPod];
  return {
    argv: argumentsOf(container.command.words).map(textOf),
    env: [...env],
    ...userOf(setting, bare),
    workingDir: isKnown(setting.workingDir) ? setting.workingDir : image.config.workingDir,
    capabilities: GRANTABLE.filter((name) => setting.capabilities.granted.has(name)),
    noNewPrivileges: setting.noNewPrivileges,
    hasReadOnlyRoot: setting.hasReadOnlyRoot ?? false,
    stdin: container.stdin,
    tty: container.tty,
    messageDevice: /^\/dev\/[\w.-]+$/.exec(container.messagePath ?? "")?.[0],
    isInit: container.role === "init",
    mounts: [...new Map(mounts.map((mount) => [mount.path, mount])).values()],
  };
}

/** An action that writes any number of arguments writes none, unless it follows a flag that may need a value. */
export function argumentsOf(words: Word[]): Word[] {
  return words.filter(({ text }, index) => text !== UNKNOWN_WORDS || /^-[^=]+$/.test(words[index - 1]?.text ?? ""));
}

function environmentOf(pod: Pod, { unlisted, variables }: PodContainer, cluster: Cluster): Map<string, string> {
  const env = new Map(cluster.variablesOf(pod));
  const supply = (origin: Origin): string =>
    (origin.from === "variable" ? env.get(origin.name) : undefined) ?? String(cluster.valueOf(pod, origin));
  for (const { prefix, ...object } of unlisted)
    for (const key of cluster.keysOf(pod, object)) env.set(prefix + key, supply({ ...object, key }));
  for (const [name, value] of variables) if (/^[^=]+$/.test(name)) env.set(name, fill(value, supply));
  return env;
}

/** By number, since Docker and the kubelet read `user:group` differently. Empty is the image's USER. */
function userOf({ user }: Container, view: View): Pick<Launch, "user" | "groups"> {
  const group = user.group !== undefined && isKnown(user.group) ? user.group : undefined;
  const extraGroups = user.extraGroups.filter((each) => /^\d+$/.test(each));
  const { identity, fault } = resolveUser(view, { ...user, group, extraGroups });
  // The runtime will refuse it with its own message.
  if (fault) return { user: group ? `${user.name}:${group}` : user.name, groups: [] };
  if (identity.uid === undefined) return { user: "", groups: extraGroups };
  const groups = [...(identity.groups ?? [])].filter((gid) => gid !== identity.gid);
  return { user: `${identity.uid}:${identity.gid ?? 0}`, groups: groups.map(String) };
}
