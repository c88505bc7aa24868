import picomatch from "picomatch/posix.js";

export function isGlob(pattern: string): boolean {
  return /[*?]|\[.+\]|\{.*,.*\}/.test(pattern);
}

/** `*`, `?`, `[…]`, `{a,b}` and `**`. Dot files are not special, and a pattern always matches its own text. */
export function globMatcher(pattern: string): (text: string) => boolean {
  if (!isGlob(pattern)) return (text) => text === pattern;
  const literalGroups = pattern.replace(/(?<!\\)[()|]/g, "\\$&");
  const matches = picomatch(literalGroups, { dot: true, nonegate: true, noextglob: true, posix: true, flags: "s" });
  return (text) => text === pattern || matches(text);
}
