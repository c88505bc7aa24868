import { DEFAULT_CAPABILITIES } from "../../../domain/capabilities.ts";
import { isKnown } from "../../../domain/unknown.ts";
import type { View } from "../../../filesystem/view.ts";
import type { TrialStart, TrialVolume } from "../../../requirements/trial.ts";
import { resolveUser } from "../../../startup/access/identity.ts";
import type { Subject } from "../../../startup/process/subject.ts";
import type { KeyPair } from "./certificate.ts";
import type { Entry } from "./copying.ts";
import { CLUSTER_VARIABLES, filled, filledArguments, filledFiles } from "./placeholders.ts";

/** A start with every placeholder filled in, and without what a trial never grants. Equal launches run once. */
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
  firstOpenPort: string;
  isInit: boolean;
  mounts: LaunchMount[];
}

export interface LaunchMount extends Pick<TrialVolume, "isReadOnly" | "emptyDir"> {
  /** With links resolved. */
  path: string;
  files: Entry[];
  /** For an emptyDir: the image has a file here, so it must be a file that is mounted. */
  coversFile?: boolean;
}

/** These act only on the container's own namespaces and limits. No other is granted, even if the manifest asks for it. */
export const GRANTABLE = [...DEFAULT_CAPABILITIES, "NET_ADMIN", "NET_BROADCAST", "IPC_LOCK"];

const THE_RUNTIMES_OWN = /^\/((proc|sys|dev)(\/|$)|etc\/(hosts|hostname|resolv\.conf)$|$)/;

export function launchOf(start: TrialStart, { bare, image }: Subject, pair: KeyPair): Launch {
  const { container, pod } = start;
  const mounts = start.volumes.flatMap((volume) => mountOf(volume, bare, pod?.namespace ?? "default", pair));
  const variables = start.variables.filter(([name]) => /^[^=]+$/.test(name));
  return {
    argv: filledArguments(start.argv),
    env: [...new Map([...CLUSTER_VARIABLES, ...variables.map(([name, value]) => [name, filled(value)] as const)])],
    ...userOf(start, bare),
    workingDir: isKnown(container.workingDir) ? container.workingDir : image.config.workingDir,
    capabilities: GRANTABLE.filter((name) => container.capabilities.granted.has(name)),
    noNewPrivileges: container.noNewPrivileges,
    hasReadOnlyRoot: container.hasReadOnlyRoot ?? false,
    stdin: pod?.stdin ?? false,
    tty: pod?.tty ?? false,
    firstOpenPort: pod?.firstOpenPort ?? "0",
    isInit: pod?.isInit ?? false,
    mounts: [...new Map(mounts.map((mount) => [mount.path, mount])).values()],
  };
}

/** By number, since Docker and the kubelet read `user:group` differently. Empty is the image's USER. */
function userOf({ container: { user } }: TrialStart, view: View): Pick<Launch, "user" | "groups"> {
  const group = user.group !== undefined && isKnown(user.group) ? user.group : undefined;
  const extraGroups = user.extraGroups.filter((each) => /^\d+$/.test(each));
  const { identity, fault } = resolveUser(view, { ...user, group, extraGroups });
  // The runtime will refuse it with its own message.
  if (fault) return { user: group ? `${user.name}:${group}` : user.name, groups: [] };
  if (identity.uid === undefined) return { user: "", groups: extraGroups };
  const groups = [...(identity.groups ?? [])].filter((gid) => gid !== identity.gid);
  return { user: `${identity.uid}:${identity.gid ?? 0}`, groups: groups.map(String) };
}

function mountOf(volume: TrialVolume, image: View, namespace: string, pair: KeyPair): LaunchMount[] {
  const { isReadOnly, emptyDir, content } = volume;
  const covered = image.lookup(volume.path);
  if (!canMountAt(covered.path)) return [];
  const files = filledFiles(volume, namespace, pair).map(({ source: _, ...file }) => file);
  // An unknown volume may be a file or a folder. What the image has at that path is the best guess.
  const differs = covered.status === "found" && (covered.node.type === "directory") === isFile({ files });
  if (emptyDir) return [{ path: covered.path, isReadOnly, files, emptyDir, coversFile: differs }];
  return differs && content !== "known" ? [] : [{ path: covered.path, isReadOnly, files }];
}

/** Engines split the text of a mount at colons and commas, so a path with one could add settings to it. */
export function canMountAt(realPath: string): boolean {
  return isKnown(realPath) && !THE_RUNTIMES_OWN.test(realPath) && !/[:,"\p{C}]/u.test(realPath);
}

export function isFile({ files }: { files: Entry[] }): boolean {
  return files.some(({ path, type }) => path === "" && type !== "directory");
}
