// What a tag is to a release, judged by the tags that the release pushes.

/** `bundle-v2.9.0-rc.1-ubi` is the prefix, the `v`, the numbers, the pre-release, and the rest. */
const VERSION =
  /^(?<prefix>(?:[a-z][a-z\d]*[-_])*?)(?<v>v(?=\d)|(?=\d+\.\d))(?<numbers>\d+(?:\.\d+)*)(?<pre>[-_.]?(?:(?:alpha|beta|rc|pre|preview|snapshot)\d*(?:[-.]\d+)*|(?:dev|[abm])\.?\d+(?:\.\d+)*))?(?<rest>[-_.].*)?$/i;
/** With a variant, such as latest-ubi, but not with a commit. */
const MOVING =
  /^(latest|main|master|trunk|head|stable|unstable|edge|next|nightly|canary|dev|devel|develop)([-_](?![\da-f]{7})[a-z][a-z\d]*)*$/i;
const ARCHITECTURE = /[-_](linux[-_])?(amd64|x86_64|arm64(v8)?|aarch64|arm(v\d)?|ppc64le|s390x|riscv64|386)$/;

interface Version {
  tag: string;
  prefix: string;
  v: string;
  numbers: string[];
  pre: string;
  /** The 3 of 2.9.0-3. */
  revision: string | undefined;
}

/**
 * `same` is this release, or a variant of it. `moving` follows releases, and `unset` is 0.0.0.
 * `older` and `other` are certainly another version, and `unrelated` cannot be compared.
 */
export type Relation = "same" | "moving" | "unset" | "older" | "other" | "unrelated";

/** The versions among these tags, the most exact first. */
export function versionsIn(tags: string[]): string[] {
  return parseAll(tags).map(({ tag }) => tag);
}

/** `pushed` must have a version. */
export function relate(tag: string, pushed: string[]): Relation {
  if (MOVING.test(tag)) return "moving";
  if (pushed.includes(tag)) return "same";
  const named = parse(tag);
  if (!named) return "unrelated";
  if (isUnset(named)) return "unset";
  const versions = parseAll(pushed);
  if (versions.some((each) => isSame(named, each))) return "same";
  if (versions.some((each) => follows(named, each))) return "moving";
  // In one repository, base-1.4 and v2.9.0 may be different things.
  const comparable = versions.find(({ prefix }) => prefix === named.prefix);
  if (!comparable) return "unrelated";
  return isOlder(named, comparable) ? "older" : "other";
}

/** A job that builds one platform pushes v1.2.3-arm64, and a later job joins these as v1.2.3. */
export function joinedTag(tag: string): string {
  return tag.replace(ARCHITECTURE, "");
}

function parse(tag: string): Version | undefined {
  const { prefix = "", v = "", numbers, pre = "", rest = "" } = VERSION.exec(tag)?.groups ?? {};
  if (!numbers) return undefined;
  return { tag, prefix, v, numbers: numbers.split("."), pre, revision: /^-(\d+)(?=$|-)/.exec(rest)?.[1] };
}

function parseAll(tags: string[]): Version[] {
  return [...new Set(tags)]
    .flatMap((tag) => parse(tag) ?? [])
    .filter((version) => !isUnset(version))
    .sort((a, b) => b.numbers.length - a.numbers.length || a.tag.length - b.tag.length);
}

function isUnset({ numbers }: Version): boolean {
  return numbers.join(".") === "0.0.0";
}

function isSame(a: Version, b: Version): boolean {
  const isRebuilt = a.revision && b.revision && a.revision !== b.revision;
  return a.v === b.v && a.numbers.join() === b.numbers.join() && a.pre === b.pre && !isRebuilt;
}

/** v2.9 follows v2.9.0. */
function follows({ v, numbers, pre }: Version, full: Version): boolean {
  const isShorter = numbers.length < full.numbers.length;
  return v === full.v && !pre && isShorter && numbers.every((number, at) => number === full.numbers[at]);
}

function isOlder(a: Version, b: Version): boolean {
  const compare = (x = "", y = ""): number => x.localeCompare(y, "en", { numeric: true });
  const byNumber = a.numbers.map((number, at) => compare(number, b.numbers[at] ?? "0")).find(Boolean);
  // A pre-release comes before its release.
  const byPre = a.pre && b.pre ? compare(a.pre, b.pre) : b.pre.length - a.pre.length;
  return (byNumber || byPre || compare(a.revision ?? b.revision, b.revision ?? a.revision)) < 0;
}
