import type { Fault } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import { someOf } from "../../foundation/wording.ts";
import { changed, type Releases } from "./changes.ts";
import { sets } from "./history.ts";

// Variables and labels. Values may be secrets, and are not shown. One that only changed is not reported.

const EXPIRY = "quay.expires-after";
/** What builders and base images set without a step in the history. */
const UNRECORDED = {
  ENV: /^(PATH|container|SSL_CERT_FILE)$/,
  LABEL: /^(com\.redhat|io\.buildah|dev\.chainguard|com\.docker|desktop\.docker|org\.opencontainers\.image\.base)\./,
};

export function compareVariables(releases: Releases): Fault[] {
  const isProvided = (name: string): boolean => !isKnown(releases.now.env.get(name) ?? "");
  const { emptied, lost } = compare(releases, "env", "ENV");
  const report = (name: string, what: string, hint: string): Fault[] =>
    isProvided(name)
      ? []
      : [changed(name, `the variable ${name} ${what}, but the previous release gave it a value`, hint)];
  return [
    ...emptied.flatMap((name) => report(name, "is empty", "pass the build argument that it takes its value from")),
    ...lost.flatMap((name) =>
      report(name, "is not set", `set it with ENV. If it is set at run time, list $${name} in provided`),
    ),
  ];
}

export function compareLabels(releases: Releases): Fault[] {
  const { emptied, lost } = compare(releases, "labels", "LABEL");
  const names = [...emptied, ...lost].filter((name) => name !== EXPIRY).sort();
  const [only] = names.length === 1 ? names : [];
  const faults: Fault[] = [];
  // Labels are mostly lost together, when the step that supplies them is dropped.
  if (names.length > 0) {
    const what = only ? `the label ${only} is` : `the labels ${someOf(names, 20)} are`;
    faults.push(
      changed(
        only ?? "labels",
        `${what} gone or empty since the previous release`,
        "check LABEL, and the labels that are passed to the build",
      ),
    );
  }
  const [was, is] = [releases.before, releases.now].map(({ subject }) => subject.image.config.labels.get(EXPIRY));
  if (is && !was && is !== "never") {
    faults.push(
      changed(
        EXPIRY,
        `the label ${EXPIRY} is new, so Quay will delete the tag after ${is}`,
        "remove the label from release builds",
      ),
    );
  }
  return faults;
}

/** The names that had a value and have none now, except those that came from the base image. */
function compare(
  { before, now, inventories }: Releases,
  field: "env" | "labels",
  verb: "ENV" | "LABEL",
): { emptied: string[]; lost: string[] } {
  const current = now.subject.image.config[field];
  const { base, own } = inventories.before.steps;
  const isOwn = (name: string): boolean =>
    sets(own, verb, name) || !(sets(base, verb, name) || UNRECORDED[verb].test(name));
  const gone = [...before.subject.image.config[field]]
    .filter(([name, value]) => value && !current.get(name))
    .map(([name]) => name);
  return {
    emptied: gone.filter((name) => current.has(name) && (isOwn(name) || sets(inventories.now.steps.own, verb, name))),
    lost: gone.filter((name) => !current.has(name) && isOwn(name)),
  };
}
