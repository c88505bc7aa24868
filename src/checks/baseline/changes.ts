import type { Fault } from "../../domain/findings.ts";
import { descendants } from "../../filesystem/nodes.ts";
import { formatBytes } from "../../foundation/wording.ts";
import type { Prediction } from "../../startup/passes.ts";
import type { Process } from "../../startup/process/process.ts";
import type { Inventory } from "./ownership.ts";
import { withoutVersions } from "./versions.ts";

/** Two releases of one platform, each as its first process sees it. */
export interface Releases {
  before: Process;
  now: Process;
  inventories: { before: Inventory; now: Inventory };
  /** The image's own command, and those of the workloads, as they start in this release. */
  starts(): Prediction[];
  /** Whether `absent` says that this path was removed on purpose. */
  isIntended(path: string): boolean;
}

/** A stripped binary keeps more than this share of its size. */
export const FRACTION = 1 / 3;

const DATA = {
  "CA certificates": [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
  ],
  "time zones": ["/usr/share/zoneinfo", "/usr/local/go/lib/time/zoneinfo.zip"],
};

/** Libraries look for these in many places, so the loss of one place is judged by `compareSystemData` alone. */
export function isSystemData(path: string): boolean {
  return (
    /^\/(etc\/(ssl|pki)|usr\/share\/(zoneinfo|ca-certificates))\/|\/zoneinfo\.zip$/.test(path) &&
    !/\/private\//.test(path)
  );
}

export function changed(path: string, message: string, hint: string): Fault {
  return { rule: "changed-since-baseline", severity: "warning", path, distinct: message, message, hint };
}

export function compareConfig({ before, now }: Releases): Fault[] {
  return (["entrypoint", "cmd", "user"] as const).flatMap((field) => {
    const [was = "", is = ""] = [before, now].map(({ subject }) => JSON.stringify(subject.image.config[field]));
    const tidy = (text: string): string =>
      field === "user" ? text.replace(/^"(root|0)(:(root|0))?"$/, '""') : text.replace(/"\/[^"]*"/g, withoutVersions);
    const message = `the image's ${field} changed from ${was} to ${is}`;
    return tidy(was) === tidy(is)
      ? []
      : [changed(field, message, "if this is intended, mention it in the release notes")];
  });
}

export function compareSystemData({ before, now, isIntended }: Releases): Fault[] {
  return Object.entries(DATA).flatMap(([what, paths]) => {
    const had = paths.find((path) => before.view.lookup(path).status === "found");
    if (!had || isIntended(had) || paths.some((path) => now.view.lookup(path).status !== "missing")) return [];
    const message = `the ${what} are gone: the previous release had ${had}`;
    return [changed(had, message, "copy them into the final stage, or list the path in absent")];
  });
}

export function compareSize({ before, now, isIntended }: Releases): Fault[] {
  const [was = 0, is = 0] = [before, now].map(({ view }) => {
    let bytes = 0;
    for (const [path, node] of descendants(view.tree.root)) {
      if (node.type === "file" && !isIntended(path)) bytes += node.size;
    }
    return bytes;
  });
  const message = `the image shrank from ${formatBytes(was)} to ${formatBytes(is)}`;
  return is < was * FRACTION ? [changed("/", message, "make sure that the right stage was built")] : [];
}
