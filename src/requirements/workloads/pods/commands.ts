import type { Item } from "../../../documents/item.ts";
import type { Container } from "../../../domain/container.ts";
import type { SourceLocation } from "../../../domain/findings.ts";
import type { Need } from "../../../domain/results.ts";
import { UNKNOWN, UNKNOWN_WORDS } from "../../../domain/unknown.ts";
import type { ImageConfig } from "../../../image/config.ts";
import { entrypointOf, nameCommand } from "../../image-config.ts";
import type { Mention, Requirement } from "../../model.ts";
import type { Environment } from "./environment.ts";
import { mustStayUp, type PodContainer, textOf } from "./pods.ts";
import { nonRootOf } from "./security.ts";
import type { ResolvedContainer } from "./setting.ts";

const PROBES = ["startupProbe", "livenessProbe", "readinessProbe"];
const HOOKS = ["postStart", "preStop"];

export interface Command {
  need: Need;
  argv: string[];
  /** The location of each argument. Those that come from the image have no line. */
  lines: (SourceLocation | undefined)[];
}

interface Argument {
  text: string;
  source?: SourceLocation;
}

/** `command` replaces the entrypoint and discards the image's CMD; `args` replaces CMD alone. */
export function mainCommand({ item, label }: PodContainer, environment: Environment, config?: ImageConfig): Command {
  const [own = [], args = []] = ["command", "args"].map((key) =>
    argumentsOf(item.get(key), (text) => environment.expand(text)),
  );
  const ofImage = (words: string[] = []): Argument[] => words.map((text) => ({ text }));
  const all =
    own.length > 0
      ? [...own, ...args]
      : [
          ...ofImage(config ? entrypointOf(config) : [UNKNOWN_WORDS]),
          ...(args.length > 0 ? args : ofImage(config?.cmd)),
        ];
  return commandOf(label, item.get("command") ?? item.get("args") ?? item.get("image") ?? item, all);
}

/** Exec probes and hooks. The kubelet expands no variable in a hook. */
export function laterCommands({ item, label }: PodContainer, environment: Environment): Command[] {
  const listed = (key: string, handler: Item | undefined, expand: (text: string) => string): Command[] => {
    const list = handler?.get("exec", "command");
    return list ? [commandOf(`${label}, ${key}`, list, argumentsOf(list, expand))] : [];
  };
  return [
    ...PROBES.flatMap((key) => listed(key, item.get(key), (text) => environment.expandInProbe(text))),
    ...HOOKS.flatMap((key) => listed(key, item.get("lifecycle", key), String)),
  ];
}

/** What one container asks of its image: its user, its command, and its exec probes and hooks. */
export function containerRequirements(container: ResolvedContainer, config: ImageConfig): Requirement[] {
  const { item, label, pod, environment, setting } = container;
  const requirement = (command: Command, within: Container): Requirement<"command"> => ({
    kind: "command",
    name: `${command.need.by}: ${nameCommand(command.argv)}`,
    ...command,
    container: within,
  });
  // By the time of a probe, the container may have filled its emptyDirs.
  const mounts = setting.mounts.map((mount) => (mount.files ? mount : { ...mount, content: "unknown" as const }));
  const nonRoot = nonRootOf(container);
  return [
    {
      kind: "user",
      name: `${label}: user`,
      need: { by: label, source: (item.get("securityContext") ?? pod.spec.get("securityContext") ?? item).keySource },
      container: setting,
      ...(nonRoot && { nonRoot }),
    },
    { ...requirement(mainCommand(container, environment, config), setting), mustStayUp: mustStayUp(container) },
    ...laterCommands(container, environment).map((command) => ({
      ...requirement(command, { ...setting, mounts }),
      runsLater: true,
    })),
  ];
}

/** All the text that the manifests pass to the container. */
export function mentionsOf(container: ResolvedContainer): Mention[] {
  const { item, label, environment, setting } = container;
  const mention = (text: string, by: string, source: SourceLocation | undefined): Mention[] =>
    source ? [{ text, need: { by, source }, container: setting }] : [];
  const entries = new Map(
    item.get("env")?.list?.map((entry) => [entry.get("name")?.text, entry.get("value") ?? entry]),
  );
  return [
    ...[mainCommand(container, environment), ...laterCommands(container, environment)].flatMap(
      ({ argv, lines, need }) => argv.flatMap((text, index) => mention(text, need.by, lines[index])),
    ),
    ...[...environment.variables].flatMap(([name, value]) =>
      mention(value, `${label}, variable ${name}`, (entries.get(name) ?? item.get("envFrom"))?.source),
    ),
    ...setting.mounts.flatMap((mount) =>
      (mount.files ?? []).flatMap(({ text, source }) => mention(text, `${label}, a file of ${mount.label}`, source)),
    ),
  ];
}

function commandOf(by: string, at: Item, args: Argument[]): Command {
  return {
    need: { by, source: at.keySource },
    argv: args.map(({ text }) => text),
    lines: args.map(({ source }) => source),
  };
}

function argumentsOf(list: Item | undefined, expand: (text: string) => string): Argument[] {
  if (!list) return [];
  if (textOf(list)?.trim() === UNKNOWN) return [{ text: UNKNOWN_WORDS }];
  if (!list.list) throw list.problem("a command and its args must be lists of strings");
  return list.list.map((item) => {
    if (!item.scalar) throw item.problem('an argument must be a string: quote one that contains ": "');
    const text = textOf(item) ?? "";
    return { text: text === UNKNOWN && !item.scalar.isQuoted ? UNKNOWN_WORDS : expand(text), source: item.source };
  });
}
