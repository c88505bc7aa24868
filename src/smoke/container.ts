import { randomUUID } from "node:crypto";
import { type Readable, Writable } from "node:stream";
import type Docker from "dockerode";
import { matches } from "../checks/patterns.ts";
import type { DockerEngine } from "../engine/docker.ts";
import { failure } from "../foundation/errors.ts";
import type { SmokeTest } from "../requirements/model.ts";
import { removeLater, temporaryImage } from "./engine.ts";

/** Patterns see this much of each stream; of the rest, only the end is kept. */
const MOST_KEPT = 8 * 2 ** 20;
const TAIL = 4096;
const LOOK_EVERY_MS = 100;
const IMAGES_FAULT =
  /\bexec[: ]|executable file|unable to find (user|group)|no command specified|chdir to cwd|cannot mkdir/i;

export class Output extends Writable {
  private readonly head: Buffer[] = [];
  private tail = Buffer.alloc(0);
  size = 0;

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (this.size < MOST_KEPT) this.head.push(chunk);
    else this.tail = Buffer.concat([this.tail, chunk]).subarray(-TAIL);
    this.size += chunk.length;
    done();
  }

  get isCut(): boolean {
    return this.tail.length > 0;
  }

  get text(): string {
    return Buffer.concat([...this.head, this.tail]).toString();
  }
}

export interface Observation {
  ending: { exitCode: number } | { refusal: string } | "logged" | "still-running";
  stdout: Output;
  stderr: Output;
  /** With `keepsFiles`, an image of what the container left. */
  image?: string;
}

/** Runs one container until it ends, logs what is waited for, or its time is up. It is always removed. */
export async function observe(
  engine: DockerEngine,
  target: { image: string; platform: string | undefined },
  test: SmokeTest,
  keepsFiles = false,
): Promise<Observation> {
  const { context } = engine;
  const name = `imagegate-smoke-${randomUUID()}`;
  const snapshot = keepsFiles ? temporaryImage(engine) : undefined;
  const container = engine.client.getContainer(name);
  const remove = removeLater(engine, () => container.remove({ force: true, v: true }));
  const [stdout, stderr] = [new Output(), new Output()];
  let stream: Readable | undefined;
  try {
    try {
      await context.uninterrupted(() => engine.answer(engine.client.createContainer(settingsFor(name, target, test))));
      context.signal.throwIfAborted();
      stream = (await engine.answer(
        container.attach({ stream: true, stdout: true, stderr: true }),
      )) as unknown as Readable;
      stream.on("error", () => {});
      if (test.host.tty) stream.pipe(stdout);
      else engine.client.modem.demuxStream(stream, stdout, stderr);
      await context.uninterrupted(() => engine.answer(container.start()));
    } catch (error) {
      // Any other failure, a full disk say, is the engine's and no verdict on the image.
      if (!(error instanceof Error && IMAGES_FAULT.test(error.message)))
        throw failure("cannot run a smoke test", error);
      return { ending: { refusal: error.message }, stdout, stderr };
    }
    const ending = await watch(engine, container, stream, test, [stdout, stderr]);
    if (snapshot)
      await context.uninterrupted(() => engine.answer(container.commit({ repo: snapshot.repo, tag: snapshot.tag })));
    return { ending, stdout, stderr, ...(snapshot && { image: snapshot.name }) };
  } finally {
    stream?.destroy();
    await remove();
  }
}

function settingsFor(
  name: string,
  { image, platform }: { image: string; platform: string | undefined },
  test: SmokeTest,
): Docker.ContainerCreateOptions {
  const { command, args, host } = test;
  const [program, ...rest] = command ?? [];
  return {
    name,
    ...(platform && { platform }),
    Image: image,
    ...(program === undefined ? args && { Cmd: args } : { Entrypoint: [program], Cmd: [...rest, ...(args ?? [])] }),
    Env: test.env.map(([key, value]) => `${key}=${value}`),
    User: test.user ?? "",
    WorkingDir: test.workdir ?? "",
    Tty: host.tty ?? false,
    Healthcheck: { Test: ["NONE"] },
    HostConfig: {
      ...(test.network ? {} : { NetworkMode: "none" }),
      Privileged: host.privileged ?? false,
      Binds: host.binds ?? [],
      CapAdd: host.capabilities ?? [],
      // Output comes through the attached stream, so a flood of it need not fill the engine's disk.
      LogConfig: { Type: "none", Config: {} },
    },
  };
}

async function watch(
  engine: DockerEngine,
  container: Docker.Container,
  stream: Readable,
  { until, timeoutSeconds }: SmokeTest,
  outputs: Output[],
): Promise<Observation["ending"]> {
  const limitMs = ("staysUpSeconds" in until ? until.staysUpSeconds : timeoutSeconds) * 1000;
  let seen = -1;
  const hasLogged = (): boolean => {
    const size = outputs.reduce((sum, output) => sum + output.size, 0);
    if (!("log" in until) || size === seen) return false;
    seen = size;
    return outputs.some((output) => matches(until.log, output.text));
  };
  const timers: NodeJS.Timeout[] = [];
  const after = (ms: number): Promise<void> => new Promise((resolve) => void timers.push(setTimeout(resolve, ms)));
  const drained = stream.closed ? undefined : new Promise((resolve) => stream.once("close", resolve));
  const stopper = new AbortController();

  const exited = engine
    .answer(container.wait({ abortSignal: stopper.signal }), limitMs + 60_000)
    .then(async ({ StatusCode }) => {
      await Promise.race([drained, after(5000)]);
      return hasLogged() ? ("logged" as const) : { exitCode: Number(StatusCode) };
    });
  const logged = new Promise<"logged">(
    (resolve) => void timers.push(setInterval(() => hasLogged() && resolve("logged"), LOOK_EVERY_MS)),
  );
  // Silence from the engine proves nothing, so it is asked.
  const timeUp = after(limitMs).then(async () =>
    (await engine.answer(container.inspect())).State.Running ? ("still-running" as const) : exited,
  );
  try {
    return await engine.context.untilStopped(Promise.race([exited, logged, timeUp]));
  } finally {
    stopper.abort();
    for (const timer of timers) clearTimeout(timer);
  }
}
