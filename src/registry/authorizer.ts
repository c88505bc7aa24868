import { collect } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { asObject, asString, tryJson } from "../foundation/json.ts";
import type { Repository } from "../oci/reference.ts";
import { basicToken, findLogin, type Login, type LoginOrder } from "./credentials.ts";
import { isLoopback } from "./hosts.ts";
import type { HttpClient, HttpResponse } from "./http.ts";
import { refusalOf } from "./refusal.ts";

interface Challenge {
  scheme: "basic" | "bearer";
  parameters: Map<string, string>;
  from: URL;
}

interface Grant {
  value: string;
  expires: number;
}

/** Answers a registry's challenges for one repository and one set of scopes. */
export class Authorizer {
  login: Login | undefined;
  private lookup: Promise<Login | undefined> | undefined;
  private challenge: Challenge | undefined;
  private grant: Promise<Grant | undefined> | undefined;
  private held: Grant | undefined;

  constructor(
    private readonly context: RunContext,
    private readonly http: HttpClient,
    private readonly repository: Repository,
    private readonly scopes: string[],
    private readonly logins: LoginOrder | undefined,
  ) {}

  /** The Authorization header to send now, if any. */
  async header(): Promise<string | undefined> {
    if (!this.challenge) return undefined;
    if (this.held && this.held.expires < Date.now()) this.grant = this.held = undefined;
    this.grant ??= this.obtain(this.challenge).catch((error: unknown) => {
      this.grant = undefined;
      throw error;
    });
    this.held = await this.grant;
    return this.held?.value;
  }

  /** Records a 401 answer to a request that had the header `sent`. False if it names no scheme that we know. */
  challenged({ headers, url }: HttpResponse, sent: string | undefined): boolean {
    const header = headers["www-authenticate"] ?? "";
    const bearer = /(?:^|,)\s*bearer\s+(.*)/is.exec(header)?.[1];
    if (bearer === undefined && !/(?:^|,)\s*basic\b/i.test(header)) return false;
    const pairs = [...(bearer ?? "").matchAll(/(\w+)=(?:"([^"]*)"|([^\s,]+))/g)].reverse();
    const parameters = new Map(pairs.map(([, key = "", quoted, bare]) => [key.toLowerCase(), quoted ?? bare ?? ""]));
    this.challenge = { scheme: bearer === undefined ? "basic" : "bearer", parameters, from: url };
    // Parallel requests fail together; only the first of them asks for a new token.
    if (this.held && sent === this.held.value) this.grant = this.held = undefined;
    return true;
  }

  private async obtain(challenge: Challenge): Promise<Grant | undefined> {
    this.lookup ??= findLogin(this.context, this.repository, this.logins);
    this.login = await this.lookup;
    if (challenge.scheme === "basic") {
      return this.login && { value: `Basic ${basicToken(this.login)}`, expires: Number.POSITIVE_INFINITY };
    }
    const response = await this.requestToken(challenge);
    if (response.status !== 200) {
      throw await refusalOf(response, { repository: this.repository, login: this.login, action: "log in" });
    }
    const answer = asObject(tryJson(await collect(response.body, 2 ** 20)));
    const token = asString(answer.token) || asString(answer.access_token);
    if (!token) throw new GateError(`${response.url.host} answered a login without a token`);
    this.context.log.secret(token);
    const seconds = Number(answer.expires_in) > 0 ? Number(answer.expires_in) : 60;
    return { value: `Bearer ${token}`, expires: Date.now() + seconds * 900 };
  }

  private async requestToken(challenge: Challenge): Promise<HttpResponse> {
    const url = realmOf(challenge);
    const service = challenge.parameters.get("service");
    if (this.login?.identityToken) {
      const form = new URLSearchParams({
        grant_type: "refresh_token",
        refresh_token: this.login.identityToken,
        client_id: "imagegate",
        service: service ?? "",
        scope: this.scopes.join(" "),
      });
      const headers = { "content-type": "application/x-www-form-urlencoded" };
      const response = await this.http.send({ method: "POST", url, headers, body: Buffer.from(form.toString()) });
      if (response.status !== 404 && response.status !== 405) return response;
      response.discard();
    }
    if (service) url.searchParams.set("service", service);
    for (const scope of this.scopes) url.searchParams.append("scope", scope);
    const login = this.login && { ...this.login, password: this.login.password || (this.login.identityToken ?? "") };
    const authorization = login && { origin: url.origin, value: `Basic ${basicToken(login)}` };
    return this.http.send({ method: "GET", url, authorization });
  }
}

/** The registry chooses the realm, and the login is sent there, so it must not point to this machine. */
function realmOf({ parameters, from }: Challenge): URL {
  const realm = parameters.get("realm") ?? "";
  const url = URL.canParse(realm) ? new URL(realm) : undefined;
  const isInternal = url && (isLoopback(url) || /^(169\.254\.|\[fe80:)/.test(url.hostname));
  if (!url || (isInternal && !isLoopback(from))) {
    throw new GateError(
      `${from.host} names "${realm}" as its token service. That address is not allowed, so no login is sent there`,
    );
  }
  return url;
}
