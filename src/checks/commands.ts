import { asPossible, type Fault } from "../domain/findings.ts";
import { isKnown, UNKNOWN_WORDS } from "../domain/unknown.ts";
import { expandGlob } from "../filesystem/expand-glob.ts";
import { isGlob } from "../foundation/glob.ts";
import type { Requirement } from "../requirements/model.ts";
import { codePoint, INVISIBLE } from "../startup/files/invisible.ts";
import { matchesNothing } from "../startup/files/missing.ts";
import { processOf } from "../startup/process/process.ts";
import type { Subject } from "../startup/process/subject.ts";
import { start } from "../startup/start.ts";

export function checkCommand(subject: Subject, { argv, container, lines = [] }: Requirement<"command">): Fault[] {
  const [name] = argv;
  if (!name) {
    const message = "there is no command to run: neither the container nor the image names one";
    return [
      {
        rule: "not-found",
        severity: "error",
        path: "command",
        message,
        hint: "set command, or ENTRYPOINT in the image",
      },
    ];
  }
  const process = processOf(subject, container);
  const mayBeMounted = ({ rule }: Fault): boolean =>
    container.hasUnknownMounts === true && /^(not-found|missing-(library|interpreter))$/.test(rule);
  for (const [index, line] of lines.entries()) if (line) process.world.origins.set(argv[index] ?? "", line);
  const faults = start(argv, process, { kind: "runtime" }).map((fault) =>
    mayBeMounted(fault) ? asPossible(fault) : fault,
  );
  return faults.map((fault) =>
    fault.rule === "not-found" && fault.path === name && !fault.chain ? explainFirstWord(fault) : fault,
  );
}

/** The usual slips in an exec-form command, which no shell splits or expands. */
function explainFirstWord(fault: Fault): Fault {
  const [invisible] = fault.path.match(INVISIBLE) ?? [];
  if (invisible) {
    const message = `the command ${fault.path} holds ${codePoint(invisible)}, and so does not exist`;
    return {
      ...fault,
      rule: "invisible-character",
      subject: codePoint(invisible),
      message,
      hint: "type the command again",
    };
  }
  if (fault.path.includes("$"))
    return { ...fault, hint: "no shell expands variables here: write the path out, or use sh -c" };
  if (fault.path.includes(" "))
    return { ...fault, hint: "no shell splits the command here: make each argument an item of its own" };
  if (fault.path.startsWith("-"))
    return {
      ...fault,
      hint: "arguments have replaced CMD, and there is no ENTRYPOINT before them: name the program too",
    };
  return fault;
}

export function checkExecutable(subject: Subject, { pattern, container }: Requirement<"executable">): Fault[] {
  const startOne = (path: string): Fault[] =>
    start([path, UNKNOWN_WORDS], processOf(subject, container), { kind: "unknown" });
  if (!isGlob(pattern)) return startOne(pattern);

  const view = subject.viewOf(container);
  const folders = pattern.includes("/")
    ? [container.workingDir]
    : (container.env.get("PATH") ?? "").split(":").filter(isKnown);
  const patterns = pattern.startsWith("/")
    ? [pattern]
    : pattern.startsWith("**/")
      ? [`/${pattern}`]
      : folders.map((folder) => `${folder}/${pattern}`);
  const expansions = patterns.map((each) => expandGlob(view, each));
  const paths = expansions.flatMap((expansion) => expansion.paths);
  const programs = paths.filter((path) => {
    const lookup = view.lookup(path);
    return lookup.status !== "found" || lookup.node.type !== "directory";
  });
  if (programs.length > 0) return programs.flatMap(startOne);
  const mayArrive = expansions.some((expansion) => expansion.incomplete);
  return [matchesNothing(pattern, mayArrive, paths.length > 0 ? "only directories" : "nothing")];
}
