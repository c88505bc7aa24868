import { posix } from "node:path";
import type Docker from "dockerode";
import { beneath } from "../kubernetes/pod/volume-paths.ts";
import { copyIn, copyOut, type Entry, openFolder } from "./copying.ts";
import type { Host } from "./host.ts";
import type { Target } from "./images.ts";
import { isFile, type Launch, type LaunchMount } from "./launch.ts";
import { createContainer, removeLater, temporaryName } from "./temporary.ts";

const FILLED_IN = "/imagegate";

export interface Prepared {
  /** As for `docker run -v`. */
  mounts: string[];
  /** Single files, which must go into the container itself. */
  loose: Entry[];
  /** The emptyDirs of which a part could not be copied to the next container. */
  incomplete: string[];
}

/** An emptyDir, or the `subPath` of one. Engines mount only whole volumes, so each part is a volume of its own. */
interface Part {
  name: string;
  subPath: string;
  volume: string;
}

type Mounted = Omit<LaunchMount, "files"> & { files: Entry[] };

/** The engine's volumes for one group of containers. */
export class Volumes {
  /** The one that was mounted last comes last. */
  private parts: Part[] = [];
  private readonly removals: (() => Promise<void>)[] = [];

  constructor(
    private readonly host: Host,
    private readonly target: Target,
  ) {}

  /** Makes and fills the volumes of one container. */
  async prepare({ mounts: wanted, user }: Launch): Promise<Prepared> {
    const all: Mounted[] = [];
    const incomplete: string[] = [];
    for (const mount of wanted) {
      const files = mount.emptyDir ? await this.writtenEarlier(mount.emptyDir, user) : mount.files;
      if (!files && mount.emptyDir) incomplete.push(mount.emptyDir.name);
      // A file that another image was to write leaves the image's own file in place.
      if (!mount.coversFile || isFile({ files: files ?? [] })) all.push({ ...mount, files: files ?? [] });
    }

    const folders = all.filter((mount) => !isFile(mount)).sort((a, b) => b.path.length - a.path.length);
    const parentOf = ({ path }: Mounted): Mounted | undefined =>
      folders.find((folder) => path.startsWith(`${folder.path}/`));
    // A mount point cannot be created in a read-only volume once that is mounted, so it is put there now.
    const placed = (mount: Mounted, root: string): Entry[] =>
      (isFile(mount) ? mount.files : [openFolder("")]).map((file) => ({
        ...file,
        path: mount.path.slice(root.length),
      }));
    const volumes = [];
    for (const mount of folders) {
      const inner = all.filter((each) => parentOf(each) === mount).flatMap((each) => placed(each, mount.path));
      volumes.push({ mount, name: await this.volumeFor(mount), entries: [openFolder(""), ...mount.files, ...inner] });
    }
    if (volumes.length > 0) await this.fill(volumes);
    return {
      mounts: volumes.map(({ name, mount }) => mountSetting(name, mount.path, mount.isReadOnly)),
      loose: all.filter((mount) => isFile(mount) && !parentOf(mount)).flatMap((mount) => placed(mount, "")),
      incomplete,
    };
  }

  /** A container that is never started. An engine copies files only through a container, and to no read-only mount. */
  async withIdleContainer<T>(
    mounts: string[],
    use: (container: Docker.Container) => Promise<T>,
    User = "",
  ): Promise<T> {
    const { image, platform } = this.target;
    const settings = {
      Image: image,
      User,
      Entrypoint: ["/never-started"],
      HostConfig: { NetworkMode: "none", Binds: mounts },
    };
    const { container, remove } = await createContainer(this.host.engine, {
      ...settings,
      ...(platform && { platform }),
    });
    return use(container).finally(remove);
  }

  async remove(): Promise<void> {
    await Promise.all(this.removals.map((remove) => remove()));
  }

  private fill(volumes: { name: string; entries: Entry[] }[]): Promise<void> {
    const { engine, isPodman } = this.host;
    const mounts = volumes.map(({ name }) => mountSetting(name, `${FILLED_IN}/${name}`));
    return this.withIdleContainer(mounts, async (container) => {
      // Podman writes only into the mount that the request names. Docker ignores the mode of the folder that it names.
      if (isPodman) {
        for (const { name, entries } of volumes) await copyIn(engine, container, `${FILLED_IN}/${name}`, entries);
        return;
      }
      const all = volumes.flatMap(({ name, entries }) =>
        entries.map((entry) => ({ ...entry, path: `${name}/${entry.path}` })),
      );
      await copyIn(engine, container, FILLED_IN, all);
    });
  }

  /** What earlier containers wrote to this part through another one that overlaps it. Undefined if it is too much. */
  private async writtenEarlier(own: Omit<Part, "volume">, user: string): Promise<Entry[] | undefined> {
    const entries: Entry[] = [];
    const newer = this.parts.slice(this.parts.findIndex((part) => isSame(part, own)) + 1);
    for (const { subPath, volume } of newer.filter(({ name }) => name === own.name)) {
      const [from, to] = [beneath(subPath, own.subPath), beneath(own.subPath, subPath)];
      if (from === undefined && to === undefined) continue;
      const read = (container: Docker.Container): Promise<Entry[] | undefined> =>
        copyOut(this.host.engine, container, posix.join(FILLED_IN, from ?? ""));
      // Podman reports the container's user as the owner of every file, so use the user who receives them.
      const found = await this.withIdleContainer([mountSetting(volume, FILLED_IN)], read, user);
      if (!found) return undefined;
      for (const entry of found) entries.push({ ...entry, path: to ? posix.join(to, entry.path) : entry.path });
    }
    return entries;
  }

  private async volumeFor({ emptyDir }: Mounted): Promise<string> {
    const known = emptyDir && this.parts.find((part) => isSame(part, emptyDir));
    const volume = known?.volume ?? (await this.create());
    if (emptyDir) this.parts = [...this.parts.filter((part) => part !== known), { ...emptyDir, volume }];
    return volume;
  }

  private async create(): Promise<string> {
    const { engine, isPodman } = this.host;
    const Name = temporaryName();
    this.removals.push(removeLater(engine, () => engine.client.getVolume(Name).remove()));
    // Unless it is given an owner, Podman gives an empty volume the owner and the mode of the folder that it covers.
    const DriverOpts: Record<string, string> = isPodman ? { o: "uid=0,gid=0" } : {};
    await engine.context.uninterrupted(() => engine.answer(engine.client.createVolume({ Name, DriverOpts })));
    return Name;
  }
}

function isSame(a: Omit<Part, "volume">, b: Omit<Part, "volume">): boolean {
  return a.name === b.name && beneath(a.subPath, b.subPath) === "";
}

/** Unlike Docker's default, a pod's volume does not start with a copy of what the image has there. */
function mountSetting(volume: string, path: string, isReadOnly = false): string {
  return `${volume}:${path}:nocopy,${isReadOnly ? "ro" : "rw"}`;
}
