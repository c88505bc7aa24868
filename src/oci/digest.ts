import { createHash, type Hash } from "node:crypto";
import type { ByteStream } from "../foundation/bytes.ts";
import { GateError } from "../foundation/errors.ts";

export class DigestError extends GateError {}

export function isDigest(text: unknown): text is string {
  return typeof text === "string" && /^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/.test(text);
}

export class Digester {
  size = 0;
  private readonly algorithm: string;
  private readonly hash: Hash;

  /** Uses the algorithm of the digest that the result will be compared with. */
  constructor(like = "sha256:") {
    this.algorithm = like.slice(0, like.indexOf(":"));
    this.hash = createHash(this.algorithm);
  }

  update(bytes: Buffer): this {
    this.size += bytes.length;
    this.hash.update(bytes);
    return this;
  }

  async *tap(source: ByteStream): ByteStream {
    for await (const chunk of source) {
      this.update(chunk);
      yield chunk;
    }
  }

  finish(): string {
    return `${this.algorithm}:${this.hash.digest("hex")}`;
  }
}

export function digestOf(bytes: Buffer, like?: string): string {
  return new Digester(like).update(bytes).finish();
}

/** Passes a blob on, but holds its last chunk back until the digest matches, so that a wrong blob never arrives complete. */
export async function* verified(source: ByteStream, expected: { digest: string; size: number }): ByteStream {
  const digester = new Digester(expected.digest);
  let last: Buffer | undefined;
  for await (const chunk of source) {
    if (chunk.length === 0) continue;
    digester.update(chunk);
    if (digester.size > expected.size) throw new DigestError(`it is longer than the stated ${expected.size} bytes`);
    if (digester.size < expected.size) yield chunk;
    else last = chunk;
  }
  if (digester.size < expected.size) {
    throw new DigestError(`it is truncated: ${digester.size} of ${expected.size} bytes`);
  }
  const actual = digester.finish();
  if (actual !== expected.digest) throw new DigestError(`its content does not match its digest (it is ${actual})`);
  if (last) yield last;
}

export function shortDigest(digest: string): string {
  return digest.slice(0, digest.indexOf(":") + 13);
}
