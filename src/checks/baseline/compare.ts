import { posix } from "node:path";
import { descendants, type FileNode } from "../../filesystem/nodes.ts";
import { type Fault, hasError } from "../../foundation/findings.ts";
import { globMatcher } from "../../foundation/glob.ts";
import { count, formatBytes, someOf } from "../../foundation/wording.ts";
import { parseUser } from "../../requirements/container.ts";
import { argvOf } from "../../requirements/image-config.ts";
import type { Requirement } from "../../requirements/model.ts";
import { obstacle } from "../access/permissions.ts";
import { cpuLevelOf } from "../elf/cpu-level.ts";
import { elfOf } from "../elf/elf.ts";
import { openForExec } from "../start/kernel.ts";
import { type Process, processOf } from "../start/process.ts";
import { checkCommand } from "../start/required.ts";
import { searchPath } from "../start/search-path.ts";
import { Subject } from "../subject.ts";
import { isPackaged, programsOf } from "./programs.ts";

/** Stripping or packing a binary leaves more than this of it. */
const FRACTION = 1 / 3;

const DATA = {
  "CA certificates": [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
  ],
  "time zones": ["/usr/share/zoneinfo", "/usr/local/go/lib/time/zoneinfo.zip"],
};

const withoutVersions = (text: string): string =>
  text.replace(/\d+([._+-](\d+|(rc|alpha|beta|b|r)\.?\d*(?![a-z])))*/g, "#");

function changed(path: string, message: string, hint: string): Fault {
  return { rule: "changed-since-baseline", severity: "warning", path, distinct: message, message, hint };
}

export function checkBaseline(subject: Subject, requirement: Requirement<"baseline">): Fault[] {
  const { previous, tree, container, absent } = requirement;
  const { config } = previous;
  const user = container.user.setBy === "USER" ? parseUser(config.user, "USER") : container.user;
  const env = new Map([...container.env, ...config.env]);
  const before = processOf(new Subject(previous, tree), {
    ...container,
    user,
    env,
    workingDir: config.workingDir || "/",
    mounts: [],
  });
  const now = processOf(subject, container);

  // Both spellings count, since /bin is often a link to /usr/bin; so does a folder above.
  const matchers = absent
    .flatMap((pattern) => [pattern, before.view.lookup(pattern, { follow: false }).path])
    .map(globMatcher);
  const isMeant = (path: string): boolean =>
    path !== "/" && (matchers.some((matches) => matches(path)) || isMeant(posix.dirname(path)));
  return [
    ...comparePrograms(before, now, isMeant, requirement),
    ...compareConfig(before, now),
    ...compareData(before, now, isMeant),
  ];
}

function comparePrograms(
  before: Process,
  now: Process,
  isMeant: (path: string) => boolean,
  requirement: Requirement<"baseline">,
): Fault[] {
  const [old, current] = [programsOf(before.subject.bare), programsOf(now.subject.bare)];
  const arrivals = new Set([...current.keys()].filter((path) => !old.has(path)).map(withoutVersions));
  const replaced = replacedEntrypoint(before, now, requirement);
  const faults: Fault[] = [];
  const packaged: string[] = [];

  for (const [path, file] of old) {
    const was = before.view.lookup(path);
    const lookup = now.view.lookup(path);
    const opened = openForExec(path, lookup, now);
    if (!opened || isMeant(path) || isMeant(was.path)) continue;
    if (!("rule" in opened)) {
      if (!isPackaged(path) && was.path === path) faults.push(...compareProgram(path, file, opened.node));
      continue;
    }
    const wasClosed = lookup.status === "found" && current.has(lookup.path) && obstacle(before, "execute", was);
    if (wasClosed || (lookup.status === "missing" && arrivals.has(withoutVersions(path)))) continue;
    if (isPackaged(path)) {
      if (lookup.status === "missing") packaged.push(path);
      continue;
    }
    const isOldEntrypoint = lookup.status === "missing" && replaced.includes(was.path);
    faults.push({
      ...opened,
      rule: "removed-since-baseline",
      severity: isOldEntrypoint ? "warning" : "error",
      message: `${opened.message}, but the previous release had it as ${isOldEntrypoint ? "its entrypoint" : "a program"}`,
      hint: lookup.status === "missing" ? `${opened.hint}. If its removal is meant, list it in absent` : opened.hint,
    });
  }
  if (packaged.length === 0) return faults;
  const summary: Fault = {
    rule: "removed-since-baseline",
    severity: "warning",
    path: "packaged programs",
    message: `${count(packaged.length, "program")} of the distribution or its packages went away: ${someOf(packaged.sort(), 10)}`,
    hint: "make sure that no script or user calls them; list those that matter in executables",
  };
  return [...faults, summary];
}

