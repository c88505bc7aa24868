import type { SourceLocation } from "./findings.ts";

export const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Something that covers a path of the image at run time. */
export interface Mount {
  /** A glob is allowed. */
  path: string;
  /** An `empty` one hides what lies beneath it. One that is only `made` is a directory where there was none. */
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
  /** Where its first line stands in the user's file. */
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

/** The setting that a process starts in. */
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
  /** Names or globs of libraries that arrive at run time. */
  providedLibraries: string[];
  capabilities: {
    granted: ReadonlySet<string>;
    /** Granted by Docker and containerd, but not by CRI-O. */
    doubtful: ReadonlySet<string>;
    /** A workload says so; otherwise these are only defaults. */
    stated: boolean;
  };
  noNewPrivileges: boolean;
}

/** Docker's reading: naming a group turns off the memberships in /etc/group. */
export function parseUser(text: string, setBy: string): UserSetting {
  const [name = "", group] = text.split(":");
  return { name, group: group || undefined, setBy, imageGroups: !group, extraGroups: [] };
}
