// An error must be certain. These are the things that a user, or a program that is not followed, may add to a start.
// The start is followed again with each, and an error that then goes away is only a warning.

import { posix } from "node:path";
import type { Container } from "../domain/container.ts";
import type { Evidence, Fault } from "../domain/findings.ts";
import type { View } from "../filesystem/view.ts";
import { someOf } from "../foundation/wording.ts";
import { wasDeleted } from "./files/history.ts";
import type { Result } from "./wanted.ts";

export interface Excuse {
  /**
   * - `variable`: these variables are set.
   * - `argument`: the command gets more arguments.
   * - `mounted`: something is mounted at these paths.
   * - `written`: a program that names one of these paths writes it.
   */
  kind: "variable" | "argument" | "mounted" | "written";
  names: string[];
  /** For the faults that it explains. */
  note: Evidence;
}

const MOST_WRITTEN = 50;
/** Builds put their scripts here, so a missing folder only shows that the script was not copied. */
const OWN_SCRIPT = /^\/(opt|usr|s?bin|lib\w*)\/.*\.(ba)?sh$/;

/** `image` is the view with nothing mounted. */
export function excusesFor({ world, faults }: Result, image: View, container: Container): Excuse[] {
  const excuses: Excuse[] = [];
  const add = (kind: Excuse["kind"], names: string[], label: string, text: string): void => {
    excuses.push({ kind, names, note: { label, text } });
  };

  if (!container.isInPod) {
    const unset = world.premises.isExact ? [...world.variablesInFaults] : [];
    if (unset.length > 0)
      add("variable", unset, "unset", `${someOf(unset)}. If set at run time, list it in provided, as $${unset[0]}`);
    if (world.hasAbsentArgumentInFault)
      add(
        "argument",
        [],
        "argument",
        "none is given by default. Set CMD, or list the manifests that give one in workloads",
      );
    const mounted = [...world.dataPaths].filter((path) => isInAbsentFolder(path, image) && !OWN_SCRIPT.test(path));
    const folders = someOf([...new Set(mounted.map(topFolderOf))]);
    if (mounted.length > 0)
      add(
        "mounted",
        mounted,
        "mount",
        `the image has no ${folders}. If it is mounted at run time, list it in provided`,
      );
  }

  const errors = world.strayWriters.size > 0 ? faults.filter(({ severity }) => severity === "error") : [];
  const written = errors.flatMap((fault) => missingPathsOf(fault, image, container)).slice(0, MOST_WRITTEN);
  if (written.length > 0)
    add("written", written, "may be made", "by a program that runs earlier. If it is, list the path in provided");
  return excuses;
}

const topFolderOf = (path: string): string => path.slice(0, Math.max(path.indexOf("/", 1), 0));

/** Images leave such a folder out because users mount it. One that a layer deleted belonged to the build. */
function isInAbsentFolder(path: string, image: View): boolean {
  const folder = image.lookup(topFolderOf(path) || "/", { follow: false });
  return folder.status === "missing" && !wasDeleted(image, folder);
}

/** The paths at which a new or changed file would mend this fault. */
function missingPathsOf({ rule, path, file }: Fault, image: View, { env }: Container): string[] {
  if (rule === "unknown-user") return [path];
  if (rule !== "not-found") return [];
  const paths = file ? [file] : (env.get("PATH") ?? "").split(":").map((folder) => posix.join("/", folder, path));
  return paths.some((each) => wasDeleted(image, image.lookup(each))) ? [] : paths;
}
