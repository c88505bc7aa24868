import leven from "leven";

export function formatBytes(bytes: number): string {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** "a, b, c and 4 more" */
export function someOf(items: readonly string[], most = 5): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export function shorten(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

export function formatMode(mode: number): string {
  return mode.toString(8).padStart(4, "0");
}

/** ` Did you mean "x"?` when one of `known` is a likely target of the typo, else nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const fold = (word: string): string => word.toLowerCase().replace(/[-_]/g, "").slice(0, 100);
  let best: string | undefined;
  let least = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const distance = leven(fold(typed), fold(candidate));
    if (distance < least) [best, least] = [candidate, distance];
  }
  return best ? ` Did you mean "${best}"?` : "";
}
