// What a trial puts in place of the values that only a cluster has.

import { posix } from "node:path";
import type { MountedFile } from "../../../domain/container.ts";
import { UNKNOWN, UNKNOWN_WORDS } from "../../../domain/unknown.ts";
import { SERVICE_ACCOUNT, type TrialVolume } from "../../../requirements/trial.ts";
import type { KeyPair } from "./certificate.ts";

/** Easy to recognise when a program complains about it. */
export const PLACEHOLDER = "imagegate-placeholder";

export const CLUSTER_VARIABLES = Object.entries({
  KUBERNETES_SERVICE_HOST: "127.0.0.1",
  KUBERNETES_SERVICE_PORT: "443",
  KUBERNETES_SERVICE_PORT_HTTPS: "443",
  KUBERNETES_PORT: "tcp://127.0.0.1:443",
  KUBERNETES_PORT_443_TCP: "tcp://127.0.0.1:443",
  KUBERNETES_PORT_443_TCP_ADDR: "127.0.0.1",
  KUBERNETES_PORT_443_TCP_PORT: "443",
  KUBERNETES_PORT_443_TCP_PROTO: "tcp",
});

export function filled(text: string): string {
  return text.replaceAll(UNKNOWN, PLACEHOLDER);
}

/** An action that writes any number of arguments writes none, unless it follows a flag that may need a value. */
export function filledArguments(argv: string[]): string[] {
  return argv.flatMap((word, index) => {
    if (word !== UNKNOWN_WORDS) return filled(word);
    return /^-[^=]+$/.test(argv[index - 1] ?? "") ? PLACEHOLDER : [];
  });
}

export function filledFiles({ path, files }: TrialVolume, namespace: string, pair: KeyPair): MountedFile[] {
  const contentOf = (file: MountedFile): string => {
    const name = posix.basename(file.path || path);
    if (file.text !== UNKNOWN) return filled(file.text);
    if (/\.key$|key\.pem$/.test(name)) return pair.key;
    if (/\.(crt|pem)$/.test(name)) return pair.certificate;
    return name === "namespace" ? namespace : name === "token" ? tokenFor(namespace) : PLACEHOLDER;
  };
  const account = ["token", "ca.crt", "namespace"].map((name) => ({ path: name, text: UNKNOWN, mode: 0o644, gid: 0 }));
  return (path === SERVICE_ACCOUNT && files.length === 0 ? account : files).map((file) => ({
    ...file,
    text: contentOf(file),
  }));
}

/** It has the shape of a JWT, since some clients read the claims of their own token. */
function tokenFor(namespace: string): string {
  const claims = {
    iss: PLACEHOLDER,
    sub: `system:serviceaccount:${namespace}:default`,
    exp: Date.UTC(2100, 0) / 1000,
    "kubernetes.io": { namespace, serviceaccount: { name: "default" } },
  };
  return [{ alg: "RS256", typ: "JWT" }, claims, PLACEHOLDER]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
}
