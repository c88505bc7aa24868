import { type DirectoryNode, directories } from "./nodes.ts";

/** A linked list whose entries share their folder's path. A whole path for each file would take as much memory as the tree. */
interface Entry {
  folder: string;
  name: string;
  previous: Entry | undefined;
}

/** Finds files and folders by their name alone, in any letter case. */
export class NameIndex {
  private readonly lastByName = new Map<string, Entry>();

  constructor(root: DirectoryNode) {
    for (const [folder, { children }] of directories(root)) {
      for (const name of children.keys()) {
        const key = name.toLowerCase();
        this.lastByName.set(key, { folder, name, previous: this.lastByName.get(key) });
      }
    }
  }

  pathsNamed(name: string): string[] {
    const paths: string[] = [];
    for (let entry = this.lastByName.get(name.toLowerCase()); entry; entry = entry.previous)
      paths.push(`${entry.folder}/${entry.name}`);
    return paths.reverse();
  }
}
