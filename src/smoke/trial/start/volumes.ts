import { posix } from "node:path";
import type Docker from "dockerode";
import { pack } from "tar-stream";
import type { DockerEngine } from "../../../engine/docker.ts";
import { withContainer } from "../../container.ts";
import { removeLater, type Target, temporaryName } from "../../engine.ts";
import { isFile, type LaunchMount } from "./launch.ts";

type Files = LaunchMount["files"];

/** The engine's volumes for one group of containers. Files are copied in, because the engine may be on another machine. */
export class Volumes {
  private readonly emptyDirs = new Map<string, string>();
  private readonly removals: (() => Promise<void>)[] = [];

  constructor(
    private readonly engine: DockerEngine,
    private readonly target: Target,
  ) {}

  /** Makes and fills the volumes of one container. `loose` are single files, which must go into the container itself. */
  async prepare(all: LaunchMount[]): Promise<{ mounts: Docker.MountSettings[]; loose: Files }> {
    const folders = all.filter((mount) => !isFile(mount)).sort((a, b) => b.path.length - a.path.length);
    const parentOf = ({ path }: LaunchMount): LaunchMount | undefined =>
      folders.find((folder) => path.startsWith(`${folder.path}/`));
    const placed = (mount: LaunchMount, root: string): Files =>
      mount.files.map((file) => ({ ...file, path: mount.path.slice(root.length) }));

    const volumes = folders.map((mount) => {
      const inner = all.filter((each) => parentOf(each) === mount);
      return {
        mount,
        name: this.nameFor(mount),
        files: [...mount.files, ...inner.filter(isFile).flatMap((each) => placed(each, mount.path))],
        // A mount point cannot be created in a read-only volume once that is mounted.
        points: inner.filter((each) => !isFile(each)).map(({ path }) => path.slice(mount.path.length)),
      };
    });
    if (volumes.length > 0) {
      const mounts = volumes.map(({ name }, index) => mountSetting(name, `/imagegate/${index}`, false));
      await this.withIdleContainer(mounts, async (container) => {
        for (const [index, { files, points }] of volumes.entries())
          await copyIn(this.engine, container, `/imagegate/${index}`, files, [".", ...points]);
      });
    }
    return {
      mounts: volumes.map(({ name, mount }) => mountSetting(name, mount.path, mount.isReadOnly)),
      loose: all.filter((mount) => isFile(mount) && !parentOf(mount)).flatMap((mount) => placed(mount, "")),
    };
  }

  /** A container that is never started. An engine copies files only through a container, and to no read-only mount. */
  withIdleContainer<T>(mounts: Docker.MountSettings[], use: (container: Docker.Container) => Promise<T>): Promise<T> {
    const { image, platform } = this.target;
    const settings = {
      Image: image,
      Entrypoint: ["/never-started"],
      HostConfig: { NetworkMode: "none", Mounts: mounts },
    };
    return withContainer(this.engine, { ...settings, ...(platform && { platform }) }, use);
  }

  async remove(): Promise<void> {
    await Promise.all(this.removals.map((remove) => remove()));
  }

  /** The engine creates a volume with the first container that names it. */
  private nameFor({ emptyDir }: LaunchMount): string {
    const key = emptyDir && posix.join(emptyDir.name, emptyDir.subPath, ".");
    const shared = key && this.emptyDirs.get(key);
    if (shared) return shared;
    const name = temporaryName();
    this.removals.push(removeLater(this.engine, () => this.engine.client.getVolume(name).remove()));
    if (key) this.emptyDirs.set(key, name);
    return name;
  }
}

/** Unlike Docker's default, a pod's volume does not start with a copy of what the image has there. */
function mountSetting(Source: string, Target: string, ReadOnly: boolean): Docker.MountSettings {
  return { Type: "volume", Source, Target, ReadOnly, VolumeOptions: { NoCopy: true } } as Docker.MountSettings;
}

/** Anybody may write to `folders`, as to an emptyDir. */
export async function copyIn(
  engine: DockerEngine,
  container: Docker.Container,
  path: string,
  files: Files,
  folders: string[] = [],
): Promise<void> {
  const tar = pack();
  const inside = (name: string): string => `.${posix.join("/", name)}`;
  for (const name of folders) tar.entry({ name: inside(name), type: "directory", mode: 0o777 });
  for (const { path: name, text, mode, gid } of files) tar.entry({ name: inside(name), mode, gid }, text);
  tar.finalize();
  const chunks: Buffer[] = [];
  for await (const chunk of tar) chunks.push(chunk as Buffer);
  await engine.context.uninterrupted(() => engine.answer(container.putArchive(Buffer.concat(chunks), { path })));
}
