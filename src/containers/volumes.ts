import { posix } from "node:path";
import { beneath } from "../kubernetes/pod/volume-paths.ts";
import { copyIn, copyOut, type Entry, folder } from "./copying.ts";
import type { Host } from "./host.ts";
import type { Target } from "./images.ts";
import type { Launch } from "./launch.ts";
import { isFile, type LaunchMount, PAGE } from "./mounts.ts";
import { hasRelay } from "./relay/start.ts";
import { createIdle, type Sandbox } from "./sandbox.ts";
import { createVolume } from "./temporary.ts";

const IN_SANDBOX = "/imagegate";

export interface Prepared {
  /** As for `docker run -v`. */
  mounts: string[];
  /** Single files, which must go into the container itself. */
  loose: Entry[];
  /** The volumes of which a part could not be copied to this container. */
  incomplete: string[];
}

/** A pod's volume, or the `subPath` of one. Engines mount only whole volumes, so each part is a volume of its own. */
interface Part extends Pick<LaunchMount, "name" | "subPath" | "mostBytes"> {
  volume: string;
  remove(): Promise<void>;
}

/** The engine's volumes for one pod. They are in memory, since only there can every engine limit their size. */
export class Volumes {
  /** Those that have been mounted, with the latest last. */
  private used: Part[] = [];

  private constructor(
    private readonly host: Host,
    private readonly target: Target,
    private readonly parts: Part[],
  ) {}

  static async create(host: Host, target: Target, launches: Launch[]): Promise<Volumes> {
    const mounts = launches.flatMap((launch) => launch.mounts).filter((mount) => !isFile(mount));
    const parts = mounts
      .filter((mount, index) => mounts.findIndex((other) => isSame(mount, other)) === index)
      .map(async ({ name, subPath, mostBytes }) => {
        // Unless it is given an owner, Podman gives an empty volume the owner and the mode of the folder that it covers.
        const owner = host.isPodman ? ["uid=0,gid=0"] : [];
        // It keeps its files only while a running sandbox has it mounted. Podman 4 would take `size` for a disk quota.
        const inMemory = {
          type: "tmpfs",
          device: "tmpfs",
          o: [...owner, `nr_blocks=${Math.ceil(mostBytes / PAGE)}`].join(),
        };
        const options: Record<string, string> = hasRelay(host) ? inMemory : host.isPodman ? { o: owner.join() } : {};
        return { name, subPath, mostBytes, ...(await createVolume(host.engine, options)) };
      });
    return new Volumes(host, target, await Promise.all(parts));
  }

  get sandboxMounts(): string[] {
    return this.parts.map(({ volume }) => `${volume}:${IN_SANDBOX}/${volume}:nocopy,rw`);
  }

  /** Fills the volumes of one container. Called again, it renews the files that the cluster gives. */
  async prepare(sandbox: Sandbox, { mounts: wanted, user }: Launch): Promise<Prepared> {
    const all: LaunchMount[] = [];
    const incomplete: string[] = [];
    for (const mount of wanted) {
      const written = mount.kind === "shared" ? await this.writtenEarlier(mount, user) : [];
      if (!written) incomplete.push(mount.name);
      const isNew = mount.kind === "given" || !this.used.some((part) => isSame(part, mount));
      const files = [...(isNew && !isFile({ files: written ?? [] }) ? mount.files : []), ...(written ?? [])];
      // A file that another image was to write leaves the image's own file in place.
      if (!mount.coversFile || isFile({ files })) all.push({ ...mount, files });
    }

    const folders = all.filter((mount) => !isFile(mount)).sort((a, b) => b.path.length - a.path.length);
    const parentOf = ({ path }: LaunchMount): LaunchMount | undefined =>
      folders.find((each) => path.startsWith(`${each.path}/`));
    // A mount point cannot be created in a read-only volume once that is mounted, so it is put there now.
    const placed = (mount: LaunchMount, root: string): Entry[] =>
      (isFile(mount) ? mount.files : [folder("")]).map((file) => ({ ...file, path: mount.path.slice(root.length) }));
    const volumes = folders.map((mount) => {
      const inner = all.filter((each) => parentOf(each) === mount && (isFile(each) || mount.isReadOnly));
      return {
        mount,
        volume: this.use(mount),
        entries: [...mount.files, ...inner.flatMap((each) => placed(each, mount.path))],
      };
    });
    await this.fill(
      sandbox,
      volumes.filter(({ entries }) => entries.length > 0),
    );
    return {
      // Unlike Docker's default, a pod's volume does not start with a copy of what the image has there.
      mounts: volumes.map(
        ({ volume, mount: { path, kind, isReadOnly } }) =>
          `${volume}:${path}:${kind === "image" ? "" : "nocopy,"}${isReadOnly ? "ro" : "rw"}`,
      ),
      loose: all.filter((mount) => isFile(mount) && !parentOf(mount)).flatMap((mount) => placed(mount, "")),
      incomplete,
    };
  }

