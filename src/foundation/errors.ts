/** A failure that the user can act on. It is shown as one message, never as a stack trace. */
export class GateError extends Error {}

/** The thing asked for is not there, as opposed to unreachable. Only this lets an optional baseline be missing. */
export class NotFoundError extends GateError {}

export function errorCode(error: unknown): string | undefined {
  const code: unknown = error instanceof Error ? Reflect.get(error, "code") : undefined;
  return typeof code === "string" ? code : undefined;
}

const SYSTEM_REASONS: Record<string, string> = {
  ENOENT: "no such file or directory",
  EACCES: "permission denied",
  EISDIR: "it is a directory",
  ENOTDIR: "a part of the path is not a directory",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EROFS: "the file system is read-only",
  ECONNREFUSED: "connection refused",
  ECONNRESET: "the connection was dropped",
  EPIPE: "the connection was dropped",
  ENOTFOUND: "no such host",
};

/** The cause of an error, in words that fit after a colon. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return SYSTEM_REASONS[errorCode(error) ?? ""] ?? error.message.trim();
}

/** Says what was being done when `error` happened, and keeps it as the cause. */
export function failure(doing: string, error: unknown): GateError {
  const Kind = error instanceof NotFoundError ? NotFoundError : GateError;
  return new Kind(`${doing}: ${reasonOf(error)}`, { cause: error });
}
