import { posix } from "node:path";
import type { Evidence, Fault } from "../../domain/findings.ts";
import { someOf } from "../../foundation/wording.ts";
import { explainLoss } from "../files/history.ts";
import { nearMisses } from "../files/missing.ts";
import { type Linking, type Loaded, type LoaderRules, lineage } from "./model.ts";

/** How the search for one library went. */
export interface Search {
  tried: string[];
  /** Files of that name, each with the reason why it was rejected. */
  rejected: string[];
  mayArrive: boolean;
}

export function missingLibrary(
  { process: { view } }: Linking,
  rules: LoaderRules,
  name: string,
  requester: Loaded,
  { tried, rejected }: Search,
): Fault {
  const evidence: Evidence[] = [...new Set(rejected)].slice(0, 3).map((text) => ({ label: "found", text }));
  const lookups = tried.slice(0, 100).map((path) => view.lookup(path));
  const misses = lookups.flatMap((lookup) => (lookup.status === "missing" ? [lookup] : []));
  const dangling = misses.flatMap((miss) => miss.links).find((link) => posix.basename(link.path) === name);
  const loss = misses.map((miss) => explainLoss(view, miss)).find(Boolean);
  const [elsewhere] = nearMisses(view, posix.basename(name)).filter((path) => {
    const real = view.lookup(path).path;
    return path.endsWith(`/${posix.basename(name)}`) && !lookups.some((lookup) => lookup.path === real);
  });

  if (dangling) evidence.push({ label: "link", text: `${dangling.path} -> ${dangling.target}, which does not exist` });
  if (loss) evidence.push(loss.evidence);
  if (elsewhere) evidence.push({ label: "near miss", text: elsewhere });
  const directories = tried.map((path) => posix.dirname(path)).filter((each) => !/\/(tls|x86_64|aarch64)$/.test(each));
  evidence.push({ label: "looked in", text: someOf([...new Set(directories)], 8) || "nowhere" });
  if (requester.parent) evidence.push(loadedBy(requester));

  const hint = elsewhere
    ? rules.adviceFor(posix.dirname(elsewhere), requester)
    : rejected.length > 0
      ? "replace the file with a complete, readable library for this platform"
      : `install the package that has ${name} in the final stage; if the host supplies it, list it in provided`;
  return {
    rule: "missing-library",
    severity: "error",
    path: requester.path,
    subject: name,
    message: `${requester.path} needs ${name}, which ${rejected.length > 0 ? "cannot be loaded" : "the loader does not find"}`,
    hint,
    evidence,
  };
}

export function loadedBy(library: Loaded): Evidence {
  const path = [...lineage(library)].slice(1).reverse();
  return { label: "loaded by", text: path.map((each) => each.path).join(" > ") };
}
