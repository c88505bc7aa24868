import { type ByteStream, collect } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError, NotFoundError } from "../foundation/errors.ts";
import { asArray, asObject, isObject, tryJson } from "../foundation/json.ts";
import { enforce, LIMITS } from "../foundation/limits.ts";
import { type Descriptor, INDEX_TYPES, MANIFEST_TYPES, MEDIA_TYPES } from "../oci/descriptor.ts";
import { digestOf, isDigest } from "../oci/digest.ts";
import { DOCKER_HUB, type Repository } from "../oci/reference.ts";
import { Authorizer } from "./authorizer.ts";
import type { LoginOrder } from "./credentials.ts";
import { isInsecure } from "./hosts.ts";
import { HttpClient, type HttpRequest, type HttpResponse, locationOf, NetworkError } from "./http.ts";
import { Refusal, refusalOf } from "./refusal.ts";
import { Backoff, withRetries } from "./retry.ts";

/** All four, or Quay converts the manifest and its digest changes. */
const ACCEPT = [...INDEX_TYPES, ...MANIFEST_TYPES].join(", ");

/** How registries say that a tag or a repository does not exist. NOT_FOUND is Harbor's, and TAG_EXPIRED Quay's. */
const UNKNOWN_CODES = ["MANIFEST_UNKNOWN", "NAME_UNKNOWN", "NOT_FOUND", "TAG_EXPIRED"];

/** How registries without the referrers API answer a request for it. */
const NO_SUCH_API = [400, 404, 405, 406, 501];

const MOST_TAG_PAGES = 20;

export type StoredManifest = Descriptor & { data: Buffer };

/** The host answered, but it is not a registry, or it changed the content. */
export class WrongAnswerError extends GateError {}

type ApiCall = Omit<HttpRequest, "url" | "authorization"> & { to: string | URL; accept: number[] };

/** The distribution API of one repository. */
export class RepositoryClient {
  private readonly http: HttpClient;
  private readonly authorizer: Authorizer;
  private base: Promise<URL> | undefined;
  private readonly mounters = new Map<string, Authorizer>();

  /** Make a `push` client only after a pass: on Quay, just asking for its token creates the repository. */
  constructor(
    private readonly context: RunContext,
    readonly repository: Repository,
    private readonly access: "pull" | "push",
    insecure: string[],
    private readonly logins?: LoginOrder,
  ) {
    this.http = new HttpClient(context, insecure);
    this.authorizer = new Authorizer(context, this.http, repository, [this.scope], logins);
  }

  /** Does what `docker login` does, and fails if the registry cannot be reached or refuses the login. */
  async logIn(): Promise<void> {
    await withRetries(this.context, () => this.brief({ method: "GET", to: "/v2/", accept: [200, 404] }), 3);
  }

  /** Undefined if there is none. Not every registry names the digest. */
  async headManifest(reference: string): Promise<{ digest: string | undefined } | undefined> {
    const call: ApiCall = {
      method: "HEAD",
      to: `manifests/${reference}`,
      headers: { accept: ACCEPT },
      accept: [200, 404],
    };
    const { status, headers } = await withRetries(this.context, () => this.brief(call), 2);
    if (headers["content-type"]?.startsWith("text/html"))
      throw new WrongAnswerError(`${this.repository.host} answered with a web page. Check its address, and any proxy`);
    const digest = headers["docker-content-digest"];
    return status === 200 ? { digest: isDigest(digest) ? digest : undefined } : undefined;
  }

  async getManifest(reference: string, mostTries?: number): Promise<StoredManifest> {
    const get = async (): Promise<StoredManifest> => {
      const response = await this.call({
        method: "GET",
        to: `manifests/${reference}`,
        headers: { accept: ACCEPT },
        accept: [200],
      }).catch(async (error: unknown) => {
        // At its pull limit, Docker Hub refuses a GET even for a tag that does not exist. HEAD still works.
        const isLimited = error instanceof Refusal && error.status === 429;
        if (!isLimited || (await this.headManifest(reference).catch(() => true))) throw error;
        throw new NotFoundError(`${this.repository.host} has no manifest ${reference} in ${this.repository.path}`);
      });
      const data = await collect(response.body, LIMITS.manifestSize.most);
      enforce("manifestSize", data.length, `manifest ${reference}`);
      if (!isObject(tryJson(data))) {
        const { host, pathname } = response.url;
        throw new WrongAnswerError(
          `${host}${pathname} answered with something that is not a manifest, such as a web page or a sign-in page. ` +
            "Check the registry's address, and any proxy",
        );
      }
      const mediaType = response.headers["content-type"]?.split(";")[0]?.trim() ?? "";
      return { mediaType, digest: isDigest(reference) ? reference : digestOf(data), size: data.length, data };
    };
    return withRetries(this.context, get, mostTries).catch((error: unknown) => {
      const isMissing = error instanceof Refusal && error.status === 404 && error.action !== "log in";
      throw isMissing && error.codes.some((code) => UNKNOWN_CODES.includes(code))
        ? new NotFoundError(error.message)
        : error;
    });
  }

