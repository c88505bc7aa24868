// etcd, the API server and the controller manager, in one sandbox that has no network.

import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { type Duplex, PassThrough, type Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { type Authority, makeAuthority } from "../../containers/certificates.ts";
import { RunningContainer } from "../../containers/container.ts";
import { copyIn } from "../../containers/copying.ts";
import type { Host } from "../../containers/host.ts";
import { lastLines } from "../../containers/output.ts";
import { hasRelay, type RelayContainer, relayImage, startRelay } from "../../containers/relay/start.ts";
import { GateError } from "../../foundation/errors.ts";
import { tryJson } from "../../foundation/json.ts";
import { Api } from "../api/client.ts";
import { type AuditEvent, AuditLog, HELM, now } from "./audit.ts";
import { API_ADDRESS, API_NAMES, argumentsOf, configurationOf, kubeconfigOf, SETTINGS } from "./configuration.ts";
import { listenOnLoopback } from "./loopback.ts";
import { copyProgram, LIBRARY_FOLDER, NAMES, PROGRAM_FOLDER, type Program, type ProgramName } from "./programs.ts";

const POLL_MS = 100;
const MOST_MEMORY = 2 * 2 ** 30;

export class ControlPlane {
  readonly api: Api;
  readonly audit = new AuditLog();
  private readonly token = randomUUID();
  private readonly helmToken = randomUUID();
  private readonly containers = new Map<ProgramName, RunningContainer>();

  private constructor(
    private readonly host: Host,
    readonly sandbox: RelayContainer,
    readonly authority: Authority,
  ) {
    const access = { connect: () => this.connect(), authority: authority.certificate, token: this.token };
    this.api = new Api(host.engine.context, access);
    // The run's clean-up removes one thing after the other, and a cancelled job has only seconds.
    host.engine.context.signal.addEventListener("abort", () => this.stop().catch(() => {}));
  }

  static async start(host: Host, programs: Record<ProgramName, Promise<Program>>): Promise<ControlPlane> {
    if (!hasRelay(host))
      throw new GateError(`a trial install needs an amd64 or arm64 engine, not ${host.architecture}`);
    // The relay listens on the webhooks' Services, usually on port 443.
    const settings = { HostConfig: { NetworkMode: "none", CapAdd: ["NET_BIND_SERVICE"] } };
    const [sandbox, authority] = await Promise.all([startRelay(host, settings), makeAuthority("imagegate trial")]);
    const plane = new ControlPlane(host, sandbox, authority);
    await plane.startPrograms(programs);
    return plane;
  }

  connect(): Promise<Duplex> {
    return this.sandbox.relay.connect(API_ADDRESS);
  }

  /** A kubeconfig for helm. Its address is on this machine's loopback, and useless without its token. */
  async kubeconfigForHelm(): Promise<string> {
    const { context } = this.host.engine;
    const port = await listenOnLoopback(this.api.signal, () => this.connect());
    const path = context.temporaryPath("kubeconfig");
    writeFileSync(path, kubeconfigOf(port, this.authority, this.helmToken), { mode: 0o600 });
    return path;
  }

  /** A control plane that has ended says nothing about the image. */
  assertRunning(): void {
    for (const [name, { exit }] of this.containers) {
      if (exit)
        throw this.problem(name, "code" in exit ? `exited with ${exit.code}` : `did not start: ${exit.refusal}`);
    }
  }

  async stop(): Promise<void> {
    this.api.close();
    await Promise.all(Array.from(this.containers.values(), (container) => container.stop()));
    await this.sandbox.remove();
  }

  /** All three are prepared at once. Each starts when the one before it answers. */
  private async startPrograms(programs: Record<ProgramName, Promise<Program>>): Promise<void> {
    const { engine } = this.host;
    const files = configurationOf(this.authority, await this.authority.issue(API_NAMES), {
      imagegate: this.token,
      [HELM]: this.helmToken,
    });
    const answers = (path: string) => async (): Promise<boolean> => (await this.api.send("GET", path)).ok;
    const isUp: Record<ProgramName, () => Promise<boolean>> = {
      etcd: async () => Boolean((await this.sandbox.relay.connect({ host: "127.0.0.1", port: 2379 })).destroy()),
      "kube-apiserver": answers("/readyz"),
      "kube-controller-manager": answers("/api/v1/namespaces/default/serviceaccounts/default"),
    };
    let previous: Promise<unknown> = Promise.resolve();
    const all = NAMES.map((name) => {
      const before = previous;
      const start = async (): Promise<void> => {
        const program = await programs[name];
        const beforeStart = async (container: Docker.Container): Promise<void> => {
          await copyProgram(engine, container, program);
          await copyIn(engine, container, "/", files);
          await before;
          if (name === "kube-apiserver") await this.followAudit(container);
        };
        const settings = this.settingsOf(name, program.image ?? (await relayImage(this.host)));
        this.containers.set(
          name,
          await RunningContainer.start(engine, {
            purpose: name,
            settings,
            kept: { head: 0, tail: 16_384 },
            beforeStart,
          }),
        );
        await this.until(name, isUp[name]);
      };
      previous = start();
      return previous;
    });
    // The first failure is the cause of the others.
    for (const each of all) each.catch(() => {});
    for (const each of all) await each;
  }

  private settingsOf(name: ProgramName, image: string): Docker.ContainerCreateOptions {
    return {
      Image: image,
      Entrypoint: [`${PROGRAM_FOLDER}/${name}`],
      Cmd: argumentsOf(name),
      // Podman passes on its own proxy, through which no webhook could be reached.
      Env: [`LD_LIBRARY_PATH=${LIBRARY_FOLDER}`, "NO_PROXY=*", "no_proxy=*"],
      User: "65534:65534",
      HostConfig: {
        NetworkMode: `container:${this.sandbox.container.id}`,
        Memory: MOST_MEMORY,
        MemorySwap: MOST_MEMORY,
        CapDrop: ["ALL"],
        // The official kube-apiserver has this file capability, and cannot be executed without it.
        CapAdd: ["NET_BIND_SERVICE"],
        SecurityOpt: ["no-new-privileges"],
        Tmpfs: { [`${SETTINGS}/data`]: "mode=1777,size=1g" },
      },
    };
  }

  /** The API server writes its audit log, and nothing else, to standard output. */
  private async followAudit(container: Docker.Container): Promise<void> {
    const { engine } = this.host;
    const stream = (await engine.answer(container.attach({ stream: true, stdout: true }))) as unknown as Readable;
    this.api.signal.addEventListener("abort", () => stream.destroy());
    const input = new PassThrough();
    engine.client.modem.demuxStream(
      stream.on("error", () => {}),
      input,
      new PassThrough().resume(),
    );
    createInterface({ input }).on("line", (line) => {
      const event = tryJson(line) as AuditEvent | undefined;
      if (event?.stage) this.audit.add(event);
    });
  }

  private async until(name: ProgramName, isUp: () => Promise<boolean>): Promise<void> {
    const limit = this.host.engine.context.patience.stallMs / 1000;
    for (const end = now() + limit; !(await isUp().catch(() => false)); ) {
      this.assertRunning();
      if (now() > end) throw this.problem(name, `was not ready after ${limit} s`);
      await sleep(POLL_MS, undefined, { signal: this.api.signal });
    }
  }

  private problem(name: ProgramName, says: string): GateError {
    const lines = lastLines("", this.containers.get(name)?.stderr.text ?? "")
      .slice(-5)
      .map(({ text }) => text);
    return new GateError(
      `the trial's ${name} ${says}${lines.length > 0 ? `. Its last lines: ${lines.join(" | ")}` : ""}`,
    );
  }
}
