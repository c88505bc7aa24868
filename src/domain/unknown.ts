/**
 * Stands, inside any string, for text that is only known at run time: a template action, a secret, a command's output.
 * A private-use character passes unchanged through the YAML and shell parsers.
 */
export const UNKNOWN = "\uE000";

/** An element of an argument list that stands for any number of arguments, even none. */
export const UNKNOWN_WORDS = `${UNKNOWN}\uE001`;

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN);
}

export function showUnknown(text: string): string {
  return text
    .replace(/[\uE000-\uE003]+/g, "…")
    .replace(/[\uDC00-\uDC03]/gu, (escaped) => String.fromCharCode(escaped.charCodeAt(0) + 0x400));
}

/** Unknown text that is not empty. */
export const FILLED = `${UNKNOWN}\uE002`;

/** An exit status that is not known, except that it is not 0. */
export const FAILURE = `${UNKNOWN}\uE003`;

/** Whether a text is not empty; a known part is enough to tell. */
export function isFilled(text: string): boolean | undefined {
  return isKnown(text) ? text !== "" : /[^\uE000\uE001]/.test(text) || undefined;
}

/** The part of a text before the first unknown one. */
export function knownStart(text: string): string {
  return isKnown(text) ? text : text.slice(0, text.indexOf(UNKNOWN));
}

/** Real input may contain these private-use characters. They become lone surrogates, which no decoder produces. */
export function escapeMarks(text: string): string {
  return text.replace(/[\uE000-\uE003]/g, (mark) => String.fromCharCode(mark.charCodeAt(0) - 0x400));
}
