import type { Container } from "../../domain/container.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { ImageConfig } from "../../image/config.ts";
import type { Item } from "../documents/item.ts";
import { entrypointOf, nameCommand } from "../image-config.ts";
import type { Mention, Requirement } from "../model.ts";
import { type PodContainer, textOf } from "./pods.ts";
import { expandReferences, isTrue, securityOf, settingOf, variablesOf } from "./setting.ts";

const PROBES = ["startupProbe", "livenessProbe", "readinessProbe"];
const HOOKS = ["postStart", "preStop"];

interface Argument {
  text: string;
  source?: SourceLocation;
}

/** All that one container asks of its image: its user, its command, and its exec probes and hooks. */
export function containerRequirements(container: PodContainer, config: ImageConfig, base: Container): Requirement[] {
  const { item, label, pod } = container;
  const setting = settingOf(container, base);
  const variables = variablesOf(container);
  const expanded = (list: Item | undefined): Argument[] =>
    argumentsOf(list).map((each) => ({ ...each, text: expandReferences(each.text, variables, container) }));
  const command = (by: string, args: Argument[], at: Item, within: Container): Requirement => {
    const argv = args.map(({ text }) => text);
    const lines = args.map(({ source }) => source);
    return {
      kind: "command",
      name: `${by}: ${nameCommand(argv)}`,
      need: { by, source: at.keySource },
      argv,
      lines,
      container: within,
    };
  };

  // `command` replaces the entrypoint and discards the image's CMD; `args` replaces CMD alone.
  const [own, args] = [expanded(item.get("command")), expanded(item.get("args"))];
  const ofImage = (words: string[]): Argument[] => words.map((text) => ({ text }));
  const argv =
    own.length > 0
      ? [...own, ...args]
      : [...ofImage(entrypointOf(config)), ...(args.length > 0 ? args : ofImage(config.cmd))];

  // By the time of a probe, the container may have filled its emptyDirs.
  const running: Container = { ...setting, mounts: setting.mounts.map((mount) => ({ ...mount, content: "unknown" })) };
  const extras = [
    ...PROBES.map((key) => ({ key, list: item.get(key, "exec", "command"), read: expanded })),
    ...HOOKS.map((key) => ({ key, list: item.get("lifecycle", key, "exec", "command"), read: argumentsOf })),
  ];
  const nonRoot = pod.hasRequiredScc ? "assigned-by-openshift" : "required";
  return [
    {
      kind: "user",
      name: `${label}: user`,
      need: { by: label, source: (item.get("securityContext") ?? pod.spec.get("securityContext") ?? item).keySource },
      container: setting,
      ...(isTrue(securityOf(container, "runAsNonRoot")) && { nonRoot }),
    },
    command(label, argv, item.get("command") ?? item.get("args") ?? item.get("image") ?? item, setting),
    ...extras.flatMap(({ key, list, read }) => (list ? [command(`${label}, ${key}`, read(list), list, running)] : [])),
  ];
}

export function mentionsOf(container: PodContainer): Mention[] {
  const { item, label } = container;
  const variables = variablesOf(container);
  const lists = [
    item.get("command"),
    item.get("args"),
    ...PROBES.map((key) => item.get(key, "exec", "command")),
    ...HOOKS.map((key) => item.get("lifecycle", key, "exec", "command")),
  ];
  const values = (item.get("env")?.list ?? []).flatMap((entry) => entry.get("value") ?? []);
  return [...lists.flatMap((list) => list?.list ?? []), ...values].map((each) => ({
    text: expandReferences(textOf(each) ?? "", variables, container),
    need: { by: label, source: each.source },
  }));
}

function argumentsOf(list: Item | undefined): Argument[] {
  if (!list) return [];
  if (textOf(list)?.trim() === UNKNOWN) return [{ text: UNKNOWN_WORDS }];
  if (!list.list) throw list.problem("a command and its args must be lists of strings");
  return list.list.map((item) => {
    if (!item.scalar) throw item.problem('an argument must be a string: quote one that holds ": "');
    const text = textOf(item) ?? "";
    return { text: text === UNKNOWN && !item.scalar.isQuoted ? UNKNOWN_WORDS : text, source: item.source };
  });
}
