/** Mistakes that come from pasting and from editors. The parser's messages for these do not name the cause. */
const MISTAKES: [RegExp, cause: string][] = [
  [/^```/m, "this is a Markdown fence. Remove it, and the one at the other end"],
  [/^(<{7} |={7}$|>{7} )/m, "this is the marker of a merge conflict"],
  [/^ *\/\/ /m, "// does not start a comment in YAML or JSON. Remove the line"],
  [/^ *\t[ \t]*[^\s#]/m, "the line is indented with a tab. Use spaces"],
  [/^ *[\u00A0\u2000-\u200B\u3000]/m, "the line is indented with no-break spaces. Use plain ones"],
  [/^[ -]*(-|[\w./-]+:)[\u00A0\u2000-\u200B\u3000]/m, "a no-break space follows the : or -. Use a plain one"],
];

/** A common mistake in the line of a syntax error, or in the line before or after. */
export function mistakeNear(text: string, offset: number): { offset: number; cause: string } | undefined {
  const lineStart = (at: number): number => (at > 0 ? text.lastIndexOf("\n", at - 1) + 1 : 0);
  const start = lineStart(lineStart(offset) - 1);
  const lines = text.slice(start, offset + 1000).split("\n", start < lineStart(offset) ? 3 : 2);
  for (const [pattern, cause] of MISTAKES) {
    const found = pattern.exec(lines.join("\n"));
    if (found) return { offset: start + found.index, cause };
  }
  return undefined;
}
