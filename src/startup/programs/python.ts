import { posix } from "node:path";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { someOf } from "../../foundation/wording.ts";
import { Arguments } from "../process/arguments.ts";
import { atConsole, failed, lost, type Outcome, uncertain } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { namesIn, textAt } from "../process/reads.ts";
import { install } from "./installers.ts";
import { checkMain, entered } from "./main-file.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

export const PYTHON: ProgramModel = { names: /^(platform-)?python[\d.]*t?$/, marks: ["\0Py_"], follow };

function follow(invocation: Invocation): Outcome {
  const { args, process } = invocation;
  if (args.length === 0 && process.input === undefined) return atConsole();
  const own = new Arguments(args, SYNTAX.python3);
  const module = own.get("m");
  if (module === "pip") return install({ ...invocation, args: own.operands });
  if (module !== undefined) return entered(invocation, checkModule(module, own, process), own.operands);
  const [main, ...rest] = own.operands;
  const runsFile = main !== undefined && main !== "-" && main !== UNKNOWN_WORDS && !own.has("c V version h help");
  return runsFile
    ? entered(invocation, checkMain(main, process) ?? checkHandOver(main, process), rest)
    : entered(invocation, undefined, args);
}

/** A launcher written in Python replaces itself with a program that cannot be named without running it. */
function checkHandOver(main: string, process: Process): Outcome | undefined {
  const lines = textAt(main, process)?.split("\n") ?? [];
  const at = lines.findIndex((line) => /^[^#]*\bos\.exec[lv]p?e?\(/.test(line));
  return at < 0
    ? undefined
    : lost(main, `${main}:${at + 1} executes another program from Python, which is not followed`);
}

interface SearchPath {
  folders: string[];
  /** Something may add other folders: an import hook, an archive, or an unknown variable. */
  isOpen: boolean;
}

/** The folders of every Python installation in the image. A module that is in none of them is certainly missing. */
function searchPathOf(options: Arguments, process: Process): SearchPath {
  const { tree } = process.view;
  const named = (...names: string[]): string[] => names.flatMap((name) => tree.pathsNamed(name));
  const libraries = named("os.py", "os.pyc")
    .map((path) => posix.dirname(path))
    .filter((path) => /\/python[\d.]+t?$/.test(path));
  const sites = named("site-packages", "dist-packages");
  const given = options.has("E I") ? [] : (process.env.get("PYTHONPATH")?.split(":") ?? []);
  const lines = sites.flatMap((site) =>
    (namesIn(site, process) ?? [])
      .filter((name) => name.endsWith(".pth"))
      .flatMap((name) =>
        (textAt(`${site}/${name}`, process) ?? "").split("\n").map((line) => ({ site, line: line.trim() })),
      ),
  );
  const added = lines
    .filter(({ line }) => line && !/^(#|import\s)/.test(line))
    .map(({ site, line }) => rooted(line, site));
  const folders = [...(options.has("I P") ? [] : [""]), ...given].map((path) => rooted(path || ".", process.cwd));
  const all = [...folders, ...libraries, ...libraries.map((path) => `${path}/lib-dynload`), ...sites, ...added];
  const isOpen =
    libraries.length === 0 ||
    lines.some(({ line }) => /^import\s/.test(line) && !/distutils|_virtualenv|coverage|sys\.modules/.test(line)) ||
    all.some((path) => process.view.file(path) || !namesIn(path, process));
  return { folders: all, isOpen };
}

/** Undefined if `python -m` finds the module. */
function checkModule(module: string, options: Arguments, process: Process): Outcome | undefined {
  if (!isKnown(module)) return lost(module, "the module that Python runs is only known at run time");
  const { folders, isOpen } = searchPathOf(options, process);
  const isModule = (folder: string, name: string): boolean =>
    (namesIn(folder, process) ?? []).some(
      (each) => each.startsWith(`${name}.`) && /^\.(pyc?|([\w-]+\.)?so)$/.test(each.slice(name.length)),
    );
  const names = module.split(".");
  const isIn = (root: string): boolean =>
    isModule([root, ...names.slice(0, -1)].join("/"), names.at(-1) ?? "") ||
    isModule([root, ...names].join("/"), "__main__");
  if (folders.some(isIn)) return undefined;

  const paths = folders.map((folder) => process.view.lookup([folder, ...names].join("/")));
  // A package can add other folders to itself when it is imported.
  const mayExtend = folders.some((folder) =>
    textAt(`${folder}/${names[0]}/__init__.py`, process)?.includes("__path__"),
  );
  if (isOpen || mayExtend || paths.some(({ status }) => status === "unknown"))
    return lost(
      module,
      `the Python module ${module} was not found, but part of Python's search path is only known at run time`,
    );
  const folder = paths.find(({ status }) => status === "found");
  const near = [`${names.at(-1)}.py`, names.at(-1) ?? ""].flatMap((name) => process.view.tree.pathsNamed(name));
  const outcome = failed({
    rule: "not-found",
    severity: "error",
    path: module,
    message: folder
      ? `the Python package ${module} has no __main__.py in ${folder.path}, so -m cannot run it`
      : `Python does not find the module ${module}`,
    hint: "install or copy it in the final stage, or add its folder to PYTHONPATH",
    evidence: [
      { label: "looked in", text: someOf([...new Set(folders.map((each) => posix.normalize(each)))], 6) },
      ...(near.length > 0 && !folder ? [{ label: "near miss", text: someOf(near, 3) }] : []),
    ],
  });
  return paths.some(({ path }) => process.world.mayBeWritten(path)) ? uncertain(outcome) : outcome;
}
