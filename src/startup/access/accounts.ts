import { readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import type { View } from "../../filesystem/view.ts";

export interface Account {
  name: string;
  uid: number;
  gid: number;
  home: string;
  shell: string;
}

export interface Group {
  name: string;
  gid: number;
  members: string[];
}

const MOST_BYTES = 16 * 2 ** 20;

/** As lenient as the runtimes' parser, which reads a missing or malformed number as 0. */
const readTable = oncePerFile((file) =>
  readFile(file, 0, MOST_BYTES)
    .toString()
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => line.split(":")),
);

const toId = (text = ""): number => (/^[+-]?\d+$/.test(text) ? Number(text) : 0);

export function accountsOf(view: View): Account[] {
  const file = view.file("/etc/passwd");
  const rows = file ? readTable(file) : [];
  return rows.map(([name = "", , uid, gid, , home = "", shell = ""]) => ({
    name,
    uid: toId(uid),
    gid: toId(gid),
    home,
    shell,
  }));
}

export function groupsOf(view: View): Group[] {
  const file = view.file("/etc/group");
  const rows = file ? readTable(file) : [];
  return rows.map(([name = "", , gid, members = ""]) => ({ name, gid: toId(gid), members: members.split(",") }));
}
