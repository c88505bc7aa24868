// Runs one probe once, as the kubelet does.

import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect as connectHttp2 } from "node:http2";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { withDeadline } from "../foundation/concurrency.ts";
import { errorCode, reasonOf } from "../foundation/errors.ts";
import { shorten } from "../foundation/wording.ts";
import type { Probe } from "../kubernetes/pod/model.ts";
import { fill } from "../kubernetes/pod/values.ts";
import type { RunningContainer } from "./container.ts";
import type { Relay } from "./relay/relay.ts";

/**
 * - `closed`: nothing listens where it asks.
 * - `wrong`: a server answers that it has no such path or service, or speaks another protocol.
 * - `failed`: any other failure, which may mean that the program is not ready yet.
 * - `not-run`: the probe is only known at run time, or this host has no relay.
 */
export interface ProbeResult {
  kind: "passed" | "closed" | "wrong" | "failed" | "not-run";
  says: string;
}

export interface ProbeTarget {
  running: RunningContainer;
  relay: Relay | undefined;
  /** The pod's. */
  address: string;
}

type Action<Kind> = Extract<Probe["action"], { kind: Kind }>;

/** The machine that runs a trial is busier than a node, so a probe gets at least this long. */
const LEAST_TIMEOUT_SECONDS = 5;
const PASSED: ProbeResult = { kind: "passed", says: "passed" };

export async function runProbe(
  { action, timeoutSeconds }: Probe,
  { running, relay, address }: ProbeTarget,
): Promise<ProbeResult> {
  const seconds = Math.max(timeoutSeconds, LEAST_TIMEOUT_SECONDS);
  const inTime = (attempt: Promise<ProbeResult>): Promise<ProbeResult> =>
    withDeadline(attempt, seconds * 1000, () => new Error(`no answer in ${seconds} s`)).catch((error: unknown) => {
      const isOtherProtocol = /^(HPE_|ERR_SSL_(WRONG_VERSION|PACKET_LENGTH))/.test(errorCode(error) ?? "");
      return isOtherProtocol
        ? { kind: "wrong", says: "the server speaks another protocol" }
        : { kind: "failed", says: reasonOf(error) };
    });
  if (
    action.kind === "unknown" ||
    (action.kind === "exec" && action.command.words.some(({ origins }) => origins.length > 0))
  )
    return { kind: "not-run", says: "it is only known at run time" };
  if (action.kind === "exec") return inTime(execute(action, running));
  if (!relay) return { kind: "not-run", says: "only an amd64 or arm64 host can reach into a pod" };

  const host = action.isOnLoopback ? "127.0.0.1" : address;
  const socket = await relay.connect({ host, port: action.port }).catch(() => undefined);
  if (!socket) return closedPort(action.port);
  try {
    if (action.kind === "tcp") return PASSED;
    return await inTime(action.kind === "http" ? get(action, host, socket) : checkHealth(action, socket));
  } finally {
    socket.destroy();
  }
}

export function closedPort(port: number): ProbeResult {
  return { kind: "closed", says: `nothing answers on port ${port}` };
}

async function execute({ command }: Action<"exec">, running: RunningContainer): Promise<ProbeResult> {
  const { code, output } = await running.exec(command.words.map((word) => fill(word, String)));
  const said = output.trim().split("\n").at(-1);
  return code === 0
    ? PASSED
    : { kind: "failed", says: `it exited with ${code}${said ? `: ${shorten(said, 200)}` : ""}` };
}

async function get({ port, path, isTls, headers }: Action<"http">, host: string, socket: Duplex): Promise<ProbeResult> {
  // The kubelet verifies no certificate.
  const stream = isTls ? connectTls({ socket, rejectUnauthorized: false }).on("error", () => {}) : socket;
  const sent = request({
    createConnection: () => stream,
    path: path.replace(/[^!-~]+/g, encodeURIComponent),
    headers: {
      host: `${host}:${port}`,
      "user-agent": "kube-probe/1.34",
      accept: "*/*",
      ...Object.fromEntries(headers),
    },
  }).on("error", () => {});
  const [response] = (await once(sent.end(), "response")) as [IncomingMessage];
  const status = response.on("error", () => {}).statusCode ?? 0;
  if (status >= 200 && status < 400) return PASSED;
  return { kind: status === 404 ? "wrong" : "failed", says: `GET ${path} on port ${port} answers ${status}` };
}

/** grpc.health.v1. Its request has one field, the service, and its answer has one, in which 1 is SERVING. */
async function checkHealth({ port, service }: Action<"grpc">, socket: Duplex): Promise<ProbeResult> {
  const name = Buffer.from(service).subarray(0, 125);
  const session = connectHttp2(`http://localhost:${port}`, { createConnection: () => socket }).on("error", () => {});
  try {
    const call = session.request({
      ":method": "POST",
      ":path": "/grpc.health.v1.Health/Check",
      "content-type": "application/grpc",
      te: "trailers",
    });
    let status: unknown;
    for (const event of ["response", "trailers"]) call.on(event, (headers) => (status ??= headers["grpc-status"]));
    const answer = await buffer(call.end(Buffer.from([0, 0, 0, 0, name.length + 2, 0x0a, name.length, ...name])));
    if (answer.subarray(5).equals(Buffer.from([0x08, 1]))) return PASSED;
    // NOT_FOUND and UNIMPLEMENTED.
    if (status === "5" || status === "12")
      return { kind: "wrong", says: `the gRPC server on port ${port} has no such health service` };
    return { kind: "failed", says: `the gRPC server on port ${port} is not serving` };
  } finally {
    session.destroy();
  }
}
