import { descendants, type FileNode, readFile } from "../../filesystem/nodes.ts";
import type { View } from "../../filesystem/view.ts";
import { isElf } from "../../startup/elf/elf.ts";
import { HEAD_SIZE, identify, parseShebang } from "../../startup/kernel/formats.ts";

const DISTRIBUTION = /^\/(s?bin|lib(32|64|x32|exec)?|etc|var|nix|usr(?!\/(local|src)\/))\//;
const DEPENDENCIES = /\/(node_modules|(site|dist)-packages|gems|(?<!^\/opt\/)vendor|\.git|lib\/python[\d.]+)\//;

/** Whether a package manager, rather than the image's authors, decides what lies there. */
export function isPackaged(path: string): boolean {
  return DISTRIBUTION.test(path) || DEPENDENCIES.test(path);
}

/** An x bit alone makes no program: libraries have one, and so has everything that was copied from Windows. */
function isProgram(path: string, file: FileNode): boolean {
  if ((file.mode & 0o111) === 0 || /\.(so(\.\d+)*|node)$/.test(path)) return false;
  const head = readFile(file, 0, HEAD_SIZE);
  if (isElf(head) || parseShebang(head)) return true;
  return /\.(ba)?sh$|\/s?bin\/[^/.]+$/.test(path) && identify(file).kind === "shell-script";
}

/** Every path that leads to a program, links included. */
export function programsOf(view: View): Map<string, FileNode> {
  const programs = new Map<string, FileNode>();
  for (const [path, node] of descendants(view.tree.root)) {
    const file = node.type === "symlink" ? view.file(path) : node.type === "file" ? node : undefined;
    if (file && isProgram(path, file)) programs.set(path, file);
  }
  return programs;
}
