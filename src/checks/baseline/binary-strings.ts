import { dataPartsOf } from "../../filesystem/elf-parts.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";

// Finds paths in a compiled program. C ends each string with a zero byte. Go and Rust store theirs end to end, so there
// a path has no clear start or end, and only one that is unlikely to occur by chance counts.

const CHUNK = 8 * 2 ** 20;
/** How much is looked at on each side of a slash. It is also the longest path that is found. */
const REACH = 256;
/** A slash is looked at closely only if it starts like a wanted path. Real programs have a few thousand such. */
const MOST_CANDIDATES = 200_000;
const SHORTEST_WITHOUT_EDGES = 8;

const SLASH = 0x2f;
const NAME = /^[\w.+@~-]/;
/** Compilers record where each source file was. */
const SOURCE = /^[\w./+@~-]*\.(go|s|rs|c|cc|cpp|h|hpp)\0/;

/** A placeholder or a host name, of which a path is only the rest. */
const JOINED = /(%[sv]|\}|\.(io|com|org|net|dev))$/;
/** Common libraries hold these, as parts of addresses and of paths that they build. */
const COMMON =
  /^\/(internal|metadata|manifests|licenses|examples|resources|LICENSE.*|README.*|index\.html|(config|package|swagger|openapi)\.json)$/;

export interface Wanted {
  /** Absolute paths, and relative ones that start with "./". */
  paths: string[];
  /** Whether this text, which starts with a wanted path, names something else that exists. */
  namesAnother(path: string, text: string): boolean;
}

/** Makes a search that reads a file once, however many paths are wanted. It returns undefined if it could not finish. */
export function pathSearch({ paths, namesAnother }: Wanted): (file: FileNode) => Set<string> | undefined {
  const byBytes = new Map(paths.map((path) => [Buffer.from(path).toString("latin1"), path]));
  const fromSlash = Array.from(byBytes.keys(), (path) => path.replace(/^\./, "")).filter(({ length }) => length > 3);
  const starts = new Set(fromSlash.map((path) => Buffer.from(path, "latin1").readUInt32LE()));
  const lengths = [...new Set(fromSlash.map(({ length }) => length))].filter((n) => n < REACH).sort((a, b) => b - a);

  const pathAt = (before: string, text: string): string | undefined => {
    if (SOURCE.test(text)) return undefined;
    const dot = /(?<!\.)\.$/.test(before) ? "." : "";
    for (const length of lengths) {
      const path = byBytes.get(dot + text.slice(0, length));
      if (!path) continue;
      const edges = { before: before.slice(0, before.length - dot.length), after: text.slice(length) };
      if (isString(path, edges.before, edges.after) && !namesAnother(path, dot + text)) return path;
    }
    return undefined;
  };

  return (file) => {
    const found = new Set<string>();
    let candidates = 0;
    for (const { bytes, lead } of windowsOf(file)) {
      const end = Math.min(lead + CHUNK, bytes.length - 3);
      for (let at = bytes.indexOf(SLASH, lead); at >= 0 && at < end; at = bytes.indexOf(SLASH, at + 1)) {
        if (!starts.has(bytes.readUInt32LE(at))) continue;
        if (++candidates > MOST_CANDIDATES) return undefined;
        const path = pathAt(
          bytes.toString("latin1", Math.max(0, at - REACH), at),
          bytes.toString("latin1", at, at + REACH),
        );
        if (path) found.add(path);
      }
    }
    return found;
  };
}

/** A program's data, a chunk at a time, each with the bytes around it. `lead` of those come before it. */
function* windowsOf(file: FileNode): Iterable<{ bytes: Buffer; lead: number }> {
  for (const { from, to } of dataPartsOf(file)) {
    for (let offset = from; offset < to; offset += CHUNK) {
      const lead = Math.min(offset - from, REACH);
      yield { bytes: readFile(file, offset - lead, lead + Math.min(CHUNK + REACH, to - offset)), lead };
    }
  }
}

/** Whether this is a whole path, and not part of a longer path, an address or a package's name. */
function isString(path: string, before: string, after: string): boolean {
  let start = before.length;
  while (start > 0 && /[\w./+@~%}-]/.test(before.charAt(start - 1))) start--;
  const lead = before.slice(start);
  const endsHere = !NAME.test(after);
  const startsCString = before.endsWith("\0");
  if (startsCString && (after === "" || /^[\0/]/.test(after))) return true;

  const isLongerCString = startsCString && /^[\w./+@~-]*\0/.test(after);
  const isTopLevel = path.lastIndexOf("/") === 0;
  const isShort = path.length < SHORTEST_WITHOUT_EDGES;
  if (isLongerCString || JOINED.test(lead) || (isTopLevel && (isShort || COMMON.test(path)))) return false;
  if (lead === "" && endsHere) return true;
  if (isShort) return false;
  // The names of packages and functions are stored separately.
  const isAmongStrings = !before.includes("\0") || !after.includes("\0");
  const mayBeTail = lead.slice(-40).includes("/");
  if (!isTopLevel || /\.\w+$/.test(path)) return isAmongStrings || !mayBeTail;
  return !mayBeTail && (isAmongStrings || !after.startsWith("/"));
}
