import { createHash } from "node:crypto";
import { PassThrough } from "node:stream";
import type Docker from "dockerode";
import { streamOf } from "../../foundation/bytes.ts";
import { tarOf } from "../copying.ts";
import type { Host } from "../host.ts";
import { type Created, createContainer, LABELS, temporaryImage } from "../temporary.ts";
import BUILT from "./built.json" with { type: "json" };
import { Relay } from "./relay.ts";

export interface RelayContainer extends Created {
  relay: Relay;
}

const PROGRAMS: Record<string, string | undefined> = BUILT;

export function hasRelay({ architecture }: Host): boolean {
  return PROGRAMS[architecture] !== undefined;
}

/** An image that holds only the relay. It is loaded once, and needs no pull. */
export function relayImage(host: Host): Promise<string> {
  host.relayImage ??= load(host);
  return host.relayImage;
}

/** A container that runs the relay, with no capability unless `settings` add one. It ends when this process does. */
export async function startRelay(host: Host, settings: Docker.ContainerCreateOptions): Promise<RelayContainer> {
  const { engine } = host;
  const { container, remove } = await createContainer(engine, {
    ...settings,
    Image: await relayImage(host),
    Entrypoint: ["/relay"],
    AttachStdin: true,
    OpenStdin: true,
    StdinOnce: true,
    HostConfig: { CapDrop: ["ALL"], SecurityOpt: ["no-new-privileges"], ...settings.HostConfig },
  });
  try {
    const stream = await engine.attach(container.id);
    const relay = new Relay(stream);
    engine.client.modem.demuxStream(stream, relay.replies, new PassThrough().resume());
    await engine.context.uninterrupted(() => engine.answer(container.start()));
    return { container, relay, remove: () => remove().finally(() => stream.destroy()) };
  } catch (error) {
    await remove();
    throw error;
  }
}

async function load({ engine, architecture }: Host): Promise<string> {
  const { name } = temporaryImage(engine);
  const file = (path: string, text: string | Buffer) => ({ path, text, mode: 0o755, gid: 0 });
  const layer = await tarOf([file("relay", Buffer.from(PROGRAMS[architecture] ?? "", "base64"))]);
  const rootfs = { type: "layers", diff_ids: [`sha256:${createHash("sha256").update(layer).digest("hex")}`] };
  const config = { os: "linux", architecture, rootfs, config: { Labels: { ...LABELS, "imagegate.name": name } } };
  const archive = await tarOf([
    file("layer.tar", layer),
    file("config.json", JSON.stringify(config)),
    file("manifest.json", JSON.stringify([{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }])),
  ]);
  await engine.context.uninterrupted(async () => {
    for await (const _ of engine.load(streamOf(archive)));
  });
  return name;
}
