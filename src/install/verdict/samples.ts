// Samples that led to nothing.

import { someOf } from "../../foundation/wording.ts";
import { labelOf } from "../api/objects.ts";
import { type Facts, isHandled, isRepeated } from "./facts.ts";
import { complaintsOf, crashIn, logLine, missingPathsIn, outsideIn } from "./logs.ts";
import { GIVES_UP_AFTER, type InstallProblem, notVerified, SLOW } from "./problem.ts";

export function sampleProblems(facts: Facts): InstallProblem[] {
  const containers = facts.operators.flatMap((pod) => pod.containers);
  const runs = containers.map((each) => each.runs.at(-1));
  const barren = facts.work.filter(({ created }) => created.length === 0);
  const [first] = barren;
  if (!first) return [];
  const { manifest, at } = first.sample;
  const names = someOf(barren.map(({ sample }) => labelOf(sample.manifest)));
  const says = barren.length > 1 ? `the samples ${names} lead to nothing` : `the sample ${names} leads to nothing`;
  const common = { rule: "trial-install-failed", severity: "error", source: manifest.item.source } as const;

  // A line from the operator's start, about a file that it can do without, is neither repeated nor about a sample.
  const missing = containers.flatMap(missingPathsIn);
  const lost = missing.find(
    ({ path, line }) =>
      facts.isIdle ||
      missing.filter((other) => other.path === path).length > 1 ||
      barren.some(({ sample }) => line.includes(sample.manifest.name)),
  );
  if (lost) {
    const message = `${says}: the operator needs ${lost.path}, which the image lacks`;
    return [{ ...common, path: lost.path, message, evidence: logLine(lost.line), hint: "add it to the image" }];
  }
  const crash = runs.map(crashIn).find(Boolean);
  if (crash) {
    const message = `${says}: the operator's code fails`;
    return [
      {
        ...common,
        path: labelOf(manifest),
        message,
        evidence: logLine(crash),
        hint: "correct the cause that its log gives",
      },
    ];
  }
  const failed = barren.flatMap((work): InstallProblem[] => {
    const [trouble, label] = [facts.troubleWith(work), labelOf(work.sample.manifest)];
    if (!trouble) return [];
    const outside = outsideIn([trouble.text]);
    const why = `the operator reports an error for the sample ${label}${outside ? `, and ${outside}` : ""}`;
    const hint = outside
      ? "give a sample that needs no outside service"
      : "correct the cause, or add what the sample needs to prerequisites";
    return [{ ...notVerified(label, why, hint), source: work.sample.manifest.item.source, evidence: [trouble] }];
  });
  if (failed.length > 0 || facts.work.some(isHandled)) return failed;
  // An operator that keeps asking what a group serves may be about to give up.
  const asking = facts.seen.requests.find((each) => !each.resource && each.version && isRepeated(each));
  const waitUntil = asking ? asking.first + GIVES_UP_AFTER : at + SLOW;
  const hint = "check that the operator watches this namespace, and add what the sample needs to prerequisites";
  const evidence = logLine(runs.flatMap(complaintsOf).at(-1));
  return [
    {
      ...notVerified(labelOf(manifest), says, hint),
      source: common.source,
      evidence,
      isIdle: true,
      waitUntil,
    },
  ];
}
