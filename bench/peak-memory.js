// Preloaded with --import, to tell a run's peak resident memory.
import { existsSync, readFileSync } from "node:fs";

process.on("exit", () => {
  // On Linux maxRSS starts from the parent's size at the fork, so the kernel's own mark is read where there is one.
  const status = existsSync("/proc/self/status") ? readFileSync("/proc/self/status", "utf8") : "";
  const kibibytes = /VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS;
  console.error(`peak MiB: ${Math.round(kibibytes / 1024)}`);
});
