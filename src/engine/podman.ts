import { readFileSync, writeFileSync } from "node:fs";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { asArray, asObject, asString, type JsonObject, tryJson } from "../foundation/json.ts";
import { findProgram, runProgram } from "../foundation/programs.ts";
import { type Tag, tagName } from "../oci/reference.ts";
import { basicToken, type Login } from "../registry/credentials.ts";

export type PodmanImage = { kind: "image"; id: string } | { kind: "list"; name: string };

/** Copying is silent until it ends, so it cannot be held to the limit for a stall. */
const COPY_PATIENCE = 12;

/** The storage that Podman and buildah share, through whichever of the two is installed. */
export class Podman {
  private constructor(
    private readonly context: RunContext,
    readonly name: "podman" | "buildah",
    private readonly path: string,
    private readonly storeFlags: string[],
  ) {}

  /** `store` is skopeo's `driver@root+runroot:options`, or empty for the user's own. */
  static find(context: RunContext, store = ""): Podman | undefined {
    const [, driver, root, runroot, options] = /^(?:([^@]*)@)?([^+:]*)(?:\+([^:]*))?(?::(.*))?$/s.exec(store) ?? [];
    const settings = Object.entries({ "storage-driver": driver, root, runroot, "storage-opt": options });
    const flags = settings.flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
    for (const name of ["podman", "buildah"] as const) {
      const path = findProgram(name);
      if (path) return new Podman(context, name, path, flags);
    }
    return undefined;
  }

  async lookUp(name: string): Promise<PodmanImage | undefined> {
    // Given a list, every other command quietly takes the host's platform alone.
    if (await this.isList(name)) return { kind: "list", name };
    const args = this.name === "podman" ? ["image", "inspect", name] : ["inspect", "--type=image", name];
    const { ok, stdout, errorText } = await runProgram(this.context, this.path, [...this.storeFlags, ...args]);
    if (!ok && /image not known|no such image|not found/i.test(errorText)) return undefined;
    const answer = tryJson(stdout);
    const id = asString(asObject(asArray(answer)[0]).Id) ?? asString(asObject(answer).FromImageID);
    if (!ok || !id) throw new GateError(`${this.name} failed: ${errorText}`);
    return { kind: "image", id: id.replace("sha256:", "") };
  }

  /** In the `dir:` format. An OCI layout would drop HEALTHCHECK and SHELL, and a docker-archive the annotations. */
  async exportImage(id: string, path: string): Promise<void> {
    await this.copy(["push"], [id, `dir:${path}`]);
  }

  async exportList(name: string, path: string): Promise<void> {
    // Older buildah leaves the images out without --all.
    await this.copy(["manifest", "push"], ["--all", name, `dir:${path}`]);
  }

  /** Resolves to the digest of what was pushed. */
  async push(id: string, tag: Tag, login: Login | undefined, insecure: boolean): Promise<string> {
    const digestFile = this.context.temporaryPath("digest");
    const flags = [`--digestfile=${digestFile}`, ...(insecure ? ["--tls-verify=false"] : [])];
    await this.copy(["push"], [...flags, id, `docker://${tagName(tag)}`], this.authFile(tag, login));
    return readFileSync(digestFile, "utf8").trim();
  }

  /** The index that a tag holds in its registry. Empty for a single image, of which Podman tells nothing. */
  async inspectRemote(tag: Tag, login: Login | undefined, insecure: boolean): Promise<JsonObject> {
    // Older versions have neither --authfile nor --tls-verify here.
    const env = { ...process.env, REGISTRY_AUTH_FILE: this.authFile(tag, login) };
    const settings = this.context.temporaryPath("registries");
    if (insecure) writeFileSync(settings, `[[registry]]\nlocation = "${tag.host}"\ninsecure = true\n`);
    const args = [...(insecure ? [`--registries-conf=${settings}`] : []), "manifest", "inspect", tagName(tag)];
    const { ok, stdout, errorText } = await runProgram(this.context, this.path, [...this.storeFlags, ...args], { env });
    if (ok || /not a list type|single images? as manifest list/i.test(errorText)) return asObject(tryJson(stdout));
    throw new GateError(`${this.name} failed: ${errorText}`);
  }

  private async isList(name: string): Promise<boolean> {
    const ask = (verb: string): ReturnType<typeof runProgram> =>
      runProgram(this.context, this.path, [...this.storeFlags, "manifest", verb, name]);
    const { ok, errorText } = await ask("exists");
    if (!/unknown command|unrecognized command/.test(errorText)) return ok;
    throw new GateError(`this ${this.name} is too old to tell a manifest list from an image`);
  }

  /**
   * Always with a login file of our own. Podman does not support credsStore, and fails even a local copy when
   * DOCKER_CONFIG names a folder without a config.json.
   */
  private authFile(tag?: Tag, login?: Login): string {
    const path = this.context.temporaryPath("auth");
    const auths = tag && login ? { [tag.host]: { auth: basicToken(login), identitytoken: login.identityToken } } : {};
    writeFileSync(path, JSON.stringify({ auths }), { mode: 0o600 });
    return path;
  }

  private async copy(command: string[], operands: string[], authFile = this.authFile()): Promise<void> {
    const args = [...command, "--quiet", `--authfile=${authFile}`, ...operands];
    const limitMs = COPY_PATIENCE * this.context.patience.stallMs;
    const { ok, errorText } = await runProgram(this.context, this.path, [...this.storeFlags, ...args], { limitMs });
    if (!ok) throw new GateError(`${this.name} failed: ${errorText}`);
  }
}
