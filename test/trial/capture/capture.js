// Writes captured.json: what the programs of programs.js really print. Run it as root, with them on PATH. It keeps the
// rows whose command has not changed. Each runs as nobody, with no network and a read-only /mnt.

import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { GO_PROGRAM, PROGRAMS, RUST_PROGRAM } from "./programs.js";

const CAPTURED = join(import.meta.dirname, "captured.json");
const CONFINED = `ip link set lo up; mount -t tmpfs -o ro none /mnt; mount -t tmpfs none /srv; cd /srv
exec setpriv --reuid=65534 --regid=65534 --clear-groups bash -c "$0"`;

const scratch = mkdtempSync(join(tmpdir(), "capture-"));
chmodSync(scratch, 0o755);
writeFileSync(join(scratch, "main.go"), GO_PROGRAM);
execFileSync("go", ["build", "-trimpath", "-o", "server", "main.go"], { cwd: scratch });
writeFileSync(join(scratch, "client.rs"), RUST_PROGRAM);
execFileSync("rustc", ["client.rs"], { cwd: scratch });

// A folder that may not be searched would turn "not found" into "permission denied".
const PATH = process.env.PATH.split(":")
  .filter((folder) => !folder.startsWith(homedir()))
  .join(":");
const earlier = existsSync(CAPTURED) ? JSON.parse(readFileSync(CAPTURED, "utf8")) : [];
const rows = PROGRAMS.map(([program, , command]) => {
  const kept = earlier.find((row) => row.command === command);
  if (kept) return kept;
  const built = { GO_PROGRAM: join(scratch, "server"), RUST_PROGRAM: join(scratch, "client") };
  const env = { PATH, HOME: "/srv", LANG: "C.UTF-8", ...built };
  const { status, stdout, stderr } = spawnSync("unshare", ["-nm", "sh", "-ec", CONFINED, command], { env });
  const tidy = (bytes) => bytes.toString().replaceAll(scratch, "/bin");
  return { program, command, code: status, stdout: tidy(stdout), stderr: tidy(stderr) };
});
rmSync(scratch, { recursive: true });
writeFileSync(CAPTURED, `${JSON.stringify(rows, null, 2)}\n`);
