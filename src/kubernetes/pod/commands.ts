import type { Item } from "../../documents/item.ts";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { textOf } from "../fields.ts";
import type { Environment } from "./environment.ts";
import type { Command, ImageDefaults, Word } from "./model.ts";
import { PROBES } from "./probes.ts";
import type { ContainerSpec } from "./templates.ts";
import { plainWord } from "./values.ts";

const HOOKS = ["postStart", "preStop"];

/** `command` replaces the entrypoint and discards the image's CMD; `args` replaces CMD alone. */
export function mainCommand({ item, label }: ContainerSpec, environment: Environment, image: ImageDefaults): Command {
  const [own = [], args = []] = ["command", "args"].map((key) =>
    wordsOf(item.get(key), (text) => environment.expand(text)),
  );
  const words =
    own.length > 0
      ? [...own, ...args]
      : [...image.entrypoint.map(plainWord), ...(args.length > 0 ? args : image.cmd.map(plainWord))];
  const { keySource } = item.get("command") ?? item.get("args") ?? item.get("image") ?? item;
  return { need: { by: label, source: keySource }, words };
}

/** Exec probes and hooks. The kubelet expands no variable in a hook. */
export function laterCommands(container: ContainerSpec, environment: Environment): Command[] {
  return [
    ...PROBES.flatMap((key) => probeCommand(container, key, environment) ?? []),
    ...HOOKS.flatMap(
      (key) => execOf(`${container.label}, ${key}`, container.item.get("lifecycle", key), plainWord) ?? [],
    ),
  ];
}

export function probeCommand(
  { item, label }: ContainerSpec,
  key: string,
  environment: Environment,
): Command | undefined {
  return execOf(`${label}, ${key}`, item.get(key), (text) => environment.expandInProbe(text));
}

function execOf(by: string, handler: Item | undefined, expand: (text: string) => Word): Command | undefined {
  const list = handler?.get("exec", "command");
  return list && { need: { by, source: list.keySource }, words: wordsOf(list, expand) };
}

/** Throws for a command that is not a list of strings. `wordsOf` reads such a part as unknown. */
export function assertCommands({ item }: ContainerSpec): void {
  const handlers = [...PROBES.map((key) => item.get(key)), ...HOOKS.map((key) => item.get("lifecycle", key))];
  for (const list of [item.get("command"), item.get("args"), ...handlers.map((each) => each?.get("exec", "command"))]) {
    if (!list || textOf(list)?.trim() === UNKNOWN) continue;
    if (!list.list) throw list.problem("a command and its args must be lists of strings");
    const mapping = list.list.find(({ scalar }) => !scalar);
    if (mapping) throw mapping.problem('an argument must be a string: quote one that contains ": "');
  }
}

function wordsOf(list: Item | undefined, expand: (text: string) => Word): Word[] {
  if (!list?.list) return list ? [plainWord(UNKNOWN_WORDS)] : [];
  return list.list.map((item) => {
    const text = textOf(item) ?? "";
    const isAnyWords = !item.scalar || (text === UNKNOWN && !item.scalar.isQuoted);
    return { ...(isAnyWords ? plainWord(UNKNOWN_WORDS) : expand(text)), source: item.source };
  });
}
