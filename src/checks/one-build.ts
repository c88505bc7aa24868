import type { Fault } from "../domain/findings.ts";
import type { CheckResult } from "../domain/results.ts";
import { someOf } from "../foundation/wording.ts";
import { platformName, withoutArchitecture } from "../oci/platform.ts";
import type { Delivery } from "./platforms.ts";

const REVISION = "org.opencontainers.image.revision";
const VERSION = "org.opencontainers.image.version";

/** The platforms under one tag must be one release. A part from an older run gives some nodes another program. */
export function checkOneBuild({ tags, images }: Delivery): CheckResult[] {
  const names = someOf(tags.map(({ text }) => text));
  const faults = [REVISION, VERSION].flatMap((label): Fault[] => {
    const labelled = images
      .flatMap(({ platforms }) => platforms)
      .flatMap(({ platform, config }) => {
        const value = config.labels.get(label)?.trim();
        return value ? [{ platform, value }] : [];
      });
    // In a matrix, docker/metadata-action puts a tag's suffix into the version: 1.2.0-arm64.
    const values = labelled.map(({ platform, value }) => withoutArchitecture(value, platform));
    const longest = values.reduce((one, other) => (other.length > one.length ? other : one), "");
    const isShortCommit = (value: string): boolean => /^[0-9a-f]{7,}$/.test(value) && longest.startsWith(value);
    if (values.every((value) => value === longest || (label === REVISION && isShortCommit(value)))) return [];
    return [
      {
        rule: "config-mismatch",
        severity: "error",
        path: label,
        distinct: names,
        message: `${names} would mix different builds: the platforms differ in the label ${label}`,
        evidence: labelled.map(({ platform, value }) => ({
          label: "has",
          text: `${platformName(platform)}: ${value}`,
        })),
        hint: "build and check all platforms from one commit. If the label comes from the base images, set your own",
      },
    ];
  });
  return faults.length > 0 ? [{ name: `labels of ${names}`, need: { by: "push" }, faults }] : [];
}
