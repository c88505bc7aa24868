import type { FileNode } from "./nodes.ts";
import type { Located } from "./view.ts";

/** A file by the name that it was asked for, and where that really is. */
export interface Named extends Located<FileNode> {
  asked: string;
}
