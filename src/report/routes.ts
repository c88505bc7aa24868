import { posix } from "node:path";
import { count } from "../foundation/wording.ts";
import type { Check } from "../verdict/ledger.ts";
import type { Report } from "./model.ts";

const MOST_OF_A_CHECK = 3;
const MOST_LINES = 8;

/** "docker-entrypoint.sh > gosu > postgres". A route of one program is left out: the check's name already has it. */
export function routesOf({ routes }: Check): string[] {
  const long = routes.filter((route) => route.length > 1);
  const all = [...new Set(long.map((route) => route.map((path) => posix.basename(path)).join(" > ")))];
  const more = all.length - MOST_OF_A_CHECK;
  return more > 1 ? [...all.slice(0, MOST_OF_A_CHECK), `${more} more routes`] : all;
}

/** Where the starts that passed lead, each once over all platforms. */
export function routeLines(report: Report): string[] {
  const platformsOf = new Map<string, Set<string | null>>();
  for (const check of report.checks.filter(({ status }) => status === "passed")) {
    for (const route of routesOf(check)) {
      const line = `${labelOf(check)}: ${route}`;
      platformsOf.set(line, (platformsOf.get(line) ?? new Set()).add(check.platform));
    }
  }
  const lines = Array.from(platformsOf, ([line, platforms]) =>
    platforms.has(null) || platforms.size >= report.platforms.length ? line : `${line} (${[...platforms].join(", ")})`,
  );
  if (lines.length <= MOST_LINES + 1) return lines;
  return [...lines.slice(0, MOST_LINES), `${count(lines.length - MOST_LINES, "more route")} are in the JSON report.`];
}

/** What the checks that passed have seen. */
export function seenLines({ checks }: Report): string[] {
  return checks.flatMap(({ name, status, saw = [] }) =>
    status === "passed" ? saw.map((line) => `${name}: ${line}`) : [],
  );
}

/** The check's name without its command, which the route repeats. */
function labelOf({ name }: Check): string {
  return /^(entrypoint|cmd|healthcheck|executable)(?= )|^.*?(?=: )/s.exec(name)?.[0] ?? name;
}
