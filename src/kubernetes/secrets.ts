import { textOf } from "./fields.ts";
import type { Installation } from "./installation.ts";

/** Masking a shorter text would make a log unreadable, and would itself give the text away. */
const SHORTEST = 4;

/** Returns a function that hides the values of these installations' Secrets: decoded, in base64, and line by line. */
export function secretMasker(...installations: Installation[]): (text: string) => string {
  const values = installations
    .flatMap((installation) => installation.ofKind("Secret"))
    .flatMap(({ item }) => {
      const texts = (key: string): string[] =>
        [...(item.get(key)?.map?.values() ?? [])].flatMap((each) => textOf(each) ?? []);
      const plain = [...texts("stringData"), ...texts("data").map((text) => Buffer.from(text, "base64").toString())];
      return plain
        .filter(({ length }) => length >= SHORTEST)
        .flatMap((text) => [
          ...text.split(/\r?\n/),
          Buffer.from(text).toString("base64"),
          encodeURIComponent(Buffer.from(text).toString()),
          JSON.stringify(text).slice(1, -1),
        ]);
    });
  const secrets = [...new Set(values.map((value) => value.trim()))]
    .filter(({ length }) => length >= SHORTEST)
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((masked, secret) => masked.replaceAll(secret, "***"), text);
}
