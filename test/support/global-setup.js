import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setup(project) {
  // Many tests run dist/, which must be today's source. If it is fresh already, this changes nothing.
  execFileSync(process.execPath, [join(import.meta.dirname, "../../scripts/bundle.js")], { stdio: "inherit" });
  const scratch = mkdtempSync(join(tmpdir(), "ig-test-"));
  project.provide("scratch", scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
