import type { ImageConfig } from "../../image/config.ts";

/** What the labels of an OLM bundle image declare. */
export interface BundleLabels {
  manifests: string;
  metadata: string | undefined;
  /** Only the media type registry+v1 has one. */
  hasCsv: boolean;
  all: ReadonlyMap<string, string>;
}

export const labelName = (key: string): string => `operators.operatorframework.io.bundle.${key}.v1`;

/** Undefined for an image that is not a bundle. */
export function bundleLabels({ labels }: ImageConfig): BundleLabels | undefined {
  const [type, manifests, metadata] = ["mediatype", "manifests", "metadata"].map((key) => labels.get(labelName(key)));
  if (!type && !manifests) return undefined;
  const folder = (path: string): string => `/${path.replace(/^\.?\/|\/$/g, "")}`;
  return {
    manifests: folder(manifests || "manifests"),
    metadata: metadata ? folder(metadata) : undefined,
    hasCsv: !type || type === "registry+v1",
    all: labels,
  };
}
