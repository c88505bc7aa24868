import { UNKNOWN } from "../../foundation/unknown.ts";

/** A Go template with its actions replaced by marks, and every line still in its place. */
export interface Rendering {
  text: string;
  /** Gives a text its actions back. */
  restore(text: string): string;
}

const ACTION =
  /\{\{(?:-?\s*\/\*.{0,20000}?\*\/\s*-?|(?:"(?:[^"\\\n]|\\.){0,2000}"|`[^`]{0,2000}`|[^"`}]|\}(?!\})){0,2000})\}\}/gs;
const MARK = /\uE000(\d+)\uE001/g;

type Role = "open" | "else" | "end" | "silent" | "value";

function roleOf(action: string): Role {
  const body = action.replace(/^\{\{-?\s*/, "");
  if (/^(if|range|with|define|block)\b/.test(body)) return "open";
  if (/^else\b/.test(body)) return "else";
  if (/^end\b/.test(body)) return "end";
  return /^(\/\*|\$\w*\s*:?=|(break|continue)\b)/.test(body) ? "silent" : "value";
}

export function withoutMarks(text: string): string {
  return text.replace(MARK, UNKNOWN);
}

/**
 * Reads a template without its values: once taking the first branch of every choice, and once the last.
 * Keeping both branches together would give a container that neither of them describes.
 */
export function readTemplate(template: string): Rendering[] {
  const actions: string[] = [];
  const mark = (action: string): string => `\uE000${actions.push(action) - 1}\uE001`;
  let carried = "";
  // The line breaks within an action move to the end of its line.
  const marked = template.replace(new RegExp(`${ACTION.source}|\n`, "gs"), (text) => {
    if (text !== "\n") {
      carried += text.replace(/[^\n]/g, "");
      return mark(text);
    }
    const breaks = `\n${carried}`;
    carried = "";
    return breaks;
  });
  const actionOf = (index: string): string => actions[Number(index)] ?? "";
  const restore = (text: string): string => text.replace(MARK, (_, index) => actionOf(index));
  const lines = marked.split("\n").map((line) =>
    collapseChoices(
      line,
      (index) => roleOf(actionOf(index)),
      (span) => mark(restore(span)),
    ),
  );
  const variants = [false, true].map((last) =>
    placeLoneValues(chooseBranches(lines, actionOf, last), restore).join("\n"),
  );
  return [...new Set(variants)].map((text) => ({ text, restore }));
}

/** A choice that begins and ends within one line is one unknown value. */
function collapseChoices(line: string, role: (index: string) => Role, mark: (span: string) => string): string {
  const opens: number[] = [];
  const spans: [from: number, to: number][] = [];
  for (const { 0: text, 1: index = "", index: at } of line.matchAll(MARK)) {
    if (role(index) === "open") opens.push(at);
    const from = role(index) === "end" ? opens.pop() : undefined;
    if (from === undefined) continue;
    while ((spans.at(-1)?.[0] ?? -1) > from) spans.pop();
    spans.push([from, at + text.length]);
  }
  // The leading blank makes the span read as a value, and not as the `if` that it starts with.
  return spans.reduceRight(
    (text, [from, to]) => text.slice(0, from) + mark(` ${text.slice(from, to)}`) + text.slice(to),
    line,
  );
}

function chooseBranches(lines: string[], actionOf: (index: string) => string, takesLast: boolean): string[] {
  const pieces = lines.map((line) => line.split(/(\uE000\d+\uE001)/));
  const indexIn = (piece: string): string | undefined => /^\uE000(\d+)\uE001$/.exec(piece)?.[1];
  const roleIn = (piece: string): Role | undefined => {
    const action = actionOf(indexIn(piece) ?? "-1");
    return action === "" ? undefined : action.startsWith(" ") ? "value" : roleOf(action);
  };

  const elses = new Map<string, number>();
  const opened: string[] = [];
  for (const piece of pieces.flat()) {
    const role = roleIn(piece);
    if (role === "open") opened.push(piece);
    if (role === "end") opened.pop();
    if (role === "else") elses.set(opened.at(-1) ?? "", (elses.get(opened.at(-1) ?? "") ?? 0) + 1);
  }

  // For each open choice, how many branches are still to pass before the chosen one.
  const ahead: number[] = [];
  let off = 0;
  const push = (count: number): void => {
    ahead.push(count);
    if (count !== 0) off++;
  };
  const pop = (): number => {
    const count = ahead.pop() ?? 0;
    if (count !== 0) off--;
    return count;
  };
  return pieces.map((line) => {
    const kept = line.filter((piece) => {
      const role = roleIn(piece);
      if (role === "open") push(takesLast ? (elses.get(piece) ?? 0) : 0);
      if (role === "else" && ahead.length > 0) push(pop() - 1);
      if (role === "end") pop();
      return off === 0 && (role === undefined || role === "value");
    });
    return kept.join("").trim() ? kept.join("") : "";
  });
}

const indentOf = (line: string): number => line.search(/\S|$/);

/** An action alone on its line, such as `toYaml`, stands for a whole value, for list items, or for further keys. */
function placeLoneValues(lines: string[], restore: (text: string) => string): string[] {
  const isLone = (line: string): boolean => /^\s*(\uE000\d+\uE001\s*)+$/.test(line);
  const isContent = (line: string): boolean => /^\s*[^\s#]/.test(line) && !isLone(line);
  return lines.map((line, index) => {
    if (!isLone(line)) return line;
    const indent = Number(/indent (\d{1,3})/.exec(restore(line))?.[1] ?? indentOf(line));
    const placed = (prefix: string, at = indent): string => `${" ".repeat(at)}${prefix}${line.trim()}`;
    const above = lines
      .slice(Math.max(index - 200, 0), index)
      .filter(isContent)
      .reverse();
    const next = lines.slice(index + 1, index + 200).find(isContent) ?? "";
    const [previous = ""] = above;
    const isItem = (other = ""): boolean => indentOf(other) === indent && /^\s*-(\s|$)/.test(other);

    if (/[|>][+-]?\s*$/.test(above.find((other) => indentOf(other) < indent) ?? "")) return placed("");
    if (isItem(above.find((other) => indentOf(other) <= indent)) || (isItem(next) && /:\s*$/.test(previous)))
      return placed("- ");
    const keyAt = previous.search(/[^\s-]/);
    const isWholeValue =
      /:\s*$/.test(previous) && indentOf(next) <= keyAt && !(indentOf(next) === keyAt && /^\s*-\s/.test(next));
    return isWholeValue ? placed("", keyAt + 2) : "";
  });
}
