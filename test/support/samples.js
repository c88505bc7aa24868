import { randomBytes } from "node:crypto";
import { elf } from "./elf.js";
import { attestation, image, index } from "./images.js";
import { file, program } from "./tar.js";

/** An image that passes, and that shares no blob with any other. */
export const goodImage = (arch = "amd64", more = {}) =>
  image({
    platform: `linux/${arch}`,
    layers: [[program("app", elf({ arch })), file("noise", randomBytes(3000))]],
    Entrypoint: ["/app"],
    ...more,
  });

export const brokenImage = (arch = "amd64") => goodImage(arch, { Entrypoint: ["/gone"] });

/** Two platforms and an attestation, one of them in a nested index. */
export function goodIndex() {
  const amd64 = goodImage();
  return index(amd64, attestation(amd64), index(goodImage("arm64")));
}