/** The real paths of what the old command ran, if a new command has taken its place and starts. */
function replacedEntrypoint(before: Process, now: Process, { container, need }: Requirement<"baseline">): string[] {
  const pathsOf = (process: Process): string[] =>
    argvOf(process.subject.image.config)
      .flatMap((word) => word.split(/\s+/, 50))
      .map(
        (word) =>
          (word.includes("/")
            ? process.view.lookup(word, { cwd: process.cwd })
            : searchPath(word, process).matches[0]?.lookup
          )?.path ?? "",
      );
  const argv = argvOf(now.subject.image.config);
  const starts =
    argv.length > 0 && !hasError(checkCommand(now.subject, { kind: "command", name: "", need, argv, container }));
  const kept = pathsOf(now);
  return starts ? pathsOf(before).filter((path) => !kept.includes(path)) : [];
}

function compareProgram(path: string, old: FileNode, current: FileNode): Fault[] {
  if (old === current) return [];
  const faults: Fault[] = [];
  if (old.size >= 1024 && current.size < old.size * FRACTION) {
    faults.push(
      changed(
        path,
        `${path} shrank from ${formatBytes(old.size)} to ${formatBytes(current.size)}`,
        "make sure that it is the real program",
      ),
    );
  }
  const [was, is] = [old, current].map(elfOf).map((elf) => (elf instanceof Error ? undefined : cpuLevelOf(elf, true)));
  if (was && is && is.level > was.level) {
    faults.push(
      changed(
        path,
        `${path} now needs ${is.name}, up from ${was.name}`,
        `lower ${is.setting}, or say so in the release notes`,
      ),
    );
  }
  return faults;
}

function compareConfig({ subject: { image: old } }: Process, { subject: { image: current } }: Process): Fault[] {
  return (["entrypoint", "cmd", "user"] as const).flatMap((field) => {
    const [was = "", is = ""] = [old, current].map(({ config }) => JSON.stringify(config[field]));
    const tidy = (text: string): string =>
      field === "user" ? text.replace(/^"(root|0)(:(root|0))?"$/, '""') : text.replace(/"\/[^"]*"/g, withoutVersions);
    return tidy(was) === tidy(is)
      ? []
      : [
          changed(
            field,
            `the image's ${field} changed from ${was} to ${is}`,
            "if it is meant, say so in the release notes",
          ),
        ];
  });
}

function compareData(before: Process, now: Process, isMeant: (path: string) => boolean): Fault[] {
  const faults = Object.entries(DATA).flatMap(([what, paths]) => {
    const had = paths.find((path) => before.view.lookup(path).status === "found");
    if (!had || isMeant(had) || paths.some((path) => now.view.lookup(path).status !== "missing")) return [];
    return [
      changed(
        had,
        `the ${what} are gone: the previous release had ${had}`,
        "copy them into the final stage, or list the path in absent",
      ),
    ];
  });
  const [was = 0, is = 0] = [before, now].map(({ view }) => {
    let bytes = 0;
    for (const [path, node] of descendants(view.tree.root))
      if (node.type === "file" && !isMeant(path)) bytes += node.size;
    return bytes;
  });
  if (is >= was * FRACTION) return faults;
  return [
    ...faults,
    changed(
      "/",
      `the image shrank from ${formatBytes(was)} to ${formatBytes(is)}`,
      "make sure that the right stage was built",
    ),
  ];
}
