import { type FileNode, type Node, readFile } from "../../filesystem/nodes.ts";
import type { View } from "../../filesystem/view.ts";
import { isElf } from "../../startup/elf/elf.ts";
import { HEAD_SIZE, identify, parseShebang } from "../../startup/kernel/formats.ts";

/** The program that an entry is, or links to. */
export function programAt(view: View, path: string, node: Node): FileNode | undefined {
  const file = node.type === "symlink" ? view.file(path) : node.type === "file" ? node : undefined;
  return file && isProgram(path, file) ? file : undefined;
}

/** An x bit alone does not make a file a program: libraries have one, and so has everything that was copied from Windows. */
function isProgram(path: string, file: FileNode): boolean {
  if ((file.mode & 0o111) === 0 || /\.(so(\.\d+)*|node)$/.test(path)) return false;
  const head = readFile(file, 0, HEAD_SIZE);
  if (isElf(head) || parseShebang(head)) return true;
  return /\.(ba)?sh$|\/s?bin\/[^/.]+$/.test(path) && identify(file).kind === "shell-script";
}
