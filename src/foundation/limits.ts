import { GateError } from "./errors.ts";
import { formatBytes } from "./wording.ts";

const MiB = 2 ** 20;

/** Far above real images. Input over one of these limits is refused. Update docs/limits.md with any change. */
export const LIMITS = {
  entries: { most: 2_000_000, of: "entries in an image" },
  unpackedBytes: { most: 256 * 1024 * MiB, of: "unpacked bytes", bytes: true },
  pathLength: { most: 4096, of: "path length", bytes: true },
  extendedHeader: { most: MiB, of: "PAX header size", bytes: true },
  trailingBytes: { most: 64 * MiB, of: "padding after a tar's end", bytes: true },
  layers: { most: 1000, of: "layers in an image" },
  indexDepth: { most: 8, of: "index nesting" },
  manifests: { most: 1000, of: "manifests in an index" },
  referrers: { most: 1000, of: "signatures and other referrers" },
  reports: { most: 1000, of: "reports in a release" },
  reportSize: { most: 16 * MiB, of: "report size", bytes: true },
  manifestSize: { most: 4 * MiB, of: "manifest size", bytes: true },
  configSize: { most: 16 * MiB, of: "config size", bytes: true },
  archiveMetadata: { most: 128 * MiB, of: "metadata in an engine's export", bytes: true },
  yamlSize: { most: 16 * MiB, of: "YAML size", bytes: true },
  yamlTokens: { most: 2_000_000, of: "tokens in a YAML file" },
  yamlAliases: { most: 100_000, of: "nodes reached through YAML aliases" },
  choices: { most: 10_000, of: "choices in braces" },
  contentSize: { most: 64 * MiB, of: "file size for content patterns", bytes: true },
} satisfies Record<string, Limit>;

interface Limit {
  most: number;
  of: string;
  bytes?: boolean;
}

export function enforce(name: keyof typeof LIMITS, amount: number, subject: string): void {
  const limit: Limit = LIMITS[name];
  if (amount <= limit.most) return;
  const most = limit.bytes ? formatBytes(limit.most) : limit.most.toLocaleString("en");
  throw new GateError(`${subject} is over the limit on ${limit.of} (${most})`);
}