  /** Undefined if there is none. */
  async findManifest(reference: string, mostTries?: number): Promise<StoredManifest | undefined> {
    return this.getManifest(reference, mostTries).catch((error: unknown) => {
      const isBare404 = error instanceof Refusal && error.status === 404 && error.action !== "log in";
      if (error instanceof NotFoundError || isBare404) return undefined;
      throw error;
    });
  }

  /** The entries of every page of the referrers API, or undefined if the registry does not have that API. */
  async getReferrers(digest: string, mostTries?: number): Promise<unknown[] | undefined> {
    const entries: unknown[] = [];
    let to: string | URL | undefined = `referrers/${digest}`;
    for (let pages = 1; to; pages++) {
      const call: ApiCall = {
        method: "GET",
        to,
        headers: { accept: MEDIA_TYPES.index },
        accept: pages === 1 ? [200, ...NO_SUCH_API] : [200],
      };
      const get = async (): Promise<[HttpResponse, Buffer]> => {
        const response = await this.call(call);
        return [response, await collect(response.body, LIMITS.manifestSize.most)];
      };
      const [response, data] = await withRetries(this.context, get, mostTries);
      enforce("manifestSize", data.length, "the list of referrers");
      const page = tryJson(data);
      if (pages === 1 && (response.status !== 200 || !isObject(page))) return undefined;
      entries.push(...asArray(asObject(page).manifests));
      enforce("referrers", Math.max(entries.length, pages), "the image");
      to = nextPage(response);
    }
    return entries;
  }

  /** Of a very large repository, only the first pages. */
  async listTags(): Promise<string[]> {
    const tags: unknown[] = [];
    let to: string | URL | undefined = "tags/list?n=1000";
    for (let pages = 0; to && pages < MOST_TAG_PAGES; pages++) {
      const response = await this.call({ method: "GET", to, accept: [200, 404] });
      tags.push(...asArray(asObject(tryJson(await collect(response.body, LIMITS.manifestSize.most))).tags));
      to = nextPage(response);
    }
    return tags.filter((tag) => typeof tag === "string").filter((tag) => /^\w[\w.-]*$/.test(tag));
  }

  /** True only if the registry says so: some logins may not ask. */
  async lacksBlob({ digest }: Descriptor): Promise<boolean> {
    const call: ApiCall = { method: "HEAD", to: `blobs/${digest}`, accept: [200, 401, 403, 404, 405] };
    return (await withRetries(this.context, () => this.brief(call))).status === 404;
  }

  /** An interrupted download resumes where it stopped. */
  async *getBlob({ digest, size }: Descriptor, start = 0): ByteStream {
    let backoff = new Backoff(this.context);
    let received = start;
    do {
      const before = received;
      try {
        const headers: Record<string, string> = received > 0 ? { range: `bytes=${received}-` } : {};
        const response = await this.call({ method: "GET", to: `blobs/${digest}`, headers, accept: [200, 206] });
        // A registry may ignore the range and start again.
        let repeated = response.status === 206 ? 0 : received;
        for await (const chunk of response.body) {
          const fresh = chunk.subarray(Math.min(repeated, chunk.length));
          repeated -= chunk.length - fresh.length;
          received += fresh.length;
          if (fresh.length > 0) yield fresh;
          if (received > size) return;
        }
        return;
      } catch (error) {
        // Only tries that receive no data count towards the limit.
        if (received > before) backoff = new Backoff(this.context);
        await backoff.after(error);
      }
    } while (received < size || size === 0);
  }

  /** `mountFrom` names a repository of the same registry that holds the blob. */
  putBlob(blob: Descriptor, open: () => ByteStream, mountFrom?: string): Promise<"present" | "mounted" | "uploaded"> {
    // A retry starts over: the last try may have gone through, or have damaged its upload.
    return withRetries(this.context, async () => {
      // Roles that may only push get 403 for a look-up.
      const probe = await this.brief({ method: "HEAD", to: `blobs/${blob.digest}`, accept: [200, 401, 403, 404, 405] });
      if (probe.status === 200) return "present";
      const mount = mountFrom ? await this.tryMount(blob, mountFrom) : undefined;
      if (mount?.status === 201) return "mounted";

      // One PUT for the whole blob: uploading in chunks is not portable.
      const to = locationOf(mount ?? (await this.brief({ method: "POST", to: "blobs/uploads/", accept: [202] })));
      to.search += `${to.search ? "&" : ""}digest=${encodeURIComponent(blob.digest)}`;
      const headers = { "content-type": "application/octet-stream" };
      await this.brief({ method: "PUT", to, headers, body: { size: blob.size, open }, accept: [200, 201, 204] });
      return "uploaded";
    });
  }