  /** The mount of this container that has less than 1 MiB left. */
  async fullMount({ relay }: Sandbox, { mounts }: Launch): Promise<LaunchMount | undefined> {
    for (const mount of mounts.filter(({ isReadOnly }) => !isReadOnly)) {
      const part = this.parts.find((each) => isSame(each, mount));
      if (part && (await relay?.freeMebibytes(`${IN_SANDBOX}/${part.volume}`)) === 0) return mount;
    }
    return undefined;
  }

  async remove(): Promise<void> {
    await Promise.all(this.parts.map(({ remove }) => remove()));
  }

  private use(mount: LaunchMount): string {
    const part = this.parts.find((each) => isSame(each, mount)) as Part;
    this.used = [...this.used.filter((each) => each !== part), part];
    return part.volume;
  }

  private async fill({ container }: Sandbox, volumes: { volume: string; entries: Entry[] }[]): Promise<void> {
    const { engine, isPodman } = this.host;
    // Podman writes only into the mount that the request names.
    if (isPodman)
      for (const { volume, entries } of volumes) await copyIn(engine, container, `${IN_SANDBOX}/${volume}`, entries);
    // Docker ignores the mode of the folder that it names, and refuses a link that leads out of it.
    else if (volumes.length > 0) {
      const all = volumes.flatMap(({ volume, entries }) =>
        entries.map((entry) => ({ ...entry, path: `${IN_SANDBOX}/${volume}/${entry.path}` })),
      );
      await copyIn(engine, container, "/", all);
    }
  }

  /** What earlier containers wrote to this part through another one that overlaps it. Undefined if it is too much. */
  private async writtenEarlier(own: LaunchMount, user: string): Promise<Entry[] | undefined> {
    const entries: Entry[] = [];
    const newer = this.used.slice(this.used.findIndex((part) => isSame(part, own)) + 1);
    for (const { subPath, volume } of newer.filter(({ name }) => name === own.name)) {
      const [from, to] = [beneath(subPath, own.subPath), beneath(own.subPath, subPath)];
      if (from === undefined && to === undefined) continue;
      // Podman reports the container's user as the owner of every file, so use the user who receives them.
      const { container, remove } = await createIdle(
        this.host,
        this.target,
        [`${volume}:${IN_SANDBOX}:nocopy,rw`],
        user,
      );
      const found = await copyOut(this.host.engine, container, posix.join(IN_SANDBOX, from ?? "")).finally(remove);
      if (!found) return undefined;
      for (const entry of found) entries.push({ ...entry, path: to ? posix.join(to, entry.path) : entry.path });
    }
    return entries;
  }
}

function isSame(a: Pick<Part, "name" | "subPath">, b: Pick<Part, "name" | "subPath">): boolean {
  return a.name === b.name && beneath(a.subPath, b.subPath) === "";
}
