import { posix } from "node:path";
import { type Evidence, type Fault, undecided } from "../../domain/findings.ts";
import type { Missing, View } from "../../filesystem/view.ts";
import { someOf } from "../../foundation/wording.ts";
import { explainLoss } from "./history.ts";

/** Says why a path does not exist: never added, deleted, a dangling link, or hidden by a mount. */
export function notFound(view: View, path: string, missing: Missing, cwd = "/"): Fault {
  const loss = missing.why === "hidden" ? undefined : explainLoss(view, missing);
  const own = view.lookup(path, { cwd, follow: false });
  const isLink = own.status === "found";
  const near = missing.why === "hidden" ? [] : nearMisses(view, posix.basename(missing.path), [own.path]);

  const evidence: Evidence[] = [];
  if (isLink || missing.why === "loop") {
    const links = missing.links.slice(isLink ? own.links.length : 0).map((link) => `${link.path} -> ${link.target}`);
    evidence.push({ label: "link", text: someOf([...new Set(links)]) });
  } else if (missing.path !== path) evidence.push({ label: "looked at", text: missing.path });
  if (loss) evidence.push(loss.evidence);
  if (near.length > 0) evidence.push({ label: "near miss", text: someOf(near, 3) });

  const { message, hint } = describe(path, missing, isLink);
  const nearHint =
    near[0] &&
    missing.why === "absent" &&
    `the image has ${near[0]}: use that path, or put the file at ${missing.path}`;
  return {
    rule: "not-found",
    severity: "error",
    path,
    file: missing.path,
    message,
    hint: loss?.hint ?? (nearHint || hint),
    evidence,
  };
}

function describe(path: string, missing: Missing, isLink: boolean): { message: string; hint: string } {
  const { mount } = missing;
  if (mount?.files) {
    return {
      message: `${path} does not exist at run time: ${mount.label} is mounted over ${mount.path}, and has no such file`,
      hint: "add the key, or mount single files with subPath",
    };
  }
  if (mount) {
    return {
      message: `${path} does not exist at run time: ${mount.label} is mounted over ${mount.path}, and starts empty`,
      hint: "mount the volume elsewhere, or fill it from an init container",
    };
  }
  if (missing.why === "loop") return { message: `${path} is a loop of links`, hint: "point the link at a real file" };
  if (missing.why === "not-a-directory") {
    return {
      message: `${path} does not exist: ${missing.at} is not a directory`,
      hint: `to COPY into a directory, end the destination with a slash: ${missing.at}/`,
    };
  }
  if (isLink) {
    return {
      message: `${path} is a dangling link: ${missing.path} does not exist`,
      hint: "copy the link's target into the final stage too, or copy the file instead of the link",
    };
  }
  return { message: `${path} does not exist`, hint: "copy it into the final stage of the build" };
}

/** Near misses are only hints, and a name such as index.js can have many thousands of paths. */
const MOST_CANDIDATES = 100;

/** The same name in another folder or letter case. Likely programs come first. */
export function nearMisses(view: View, name: string, except: string[] = []): string[] {
  const candidates = view.tree.pathsNamed(name).slice(0, MOST_CANDIDATES);
  const ranked = candidates.flatMap((path) => {
    const found = view.lookup(path);
    if (found.status !== "found" || except.includes(path)) return [];
    return [{ path, rank: found.node.type === "directory" ? 2 : found.node.mode & 0o111 ? 0 : 1 }];
  });
  return ranked.sort((a, b) => a.rank - b.rank || a.path.length - b.path.length).map(({ path }) => path);
}

export function matchesNothing(pattern: string, mayArrive: boolean, what = "nothing"): Fault {
  if (mayArrive)
    return undecided(pattern, `${pattern} matches ${what} in the image, but may match what is provided`, "");
  return {
    rule: "not-found",
    severity: "error",
    path: pattern,
    message: `${pattern} matches ${what}`,
    hint: "copy the files into the final stage of the build, or correct the pattern",
  };
}
