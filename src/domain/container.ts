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
  /** Set where no workload has chosen it: it is the image's USER, or the input `run-as`. */
  default?: "image" | "run-as";
  /** Whether memberships in the image's /etc/group count. */
  imageGroups: boolean;
  extraGroups: string[];
}

/** The settings that a process starts with. */
export interface Container {
  user: UserSetting;
  env: ReadonlyMap<string, string>;
  /** A manifest says how it is run. For the image alone, users may set and mount anything. */
  isInPod: boolean;
  /** A variable that is not in `env` is unset, unless one of these globs matches its name. */
  otherVariables: string[];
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

export function imageUser(text: string): UserSetting {
  return { ...parseUser(text, "USER"), default: "image" };
}

/** What NVIDIA's runtime hook mounts from the host's driver. */
const NVIDIA_LIBRARIES = [
  "lib{cuda,cudadebugger,nvcuvid,nvoptix,vdpau_nvidia}.so*",
  "lib{GLX,EGL,GLESv2,GLESv1_CM}_nvidia.so*",
  "libnvidia-*.so*",
];
const NVIDIA_PROGRAMS = "/usr/bin/nvidia-{smi,debugdump,persistenced,cuda-mps-control,cuda-mps-server}";

export function withGpuDriver(container: Container, isRequested = false): Container {
  const devices = container.env.get("NVIDIA_VISIBLE_DEVICES");
  if (!isRequested && (!devices || devices === "void")) return container;
  return {
    ...container,
    mounts: [...container.mounts, providedAt(NVIDIA_PROGRAMS)],
    providedLibraries: [...container.providedLibraries, ...NVIDIA_LIBRARIES],
  };
}

export function providedAt(path: string): Mount {
  return { path, content: "unknown", label: "provided" };
}
