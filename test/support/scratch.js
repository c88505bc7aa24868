import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inject } from "vitest";

/** A new folder, removed when the test run ends. `files` maps relative names to contents. */
export function folder(files = {}) {
  const path = mkdtempSync(join(inject("scratch"), "t"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
  return path;
}

export const saved = (name, content) => join(folder({ [name]: content }), name);
