import { GateError } from "../foundation/errors.ts";
import { parseReference, type Reference } from "../oci/reference.ts";

/** Where an image is, in skopeo's notation. `text` is what the user wrote. */
export type ImageName = { text: string } & (
  | { transport: "local" | "docker-daemon" | "containers-storage"; name: string }
  | { transport: "files"; path: string; ref: string | undefined }
  | { transport: "registry"; reference: Reference }
);

export function parseImageName(text: string): ImageName {
  if (text.startsWith("docker://")) {
    return { text, transport: "registry", reference: parseReference(text.slice("docker://".length)) };
  }
  if (/^(\.{0,2}\/|\.{1,2}$)/.test(text)) return { text, transport: "files", path: text, ref: undefined };

  const [, prefix, rest = ""] =
    /^(docker-daemon|containers-storage|docker-archive|oci-archive|oci):(.*)$/s.exec(text) ?? [];
  if (prefix && !rest) throw new GateError(`nothing follows "${prefix}:"`);
  if (prefix === "containers-storage") {
    checkLocalName(rest.replace(/^\[.*\]@?/, ""));
    return { text, transport: prefix, name: rest };
  }
  if (prefix === "docker-daemon") return { text, transport: prefix, name: checkLocalName(rest) };
  if (!prefix) return { text, transport: "local", name: checkLocalName(text) };

  // The path ends at the first colon; the reference may hold more of them.
  const [path = "", ...ref] = rest.split(":");
  return { text, transport: "files", path, ref: ref.join(":") || undefined };
}

/** The name goes into an engine's URL or command line, so only a reference or an ID gets through. */
function checkLocalName(name: string): string {
  if (!/^(sha256:)?[0-9a-f]{12,64}$/.test(name)) parseReference(name);
  return name;
}
