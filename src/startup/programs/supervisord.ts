import { posix } from "node:path";
import { type Fault, hasError } from "../../domain/findings.ts";
import { FILLED, isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { notFound } from "../files/missing.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, lost, type Outcome, reached, through, together, uncertain } from "../process/outcome.ts";
import { Process } from "../process/process.ts";
import { textAt } from "../process/reads.ts";
import { matchFiles } from "../shell/globs.ts";
import { unfollowed } from "./hand-over.ts";
import { checkCode } from "./main-file.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";
import { asUser } from "./user-switchers.ts";

export const SUPERVISORD: ProgramModel = {
  names: /^supervisord$/,
  marks: ["supervisor.supervisord", "supervisor=="],
  follow,
};

interface Section {
  name: string;
  settings: Map<string, { text: string; file: string; line: number }>;
}

const MOST_FILES = 200;
const TRUE = /^(true|yes|on|1)$/i;

function follow(invocation: Invocation): Outcome {
  const { process, file } = invocation;
  const args = new Arguments(invocation.args, SYNTAX.supervisord);
  if (args.has("v version h help")) return reached();
  const home = posix.dirname(posix.dirname(file.asked));
  const usual = [`${home}/etc/`, `${home}/`, "", "etc/", "/etc/", "/etc/supervisor/"].map(
    (folder) => `${folder}supervisord.conf`,
  );
  const exists = (path: string): boolean => process.view.lookup(path, { cwd: process.cwd }).status !== "missing";
  const path = args.get("c configuration") ?? usual.find(exists) ?? "/etc/supervisord.conf";
  const problem = checkCode(path, process);
  if (problem) return through(file.asked, problem);

  const main = readSections(rooted(path, process.cwd), process);
  const folder = posix.dirname(rooted(path, process.cwd));
  const include = main?.find(({ name }) => name === "include");
  const patterns = (include && settingOf(include, "files", process))?.split(/\s+/).filter(Boolean) ?? [];
  const matches = patterns.map((pattern) =>
    isKnown(pattern) ? matchFiles(pattern, process.with({ cwd: folder })) : undefined,
  );
  const included = matches.flatMap((paths) => paths ?? []).map((each) => rooted(each, folder));
  const parts = included.slice(0, MOST_FILES).map((each) => readSections(each, process));
  if (!main) return unfollowed(invocation, `${path} is only known at run time`);
  const sections = merged([...main, ...parts.flatMap((part) => part ?? [])]);
  const isComplete = !matches.includes(undefined) && !parts.includes(undefined) && included.length <= MOST_FILES;

  const own = sections.find(({ name }) => name === "supervisord");
  const ownSetting = (key: string): string | undefined => own && settingOf(own, key, process);
  // It changes its directory only when it becomes a daemon.
  const isDaemon = !args.has("n nodaemon") && !TRUE.test(ownSetting("nodaemon") ?? "");
  const parent = withSettings(
    process.with({ isMain: false, ancestors: [...process.ancestors, file.path] }),
    `[supervisord] in ${path}`,
    {
      user: args.get("u user") ?? ownSetting("user"),
      environment: ownSetting("environment"),
      directory: isDaemon ? (args.get("d directory") ?? ownSetting("directory")) : undefined,
    },
  );
  if (!(parent instanceof Process)) return failed(parent);
  const programs = sections.filter(({ name }) => /^(program|fcgi-program|eventlistener):/.test(name));
  const priority = (section: Section): number => Number(settingOf(section, "priority", parent) ?? 999);
  const outcomes = programs
    .sort((a, b) => priority(a) - priority(b))
    .map((section) => startProgram(section, parent, invocation));
  if (!isComplete) outcomes.push(unfollowed(invocation, `some files that ${path} includes are only known at run time`));
  const idle = lost(
    path,
    `${path} and the files that it includes start no program`,
    "copy the programs' sections into the image",
  );
  const all = together(outcomes);
  return all.trails.length > 0 ? all : { ...idle, faults: all.faults };
}

function startProgram(section: Section, parent: Process, { start, file }: Invocation): Outcome {
  const [user, environment, directory, command] = ["user", "environment", "directory", "command"].map((key) =>
    settingOf(section, key, parent),
  );
  const { file: where = "", line = 1 } = section.settings.get("command") ?? {};
  const process = withSettings(parent, `[${section.name}] in ${where}`, { user, environment, directory });
  const argv = splitWords(command ?? "");
  const attempt =
    process instanceof Process
      ? (checkRelative(argv[0] ?? "", parent, process.cwd) ??
        start(argv, process, { kind: "wrapper", fallsBackOnShell: false }))
      : failed(process);
  const outcome = through(file.asked, through(`${where}:${line}`, attempt));
  const autostart = settingOf(section, "autostart", parent) ?? "true";
  if (TRUE.test(autostart) && !section.name.startsWith("eventlistener:")) return outcome;
  // It is started later, if at all, or only watches the others.
  return { ...uncertain(outcome), trails: isKnown(autostart) || hasError(outcome.faults) ? [] : outcome.trails };
}

/** supervisord looks for a relative command in its own directory, and only then changes to that of the program. */
function checkRelative(command: string, parent: Process, directory: string): Outcome | undefined {
  const { view, cwd } = parent;
  const lookup = view.lookup(command, { cwd });
  if (!/^[^/]+\//.test(command) || directory === cwd || lookup.status !== "missing") return undefined;
  if (parent.mayAppear(lookup.path, true)) return undefined;
  return failed({
    ...notFound(view, command, lookup, cwd),
    message: `${command} does not exist in ${cwd}, where supervisord looks for it`,
    hint: `write ${posix.join(directory, command)}: the setting "directory" does not apply to this search`,
  });
}

function withSettings(
  before: Process,
  setBy: string,
  { user, environment, directory }: Record<string, string | undefined>,
): Process | Fault {
  const pairs = Array.from(
    (environment ?? "").matchAll(/(\w+)=(?:"([^"]*)"|'([^']*)'|([^,\s]*))/g),
    ([, name = "", ...values]) => [name, values.join("")] as const,
  );
  const env = new Map([
    ...before.env,
    ["SUPERVISOR_ENABLED", "1"],
    ["SUPERVISOR_PROCESS_NAME", FILLED],
    ["SUPERVISOR_GROUP_NAME", FILLED],
    ...pairs,
  ]);
  const cwd = rooted(directory ?? before.cwd, before.cwd);
  const folder = before.view.lookup(cwd);
  if (folder.status === "missing" && !before.mayAppear(folder.path, false)) return notFound(before.view, cwd, folder);
  const process = user ? asUser(user, before, setBy) : before;
  return process instanceof Process ? process.with({ env, cwd }) : process;
}

/** A setting with its `%(name)s` filled in. */
function settingOf({ name, settings }: Section, key: string, { env }: Process): string | undefined {
  const { text, file = "/" } = settings.get(key) ?? {};
  const known: Record<string, string> = { here: posix.dirname(file), program_name: name.slice(name.indexOf(":") + 1) };
  return text?.replace(/%%|%\((\w+)\)[-\d.]*[a-z]/g, (_, variable?: string) => {
    if (variable === undefined) return "%";
    return (
      (variable.startsWith("ENV_")
        ? env.get(variable.slice(4))
        : Object.hasOwn(known, variable)
          ? known[variable]
          : undefined) ?? UNKNOWN
    );
  });
}

/** Sections of one name are one section, in which a later setting replaces an earlier one. */
function merged(sections: Section[]): Section[] {
  const byName = new Map<string, Section>();
  for (const { name, settings } of sections)
    byName.set(name, { name, settings: new Map([...(byName.get(name)?.settings ?? []), ...settings]) });
  return [...byName.values()];
}

/** As Python's configparser reads it. */
function readSections(file: string, process: Process): Section[] | undefined {
  const text = textAt(file, process);
  if (text === undefined) return undefined;
  const sections: Section[] = [];
  let last: { setting: { text: string }; indent: number } | undefined;
  for (const [index, written] of text.split("\n").entries()) {
    const line = written.replace(/(^|\s)[;#].*/, "").trimEnd();
    const indent = line.search(/\S/);
    const [, name] = /^\s*\[([^\]]+)\]/.exec(line) ?? [];
    const [, key, value = ""] = /^\s*([\w.-]+)\s*[=:]\s*(.*)/.exec(line) ?? [];
    if (name) {
      sections.push({ name, settings: new Map() });
      last = undefined;
    } else if (last && indent > last.indent) last.setting.text += `\n${line.trim()}`;
    else if (key) {
      const setting = { text: value, file, line: index + 1 };
      sections.at(-1)?.settings.set(key.toLowerCase(), setting);
      last = { setting, indent };
    }
  }
  return sections;
}

/** As Python's shlex.split does: quotes, but no variables and no globs. */
function splitWords(text: string): string[] {
  const words = text.match(/(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs) ?? [];
  return words.map((word) =>
    word.replace(
      /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/gs,
      (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(["\\])/g, "$1"),
    ),
  );
}
