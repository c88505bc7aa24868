import type { SourceLocation } from "./findings.ts";

export const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Something that covers a path of the image at run time. */
export interface Mount {
  /** A glob is allowed. */
  path: string;
  /** `empty` hides the image's files under it. `made` only creates the directory if it does not exist. */
  content: "unknown" | "empty" | "made";
  /** What an `empty` one is filled with, by paths relative to it. The path "" makes the mount itself a file. */
  files?: MountedFile[];
  label: string;
  /** It covers a link at this path, not what the link points to. */
  isExact?: boolean;
  /** Every container has it, so it is not what a user's glob is looking for. */
  isStandard?: boolean;
  isReadOnly?: boolean;
}

/** A file whose content is known, such as a key of a ConfigMap. Its owner is root. */
export interface MountedFile {
  path: string;
  /** May hold UNKNOWN. */
  text: string;
  mode: number;
  gid: number;
  /** The location of its first line in the user's file. */
  source?: SourceLocation;
}

export interface UserSetting {
  /** A name or a number. Empty is root. */
  name: string;
  group: string | undefined;
  /** What set it, for messages. */
  setBy: string;
  /** Whether memberships in the image's /etc/group count. */
  imageGroups: boolean;
  extraGroups: string[];
}

/** The settings that a process starts with. */
export interface Container {
  user: UserSetting;
  env: ReadonlyMap<string, string>;
  /**
   * Set for a container of a pod, whose environment is complete: a variable that is not in `env` is unset, unless one
   * of these globs matches its name. For the image alone, a user may set any variable.
   */
  otherVariables?: string[];
  hasReadOnlyRoot?: boolean;
  workingDir: string;
  mounts: Mount[];
  /** A template fills in further mounts. */
  hasUnknownMounts?: boolean;
  /** Names or globs of libraries that are provided at run time. */
  providedLibraries: string[];
  capabilities: {
    granted: ReadonlySet<string>;
    /** Granted by Docker and containerd, but not by CRI-O. */
    doubtful: ReadonlySet<string>;
    /** True if a workload sets them. Otherwise they are only defaults. */
    stated: boolean;
  };
  noNewPrivileges: boolean;
}

/** As Docker reads it: naming a group turns off the memberships in /etc/group. */
export function parseUser(text: string, setBy: string): UserSetting {
  const [name = "", group] = text.split(":");
  return { name, group: group || undefined, setBy, imageGroups: !group, extraGroups: [] };
}
