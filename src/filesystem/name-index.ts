import { type DirectoryNode, directories } from "./nodes.ts";

const BUCKETS = 4096;

interface Bucket {
  folders: string[];
  names: string[];
}

/**
 * Finds files and folders by their name alone, in any letter case. Names share a fixed number of buckets, because a Map
 * with a key for each name takes about 40 MiB more at 300,000 entries.
 */
export class NameIndex {
  private readonly buckets: Bucket[] = Array.from({ length: BUCKETS }, () => ({ folders: [], names: [] }));

  constructor(root: DirectoryNode) {
    for (const [folder, { children }] of directories(root)) {
      for (const name of children.keys()) {
        const { folders, names } = this.bucketOf(name.toLowerCase());
        folders.push(folder);
        names.push(name);
      }
    }
  }

  pathsNamed(name: string): string[] {
    const key = name.toLowerCase();
    const { folders, names } = this.bucketOf(key);
    return names.flatMap((each, index) => (each.toLowerCase() === key ? [`${folders[index]}/${each}`] : []));
  }

  private bucketOf(key: string): Bucket {
    let hash = 0;
    for (let at = 0; at < key.length; at++) hash = (hash * 31 + key.charCodeAt(at)) % BUCKETS;
    return this.buckets[hash] as Bucket;
  }
}
