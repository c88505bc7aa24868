import { GateError } from "../../foundation/errors.ts";

export const JINJA_NAME = /\.(j2|jinja2?)$/i;
export const RENDER_JINJA = "render it with the values of your release, and give the output in workloads";

/** Jinja's `{{ }}` reads like a Go template's. Its statements and comments do not. */
export function refuseJinja(text: string, file: string): void {
  const found = /\{%[-+]?\s*(if|for|set|include|import|from|macro|extends|block|raw|filter|with)\b|^ *\{#/m.exec(text);
  if (!found) return;
  const line = text.slice(0, found.index).split("\n").length;
  throw new GateError(
    `${file}:${line}: this is a Jinja template, and imagegate reads only Go templates: ${RENDER_JINJA}`,
  );
}
