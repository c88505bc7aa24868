import { collect } from "../foundation/bytes.ts";
import { GateError } from "../foundation/errors.ts";
import { asArray, asObject, asString, asStringMap, tryJson } from "../foundation/json.ts";
import { shorten } from "../foundation/wording.ts";
import { type Repository, repositoryName } from "../oci/reference.ts";
import type { Login } from "./credentials.ts";
import type { HttpResponse } from "./http.ts";

/** An unexpected answer, with the registry's own message. */
export class Refusal extends GateError {
  constructor(
    message: string,
    readonly status: number,
    readonly action: Attempted["action"],
    readonly retryAfterMs: number | undefined,
    /** The registry's error codes. A proxy or a web server gives none. */
    readonly codes: string[],
    readonly hasDetail: boolean,
    /** False for a page of a proxy or a firewall, and for the storage that a download was redirected to. */
    private readonly isRegistrys: boolean,
  ) {
    super(message);
  }

  /** The login may not do this. */
  get isForbidden(): boolean {
    return this.status === 401 || (this.status === 403 && this.isRegistrys);
  }

  get isMissing(): boolean {
    return this.status === 404 && this.isRegistrys && this.action !== "log in";
  }
}

/** The answer behind an error, also after retries. */
export function refusalIn(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return error;
  return error instanceof Error ? refusalIn(error.cause) : undefined;
}

export interface Attempted {
  repository: Repository;
  login: Login | undefined;
  action: "read" | "write" | "log in";
  /** Another host than the registry gave the answer. */
  wasRedirected?: boolean;
}

export async function refusalOf(response: HttpResponse, attempted: Attempted): Promise<Refusal> {
  const { status, headers, url } = response;
  const body = await collect(response.body, 65_536).catch(() => Buffer.alloc(0));
  const document = asObject(tryJson(body));
  const errors = asArray(document.errors).map(asObject);
  const codes = errors.flatMap(({ code }) => asString(code) ?? []);
  // Quay keeps the real reason for MANIFEST_INVALID in `detail`.
  const reasons = errors.map(({ code, message, detail }) => {
    const parts = [code, message, detailOf(detail)];
    return [...new Set(parts.filter((part) => typeof part === "string" && part))].join(": ");
  });
  const plain = /^\s*[<{]/.test(body.toString()) ? "" : body.toString().trim();
  const reason = reasons.join("; ") || asString(document.details) || asString(document.error) || plain;

  const said = `${url.host} answered ${status}${reason ? ` (${shorten(reason, 500)})` : ""}`;
  const advice = nextStep(status, `${codes.join(" ")} ${reason}`, attempted);
  return new Refusal(
    advice ? `${said}. ${advice}` : said,
    status,
    attempted.action,
    parseRetryAfter(headers["retry-after"]),
    codes,
    errors.some(({ detail }) => detailOf(detail)),
    !attempted.wasRedirected && (body.length === 0 || Object.keys(document).length > 0),
  );
}

function detailOf(detail: unknown): string | undefined {
  return asString(detail) ?? asStringMap(detail).message ?? asStringMap(detail).reason;
}

function nextStep(status: number, reason: string, { repository, login, action }: Attempted): string | undefined {
  const name = repositoryName(repository);
  if (/IMMUTABLE/i.test(reason)) return "The tag exists and cannot be changed: push a different tag";
  if (/TAG_EXPIRED/.test(reason)) return "The tag has expired or was deleted";
  if (status === 429)
    return `It is limiting requests${login ? "" : "; logging in may raise the limit"}. Try again later`;
  if (/quota/i.test(reason)) return `Delete images that nobody uses from ${name}, or raise its quota`;
  if (status === 405 && action === "write") return "The registry is read-only, or the namespace is disabled";
  if (status === 404 && action === "write") return `Create the repository ${name} first`;
  if (status === 404 && !reason.trim()) return "This answer is not from a registry: check the address, and any proxy";
  if (status === 413) return "The registry, or a proxy in front of it, refuses an upload of this size";
  if (status !== 401 && status !== 403) return undefined;

  if (!login) return `There is no login for ${repository.host}: run docker login or podman login first`;
  if (action === "log in") return `The login of ${login.username} was refused: log in again`;
  const who = login.username.includes("+") ? `This robot account (${login.username})` : `The account ${login.username}`;
  const what =
    action === "write" ? `write to ${name}: give it write` : `read ${name}: check the name, and give it read`;
  const token = repository.host === "ghcr.io" ? ` (for GITHUB_TOKEN, packages: ${action})` : "";
  return `${who} may not ${what} permission${token}, or log in again`;
}

function parseRetryAfter(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const delay = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.max(delay, 0);
}
