import type { Readable } from "node:stream";
import type Docker from "dockerode";
import type { Evidence } from "../domain/findings.ts";
import type { DockerEngine } from "../engine/docker.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { asObject } from "../foundation/json.ts";
import { Output } from "./output.ts";
import { type Created, createContainer } from "./temporary.ts";

const IMAGES_FAULT =
  /\bexec[: ]|executable file|unable to find (user|group)|no command specified|chdir to cwd|cannot mkdir|not a directory|over existing file/i;
/** The longest that a timer can wait. */
const FOR_EVER_MS = 2 ** 31 - 1;
const LAST_OUTPUT_MS = 5000;

/** How a container ended, or why the runtime would not start it. */
export type Exit = { code: number; isOutOfMemory: boolean } | { refusal: string };

export interface Start {
  /** "a smoke test", for the message if the engine fails. */
  purpose: string;
  settings: Docker.ContainerCreateOptions;
  /** How many bytes of each stream's start and end are kept. */
  kept: { head: number; tail: number };
  beforeStart?: ((container: Docker.Container) => Promise<unknown>) | undefined;
}

/** A container that was started. It lives until `stop`, and no longer than the run. */
export class RunningContainer {
  readonly stdout: Output;
  readonly stderr: Output;
  /** Undefined while it runs. */
  exit: Exit | undefined;
  private created: Created | undefined;
  private ended: Promise<unknown> = Promise.resolve();
  private readonly stopper = new AbortController();
  private startedAt = 0;
  private endedAt: number | undefined;

  private constructor(
    private readonly engine: DockerEngine,
    { kept }: Start,
  ) {
    [this.stdout, this.stderr] = [new Output(kept), new Output(kept)];
  }

  static async start(engine: DockerEngine, start: Start): Promise<RunningContainer> {
    const running = new RunningContainer(engine, start);
    try {
      await running.launch(start);
    } catch (error) {
      await running.stop();
      // Any other failure, such as a full disk, is the engine's fault and says nothing about the image.
      if (!(error instanceof Error && IMAGES_FAULT.test(error.message)))
        throw failure(`cannot run ${start.purpose}`, error);
      [running.exit, running.endedAt] = [{ refusal: error.message }, running.startedAt];
    }
    return running;
  }

  /** Its handle in the engine. Undefined if it was refused, and once it is stopped. */
  get handle(): Docker.Container | undefined {
    return this.created?.container;
  }

  /** How long it has run. */
  get seconds(): number {
    return ((this.endedAt ?? performance.now()) - this.startedAt) / 1000;
  }

  /** Waits until it has ended, but no longer than `limitMs`. */
  async wait(limitMs: number): Promise<Exit | undefined> {
    await this.engine.context.untilStopped(atMost(limitMs, this.ended));
    return this.exit;
  }

  /** Asks the engine, since one that has stalled does not report an exit either. */
  async isRunning(): Promise<boolean> {
    if (this.exit || !this.handle) return false;
    const { State } = await this.engine.answer(this.handle.inspect());
    if (!State.Running) await this.engine.answer(this.ended);
    return State.Running;
  }

  /** Runs a second program in it, as an exec probe does. */
  async exec(argv: string[]): Promise<{ code: number; output: string }> {
    const { engine, handle } = this;
    if (!handle) throw new GateError("the container has been stopped");
    const exec = await engine.answer(handle.exec({ Cmd: argv, AttachStdout: true, AttachStderr: true }));
    const stream = (await engine.answer(exec.start({ abortSignal: this.stopper.signal }))).on("error", () => {});
    const output = new Output({ head: 1000, tail: 1000 });
    engine.client.modem.demuxStream(stream, output, output);
    await new Promise((resolve) => stream.once("close", resolve));
    // The engine may note the exit code a moment after the output has ended.
    for (;;) {
      const { Running, ExitCode } = await engine.answer(exec.inspect());
      if (!Running) return { code: ExitCode ?? 126, output: output.text };
      await this.wait(50);
    }
  }

  /** Ends it, but keeps it in the engine. */
  async kill(): Promise<void> {
    // It may have ended just now.
    if (this.handle) await this.engine.answer(this.handle.kill()).catch(() => {});
    await this.engine.answer(this.ended);
  }

  /** How many bytes it has written outside its volumes. */
  async layerSize(): Promise<number> {
    const { handle, engine } = this;
    const found = handle && (await engine.answer(handle.inspect({ size: true } as Docker.ContainerInspectOptions)));
    return Number(asObject(found).SizeRw ?? 0);
  }

  /** Removes it. Its output, its exit and its running time stay as they are. */
  async stop(): Promise<void> {
    const { created } = this;
    this.created = undefined;
    this.endedAt ??= performance.now();
    this.stopper.abort();
    await created?.remove();
  }

  private async launch({ settings, beforeStart }: Start): Promise<void> {
    const { engine, stdout, stderr } = this;
    this.created = await createContainer(engine, settings);
    const { container } = this.created;
    engine.context.defer(() => this.stopper.abort());
    await beforeStart?.(container);
    const attached = container.attach({ stream: true, stdout: true, stderr: true });
    const stream = ((await engine.answer(attached)) as unknown as Readable).on("error", () => {});
    this.stopper.signal.addEventListener("abort", () => stream.destroy());
    if (settings.Tty) stream.pipe(stdout);
    else engine.client.modem.demuxStream(stream, stdout, stderr);
    const drained = new Promise((resolve) => stream.once("close", resolve));
    await engine.context.uninterrupted(() => engine.answer(container.start()));
    this.startedAt = performance.now();
    this.ended = this.awaitExit(container, drained).catch((error: unknown) => {
      if (!this.stopper.signal.aborted) throw error;
    });
    // `wait` throws it.
    this.ended.catch(() => {});
  }

  private async awaitExit(container: Docker.Container, drained: Promise<unknown>): Promise<void> {
    const { engine, stopper } = this;
    const { StatusCode } = await engine.answer(container.wait({ abortSignal: stopper.signal }), FOR_EVER_MS);
    this.endedAt ??= performance.now();
    await atMost(LAST_OUTPUT_MS, drained);
    const isOutOfMemory = StatusCode !== 0 && (await engine.answer(container.inspect())).State.OOMKilled;
    if (!stopper.signal.aborted) this.exit = { code: Number(StatusCode), isOutOfMemory };
  }
}

async function atMost(limitMs: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise((resolve) => {
    timer = setTimeout(resolve, Math.max(limitMs, 0));
  });
  await Promise.race([work, timeUp]).finally(() => clearTimeout(timer));
}

export type Seen = Pick<RunningContainer, "exit" | "seconds"> & Record<"stdout" | "stderr", { text: string }>;

export function exitCodeLine({ exit }: Seen): Evidence[] {
  return exit && "code" in exit ? [{ label: "exit code", text: `${exit.code}` }] : [];
}

/** The error that a host gives for a program whose CPU it cannot emulate. */
export function isFormatError({ exit, stdout, stderr }: Seen): boolean {
  if (!exit) return false;
  const said = "refusal" in exit ? exit.refusal : (stderr.text || stdout.text).slice(0, 500);
  return /exec.*: exec format error/i.test(said);
}
