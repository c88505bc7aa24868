// Kinds that are not served. The release's own are its fault. Another project's are a gap of the trial.

import { someOf } from "../../foundation/wording.ts";
import { groupOf } from "../api/objects.ts";
import type { Facts } from "./facts.ts";
import { logLine } from "./logs.ts";
import { GIVES_UP_AFTER, type InstallProblem, notVerified } from "./problem.ts";
import { type WantedKind, wantsOf } from "./wants.ts";

const STRENGTHS = ["needed", "polled", "probed"];

/** One for each version of a group, from its strongest evidence. */
export function kindProblems(facts: Facts): InstallProblem[] {
  const wants = wantsOf(facts).sort((a, b) => STRENGTHS.indexOf(a.strength) - STRENGTHS.indexOf(b.strength));
  return wants.flatMap((want) => {
    const same = wants.filter(({ apiVersion }) => apiVersion === want.apiVersion);
    // Good operators look for optional APIs.
    if (same[0] !== want || (want.strength === "probed" && want.owner !== "release")) return [];
    const resources = same.filter(({ strength }) => strength === want.strength).flatMap((each) => each.resources);
    return problemOf({ ...want, resources: [...new Set(resources)] });
  });
}

function problemOf({
  apiVersion,
  owner,
  resources,
  by,
  strength,
  since,
  isLeftOut,
  line,
  manifest,
}: WantedKind): InstallProblem {
  const [group, isNeeded] = [groupOf(apiVersion), strength === "needed"];
  const says = `${by} ${isNeeded ? "needs" : "asks for"} ${someOf(resources) || "a kind"} of ${apiVersion}`;
  const common = {
    group,
    evidence: logLine(line),
    source: manifest?.item.source,
    waitUntil: strength === "polled" && since !== undefined ? since + GIVES_UP_AFTER : undefined,
  };
  if (owner === "other") {
    const why = `${says}, which the trial's cluster does not have`;
    return {
      ...notVerified(apiVersion, why, `add the CRDs of ${group} to prerequisites`),
      ...common,
      isCause: isNeeded && !isLeftOut,
      need: isNeeded ? { key: `kinds of ${group}`, rule: "missing-crd" } : undefined,
      needsBaseline: true,
    };
  }
  const [who, hint] =
    owner === "release"
      ? [
          "the release does not install",
          "add the CRD, with this version, to the workloads. If users install it separately, add it to prerequisites",
        ]
      : [
          "this version of Kubernetes does not serve",
          "use a current version of that API, or name your users' version in control-plane",
        ];
  return {
    rule: "missing-crd",
    severity: isNeeded ? "error" : "warning",
    path: apiVersion,
    message: `${says}, which ${who}`,
    hint,
    ...common,
    isCause: isNeeded,
    // The operator may still install the kind of a sample by itself.
    isFinal: isNeeded && since !== undefined,
  };
}
