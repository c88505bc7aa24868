import type { Mount } from "../filesystem/view.ts";

export const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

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
