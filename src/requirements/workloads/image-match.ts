import { isKnown } from "../../domain/unknown.ts";
import { repositoryName, tryReference } from "../../oci/reference.ts";

/** Tag and digest never matter: the workload will be given the new ones. */
function repositoryOf(image: string): string | undefined {
  const bare = image.replace(/@.*/s, "").replace(/:[^/]*$/, "");
  const reference = isKnown(bare) ? tryReference(bare) : undefined;
  return reference && repositoryName(reference);
}

const compact = (text: string): string =>
  text.replace(/\{\{-|-\}\}/g, (brace) => brace.replace("-", "")).replace(/\s+/g, "");

/** `image` has its template actions as marks, and `written` as they were typed. */
export function imageMatcher(names: string[]): (image: string, written: string) => boolean {
  const repositories = new Set(names.flatMap((name) => repositoryOf(name) ?? []));
  const texts = names.filter((name) => !repositoryOf(name)).map(compact);
  return (image, written) =>
    repositories.has(repositoryOf(image) ?? "") ||
    texts.some(
      (text) => compact(written).startsWith(text) && /^$|^[:@][^/]*$/.test(compact(written).slice(text.length)),
    );
}
