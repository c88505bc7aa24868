import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { addAbortSignal, type Duplex, pipeline } from "node:stream";

/** Passes all that a socket sends and receives through the one that `open` gives. */
export function forward(socket: Duplex, open: () => Promise<Duplex>): void {
  socket.on("error", () => {});
  open().then(
    (other) => pipeline(socket, other, socket, () => other.destroy()),
    () => socket.destroy(),
  );
}

/** For a program of this machine. It returns the port, and listens until `signal` aborts. */
export async function listenOnLoopback(signal: AbortSignal, open: () => Promise<Duplex>): Promise<number> {
  const server = createServer({ noDelay: true }, (socket) => forward(addAbortSignal(signal, socket), open));
  await once(server.listen({ host: "127.0.0.1", port: 0, signal }), "listening", { signal });
  return (server.address() as AddressInfo).port;
}
