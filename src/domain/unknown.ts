/**
 * Stands, inside any string, for text that is only known at run time: a template action, a secret, a command's output.
 * A private-use character passes unharmed through the YAML and shell parsers.
 */
export const UNKNOWN = "\uE000";

/** An element of an argument list that stands for any number of arguments, even none. */
export const UNKNOWN_WORDS = `${UNKNOWN}\uE001`;

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN);
}

export function showUnknown(text: string): string {
  return text.replace(/[\uE000-\uE003]+/g, "…");
}
