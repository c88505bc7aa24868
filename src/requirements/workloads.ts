// From the pods of the workloads to requirements.

import type { Container } from "../domain/container.ts";
import type { SourceLocation } from "../domain/findings.ts";
import type { Need } from "../domain/results.ts";
import { textOf } from "../kubernetes/fields.ts";
import type { Installation } from "../kubernetes/installation.ts";
import { argvOf, type Command, type Pod, type PodContainer, writtenOf } from "../kubernetes/pod/model.ts";
import { withoutMarks } from "../kubernetes/sources/template.ts";
import { copyRequirements } from "./copies.ts";
import { nameCommand } from "./image-config.ts";
import { writableRequirements } from "./lists.ts";
import type { Mention, Requirement } from "./model.ts";

/** `writable` has the paths of the input of that name. */
export function fromWorkloads(
  installation: Installation,
  pods: Pod[],
  writable: string[],
): { requirements: Requirement[]; mentions: Mention[] } {
  const ours = pods.flatMap((pod) =>
    pod.containers.flatMap((container) => (container.isOurs ? { pod, container } : [])),
  );
  const ofPods = ours.flatMap(({ pod, container }) => [
    ...containerRequirements(container),
    ...copyRequirements(pod, container),
    ...writableRequirements(writable, container.setting, needAt(container.label, container.source)),
  ]);
  return {
    requirements: distinct([...ofPods, ...configMapRequirements(installation)]),
    mentions: ours.flatMap(({ container }) => mentionsOf(container)),
  };
}

/** All the text that the manifests pass to the container. */
function mentionsOf({ label, command, laterCommands, variables, volumes, setting }: PodContainer): Mention[] {
  const mention = (by: string, { text, source }: { text: string; source?: SourceLocation | undefined }): Mention[] =>
    source ? [{ text, need: { by, source }, container: setting }] : [];
  return [
    ...[command, ...laterCommands].flatMap(({ need, words }) => words.flatMap((word) => mention(need.by, word))),
    ...[...variables].flatMap(([name, value]) => mention(`${label}, variable ${name}`, value)),
    ...volumes.flatMap((volume) =>
      (volume.files ?? []).flatMap((file) => mention(`${label}, a file of ${volume.label}`, file)),
    ),
  ];
}

/** What one container asks of its image: its user, its command, and its exec probes and hooks. */
function containerRequirements(container: PodContainer): Requirement[] {
  const { id, label, setting, nonRoot, mustStayUp } = container;
  const requirement = (command: Command, within: Container): Requirement<"command"> => ({
    kind: "command",
    name: `${command.need.by}: ${nameCommand(writtenOf(command))}`,
    need: command.need,
    argv: argvOf(command),
    lines: command.words.map(({ source }) => source),
    container: within,
  });
  // By the time of a probe, the container may have filled its emptyDirs.
  const mounts = setting.mounts.map((mount) => (mount.files ? mount : { ...mount, content: "unknown" as const }));
  const need = needAt(label, container.userSource);
  return [
    { kind: "user", name: `${label}: user`, need, container: setting, ...(nonRoot && { nonRoot }) },
    { ...requirement(container.command, setting), id, mustStayUp },
    ...container.laterCommands.map((command) => ({ ...requirement(command, { ...setting, mounts }), runsLater: true })),
  ];
}

/** Each value must be free of invisible characters. */
function configMapRequirements(installation: Installation): Requirement[] {
  return installation.ofKind("ConfigMap").flatMap(({ label: by, item }) =>
    Array.from(
      item.get("data")?.map ?? [],
      ([key, value]): Requirement => ({
        kind: "text",
        name: `${by}: ${withoutMarks(key)}`,
        need: { by, source: value.source },
        path: `${by}/${withoutMarks(key)}`,
        text: textOf(value) ?? "",
      }),
    ),
  );
}

function needAt(by: string, source: SourceLocation | undefined): Need {
  return source ? { by, source } : { by };
}

/** The readings of a template, and the overlays of one base, mostly agree. */
function distinct(requirements: Requirement[]): Requirement[] {
  const keyOf = (requirement: Requirement): string =>
    JSON.stringify(requirement, (_, value) => (value instanceof Map || value instanceof Set ? [...value] : value));
  return [...new Map(requirements.map((each) => [keyOf(each), each])).values()];
}
