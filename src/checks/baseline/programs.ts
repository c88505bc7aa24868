import { type FileNode, type Node, readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import type { View } from "../../filesystem/view.ts";
import { isElf } from "../../startup/elf/elf.ts";
import { HEAD_SIZE, identify, parseShebang } from "../../startup/kernel/formats.ts";

/** The program that an entry is, or links to. */
export function programAt(view: View, path: string, node: Node): FileNode | undefined {
  const file = node.type === "symlink" ? view.file(path) : node.type === "file" ? node : undefined;
  return file && isProgram(path, file) ? file : undefined;
}

const canBeExecuted = oncePerFile((file) => {
  const head = readFile(file, 0, HEAD_SIZE);
  return isElf(head) || Boolean(parseShebang(head));
});

/** An x bit alone does not make a file a program: libraries have one, and so has everything that was copied from Windows. */
function isProgram(path: string, file: FileNode): boolean {
  if ((file.mode & 0o111) === 0 || /\.(so(\.\d+)*|node)$/.test(path)) return false;
  if (canBeExecuted(file)) return true;
  return /\.(ba)?sh$|\/s?bin\/[^/.]+$/.test(path) && identify(file).kind === "shell-script";
}
