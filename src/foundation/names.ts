import { isUtf8 } from "node:buffer";

/**
 * Turns a Linux name, given as one character a byte, into text. Names need not be UTF-8; the bytes of one that is not
 * become lone surrogates, so that two different names never read the same.
 */
export function decodeName(bytes: string): string {
  if (!/[\x80-\xff]/.test(bytes)) return bytes;
  return bytes.replace(/[^/]+/g, (component) => {
    const raw = Buffer.from(component, "latin1");
    if (isUtf8(raw)) return raw.toString();
    return component.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
  });
}

/** Makes a path absolute without normalising it: after a link, `..` is not what the text suggests. */
export function rooted(path: string, cwd = ""): string {
  return path.startsWith("/") ? path : `${cwd}/${path}`;
}
