import { type Readable, Writable } from "node:stream";
import type Docker from "dockerode";
import { matches } from "../checks/patterns.ts";
import type { Evidence } from "../domain/findings.ts";
import type { DockerEngine } from "../engine/docker.ts";
import { failure } from "../foundation/errors.ts";
import { shorten } from "../foundation/wording.ts";
import type { Pattern } from "../requirements/model.ts";
import { removeLater, temporaryImage, temporaryName } from "./engine.ts";

/** Patterns see this much of each stream; of the rest, only the end is kept. */
const MOST_KEPT = 8 * 2 ** 20;
const TAIL = 4096;
const LINES_SHOWN = 10;
const LOOK_EVERY_MS = 100;
const IMAGES_FAULT =
  /\bexec[: ]|executable file|unable to find (user|group)|no command specified|chdir to cwd|cannot mkdir|not a directory|over existing file/i;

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
  /** How long it ran. */
  seconds: number;
}

export interface Run {
  /** "a smoke test", for the message if the engine fails. */
  purpose: string;
  settings: Docker.ContainerCreateOptions;
  seconds: number;
  /** Ends the run early, once it is found in the output. */
  log?: Pattern;
  beforeStart?(container: Docker.Container): Promise<unknown>;
  beforeRemoval?(container: Docker.Container): Promise<unknown>;
}

/** Creates a container for `use`. It is always removed, with its anonymous volumes. */
export async function withContainer<T>(
  engine: DockerEngine,
  settings: Docker.ContainerCreateOptions,
  use: (container: Docker.Container) => Promise<T>,
): Promise<T> {
  const name = temporaryName();
  const container = engine.client.getContainer(name);
  const remove = removeLater(engine, () => container.remove({ force: true, v: true }));
  // Output comes through the attached stream, so that large output does not fill the engine's disk.
  const HostConfig = { ...settings.HostConfig, LogConfig: { Type: "none", Config: {} } };
  try {
    await engine.context.uninterrupted(() =>
      engine.answer(engine.client.createContainer({ ...settings, name, Healthcheck: { Test: ["NONE"] }, HostConfig })),
    );
    engine.context.signal.throwIfAborted();
    return await use(container);
  } finally {
    await remove();
  }
}

/** Runs one container until it ends, logs the expected pattern, or its time is up. */
export async function observe(engine: DockerEngine, run: Run): Promise<Observation> {
  const [stdout, stderr] = [new Output(), new Output()];
  let startedAt: number | undefined;
  const attend = async (container: Docker.Container): Promise<Observation> => {
    await run.beforeStart?.(container);
    const attached = container.attach({ stream: true, stdout: true, stderr: true });
    const stream = ((await engine.answer(attached)) as unknown as Readable).on("error", () => {});
    try {
      if (run.settings.Tty) stream.pipe(stdout);
      else engine.client.modem.demuxStream(stream, stdout, stderr);
      await engine.context.uninterrupted(() => engine.answer(container.start()));
      startedAt = performance.now();
      const ending = await watch(engine, container, stream, run, [stdout, stderr]);
      const seconds = (performance.now() - startedAt) / 1000;
      await run.beforeRemoval?.(container);
      return { ending, stdout, stderr, seconds };
    } finally {
      stream.destroy();
    }
  };
  try {
    return await withContainer(engine, run.settings, attend);
  } catch (error) {
    if (startedAt !== undefined) throw error;
    // Any other failure, such as a full disk, is the engine's fault and says nothing about the image.
    if (!(error instanceof Error && IMAGES_FAULT.test(error.message)))
      throw failure(`cannot run ${run.purpose}`, error);
    return { ending: { refusal: error.message }, stdout, stderr, seconds: 0 };
  }
}

/** Makes an image of a container's files, and returns its name. */
export async function commit(engine: DockerEngine, container: Docker.Container): Promise<string> {
  const { repo, tag, name } = temporaryImage(engine);
  await engine.context.uninterrupted(() => engine.answer(container.commit({ repo, tag })));
  return name;
}

export function exitCodeLine({ ending }: Observation): Evidence[] {
  return typeof ending === "object" && "exitCode" in ending ? [{ label: "exit code", text: `${ending.exitCode}` }] : [];
}

export function lastLines(label: string, output: Output): Evidence[] {
  const lines = output.text.slice(-20_000).trimEnd().split(/\r?\n/).filter(Boolean);
  return lines.slice(-LINES_SHOWN).map((line) => ({ label, text: shorten(line, 300) }));
}

/** The error that a host gives for a program whose CPU it cannot emulate. */
export function isFormatError({ ending, stdout, stderr }: Observation): boolean {
  if (typeof ending !== "object") return false;
  const said = "refusal" in ending ? ending.refusal : (stderr.text || stdout.text).slice(0, 500);
  return /exec.*: exec format error/i.test(said);
}

async function watch(
  engine: DockerEngine,
  container: Docker.Container,
  stream: Readable,
  { seconds, log }: Run,
  outputs: Output[],
): Promise<Observation["ending"]> {
  const limitMs = seconds * 1000;
  let seen = -1;
  const hasLogged = (): boolean => {
    const size = outputs.reduce((sum, output) => sum + output.size, 0);
    if (!log || size === seen) return false;
    seen = size;
    return outputs.some((output) => matches(log, output.text));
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
  // The engine may have stalled, so ask whether the container is still running.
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
