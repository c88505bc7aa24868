import { UNKNOWN } from "../../domain/unknown.ts";
import { Branches, classify, type Falsehoods } from "./template-branches.ts";

/** A Go template without its values. Actions have become marks, and every line is still in its place. */
export interface Template {
  /** Enough renderings to take every branch once. Taking all branches together would give a container that cannot exist. */
  readings: string[];
  /** The limit on readings was reached. */
  isCut: boolean;
  /** Puts the original actions back into a text. */
  restore(text: string): string;
}

const ACTION =
  /\{\{(?:-?\s*\/\*.{0,20000}?\*\/\s*-?|(?:"(?:[^"\\\n]|\\.){0,2000}"|`[^`]{0,2000}`|[^"`}]|\}(?!\})){0,2000})\}\}/gs;
const MARK = /\uE000(\d+)\uE001/g;
const MOST_READINGS = 64;
const MOST_TEXT = 4 * 2 ** 20;

export function withoutMarks(text: string): string {
  return text.replace(MARK, UNKNOWN);
}

class Actions {
  private readonly all: ({ text: string } & ReturnType<typeof classify>)[] = [];

  mark(text: string, meaning = classify(text)): string {
    return `\uE000${this.all.push({ text, ...meaning }) - 1}\uE001`;
  }

  /** Undefined for a piece of plain text. */
  of(piece: string): ReturnType<typeof classify> | undefined {
    return this.all[Number(/^\uE000(\d+)\uE001$/.exec(piece)?.[1])];
  }

  readonly restore = (text: string): string => text.replace(MARK, (_, index) => this.all[Number(index)]?.text ?? "");
}

export function readTemplate(template: string): Template {
  const actions = new Actions();
  let carried = "";
  // The line breaks within an action move to the end of its line.
  const marked = template.replace(new RegExp(`${ACTION.source}|\n`, "gs"), (text) => {
    const breaks = carried + text.replace(/[^\n]/g, "");
    carried = text === "\n" ? "" : breaks;
    return text === "\n" ? breaks : actions.mark(text);
  });
  const lines = marked.split("\n").map((line) => collapseChoices(line, actions).split(/(\uE000\d+\uE001)/));

  const read = (falsehoods: Falsehoods): { text: string; missed: Falsehoods[] } => {
    const branches = new Branches(falsehoods);
    const isKept = (piece: string): boolean => {
      const action = actions.of(piece);
      if (action) branches.step(action);
      return branches.isRendered && (!action || action.role === "value");
    };
    const kept = lines.map((pieces) => pieces.filter(isKept).join(""));
    return { text: placeValues(kept, actions.restore).join("\n"), missed: branches.missed };
  };
  const first = read(new Set());
  const others = [...new Map(first.missed.map((each) => [[...each].sort().join("\n"), each])).values()];
  const room = Math.max(Math.min(MOST_READINGS, Math.floor(MOST_TEXT / template.length)), 1);
  const readings = [first.text, ...others.slice(0, room).map((each) => read(each).text)];
  return { readings: [...new Set(readings)], isCut: others.length > room, restore: actions.restore };
}

/** A choice that begins and ends within one line is one unknown value. */
function collapseChoices(line: string, actions: Actions): string {
  const opens: number[] = [];
  const spans: [from: number, to: number][] = [];
  for (const { 0: text, index: at } of line.matchAll(MARK)) {
    if (actions.of(text)?.role === "open") opens.push(at);
    const from = actions.of(text)?.role === "end" ? opens.pop() : undefined;
    if (from === undefined) continue;
    while ((spans.at(-1)?.[0] ?? -1) > from) spans.pop();
    spans.push([from, at + text.length]);
  }
  return spans.reduceRight((text, [from, to]) => {
    const span = text.slice(from, to);
    const mark = actions.mark(actions.restore(span), { role: "value", condition: "" });
    // Within a flow list, it includes its own comma.
    const inner = span.replace(MARK, "").trim();
    return (
      text.slice(0, from) +
      (inner.startsWith(",") ? `, ${mark}` : inner.endsWith(",") ? `${mark}, ` : mark) +
      text.slice(to)
    );
  }, line);
}

const indentOf = (line: string): number => line.search(/\S|$/);
const keyColumnOf = (line: string): number => line.search(/[^\s-]/);
const isLone = (line: string): boolean => /^\s*(\uE000\d+\uE001\s*)+$/.test(line);
const isContent = (line: string): boolean => /^\s*[^\s#]/.test(line) && !isLone(line);
const isItem = (line: string): boolean => /^\s*-(\s|$)/.test(line);

/** Whether `next` is part of the value of the key that `line` ends with. */
function continues(line: string, next: string): boolean {
  return indentOf(next) > keyColumnOf(line) || (indentOf(next) === keyColumnOf(line) && isItem(next));
}

/** An action that writes whole lines, such as `toYaml`, stands for a value, for list items, or for further keys. */
function placeValues(lines: string[], restore: (text: string) => string): string[] {
  return lines.map((line, index) => {
    if (!line.includes(UNKNOWN)) return line.trim() ? line : "";
    const next = lines.slice(index + 1, index + 200).find(isContent) ?? "";
    const [, key, action = ""] = /^(.*:)\s*(\uE000\d+\uE001)\s*$/.exec(line) ?? [];
    if (key && restore(action).includes("nindent")) return continues(key, next) ? key : `${key} ${action}`;
    if (!isLone(line)) return line;

    const indent = Number(/indent (\d{1,3})/.exec(restore(line))?.[1] ?? indentOf(line));
    const placed = (text: string, at = indent): string => " ".repeat(at) + text;
    const above = lines
      .slice(Math.max(index - 200, 0), index)
      .filter(isContent)
      .reverse();
    const [previous = ""] = above;
    const sibling = above.find((other) => indentOf(other) <= indent) ?? "";
    const isAfterKey = /:\s*$/.test(previous) && keyColumnOf(previous) <= indent;
    const neighbour = isAfterKey ? next : sibling;

    if (/[|>][+-]?\s*$/.test(above.find((other) => indentOf(other) < indent) ?? "")) return placed(line.trim());
    if (/:\s*$/.test(previous) && !continues(previous, next)) return placed(line.trim(), keyColumnOf(previous) + 2);
    if (isItem(neighbour) && indentOf(neighbour) === indent) return placed(`- ${line.trim()}`);
    return keyColumnOf(neighbour) === indent && neighbour.includes(":") ? placed(`${line.trim()}: ~`) : "";
  });
}