  /** Resolves to whether the answer named the digest, which only a registry that took the manifest can do. */
  async putManifest(reference: string, { mediaType, digest }: Descriptor, bytes: Buffer): Promise<boolean> {
    const call: ApiCall = {
      method: "PUT",
      to: `manifests/${reference}`,
      headers: { "content-type": mediaType },
      body: bytes,
      accept: [200, 201, 202],
    };
    const stored = (await withRetries(this.context, () => this.brief(call))).headers["docker-content-digest"];
    if (isDigest(stored) && stored !== digestOf(bytes, stored)) {
      throw new WrongAnswerError(`${this.repository.host} stored ${digest} as ${stored}: it rewrote the manifest`);
    }
    return isDigest(stored);
  }

  private get scope(): string {
    return `repository:${this.repository.path}:${this.access === "push" ? "pull,push" : "pull"}`;
  }

  /** Has a token of its own, so that if a registry refuses the second scope, only the mount fails. */
  private async tryMount({ digest }: Descriptor, from: string): Promise<HttpResponse | undefined> {
    const scopes = [this.scope, `repository:${from}:pull`];
    const authorizer =
      this.mounters.get(from) ?? new Authorizer(this.context, this.http, this.repository, scopes, this.logins);
    this.mounters.set(from, authorizer);
    const to = `blobs/uploads/?${new URLSearchParams({ mount: digest, from })}`;
    return this.brief({ method: "POST", to, accept: [201, 202] }, authorizer).catch(() => undefined);
  }

  /** A call whose body does not matter. */
  private async brief(call: ApiCall, authorizer?: Authorizer): Promise<HttpResponse> {
    const response = await this.call(call, authorizer);
    response.discard();
    return response;
  }

  private async call({ to, accept, ...request }: ApiCall, authorizer = this.authorizer): Promise<HttpResponse> {
    this.base ??= this.findBase().catch((error: unknown) => {
      this.base = undefined;
      throw error;
    });
    const base = await this.base;
    const url = new URL(to, `${base}${this.repository.path}/`);
    for (let isSecondTry = false; ; isSecondTry = true) {
      const value = await authorizer.header();
      const response = await this.http.send({
        ...request,
        url,
        authorization: value ? { origin: base.origin, value } : undefined,
      });
      // A challenge from wherever a redirect led is not answered: that host would choose where the login goes.
      const isChallenge = response.status === 401 && response.url.origin === base.origin;
      if (isChallenge && !isSecondTry && authorizer.challenged(response, value)) response.discard();
      else if (accept.includes(response.status)) return response;
      else {
        const action = this.access === "push" ? "write" : "read";
        const wasRedirected = response.url.origin !== base.origin;
        throw await refusalOf(response, {
          repository: this.repository,
          login: authorizer.login,
          action,
          wasRedirected,
        });
      }
    }
  }

  /** HTTPS first. Plain HTTP is tried only where it is allowed. */
  private async findBase(): Promise<URL> {
    const host = this.repository.host === DOCKER_HUB ? "registry-1.docker.io" : this.repository.host;
    const [secure, plain] = [new URL(`https://${host}/v2/`), new URL(`http://${host}/v2/`)];
    const ping = async (url: URL): Promise<URL> => {
      const response = await this.http.send({ method: "GET", url });
      response.discard();
      if (response.status === 401 && response.url.origin === url.origin)
        this.authorizer.challenged(response, undefined);
      // A TLS server answers plain HTTP with 400. So the HTTPS request failed only because its connection dropped.
      if (url === plain && response.status === 400)
        throw new NetworkError(url, new Error("the connection was dropped"));
      return url;
    };
    return ping(secure).catch((error: unknown) => {
      if (!(error instanceof NetworkError) || !isInsecure(plain, this.http.insecure)) throw error;
      return ping(plain);
    });
  }
}

function nextPage({ headers, url }: HttpResponse): URL | undefined {
  const next = /<([^>]*)>[^,]*rel="?next/.exec(String(headers.link))?.[1];
  return next ? new URL(next, url) : undefined;
}
