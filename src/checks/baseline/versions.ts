const VERSION = /\d+([._+-](\d+|(rc|alpha|beta|b|r|m|cr|dev|post|snapshot|final|release|ga|redhat)\.?\d*(?![a-z])))*/gi;

/** Hexadecimal hashes, Nix's, the eight characters that bundlers put before an extension, and random build IDs. */
const HASH =
  /(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{7,}(?![a-z0-9])|(?<=^\/nix\/store\/)[a-z0-9]{32}|(?<=[.-])(?!SNAPSHOT)(?=.{0,7}\d|.{1,7}[A-Z])[\w-]{8}(?=(\.[a-z]\w{1,4}){1,3}$)|(?<=\/)(?=[\w-]{0,20}[A-Z])(?=[\w-]{0,20}\d)[\w-]{21}(?=\/|$)/g;

/** What stays the same of a name from release to release. */
export function withoutVersions(text: string): string {
  return text.replace(HASH, "#").replace(VERSION, "#");
}

/** A glob that also matches the path of a later release. A plain number may be part of a name, and stays. */
export function anyVersionOf(path: string): string {
  return path
    .replace(HASH, "*")
    .replace(VERSION, (version) => (/^\d+\.\d/.test(version) ? "*" : version))
    .replace(/\*+/g, "*");
}

/** The lost paths that have moved. Each new path replaces one old path that differs only in versions and hashes. */
export function moved(lost: string[], arrivals: string[]): Set<string> {
  const left = new Map<string, number>();
  for (const key of arrivals.map(withoutVersions)) left.set(key, (left.get(key) ?? 0) + 1);
  const take = (path: string): boolean => {
    const key = withoutVersions(path);
    const available = left.get(key) ?? 0;
    left.set(key, available - 1);
    return available > 0;
  };
  return new Set(lost.filter(take));
}
