import { posix } from "node:path";
import { FILLED } from "../../domain/unknown.ts";
import { asObject, asString, tryJson } from "../../foundation/json.ts";
import { rooted } from "../../foundation/names.ts";
import { Arguments } from "../process/arguments.ts";
import { atConsole, failed, type Outcome, reached, through } from "../process/outcome.ts";
import { ANY_VARIABLE, type Process } from "../process/process.ts";
import { textAt } from "../process/reads.ts";
import { handOver } from "./hand-over.ts";
import { install } from "./installers.ts";
import { checkCode, checkMain, entered } from "./main-file.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

export const NODE: ProgramModel[] = [
  { names: /^node(js)?$/, marks: ["\0_ZN4node5Start"], follow: node },
  { names: /^npm$/, marks: ["lib/cli.js"], follow: npm },
];

function node(invocation: Invocation): Outcome {
  const { args, process } = invocation;
  if (args.length === 0) return atConsole();
  const options = new Arguments(args, SYNTAX.node);
  const [main, ...rest] = (options.has("eval print run") ? undefined : options.sureOperands) ?? [];
  if (main === undefined || main === "-" || main === "inspect") return entered(invocation, undefined, args);
  // A hook that is loaded first can add other file extensions.
  const hasHook = args.indexOf(main) > 0 || process.env.has("NODE_OPTIONS");
  const endings = ["", ".js", ".json", ".node", ...(hasHook ? [".ts", ".tsx", ".jsx", ".cjs", ".mjs"] : [])];
  return entered(invocation, checkMain(resolveMain(main, endings, process), process), rest);
}

/** The file that Node would load, or the name to report if there is none. */
function resolveMain(main: string, endings: string[], process: Process): string {
  const mayLoad = (path: string): boolean => {
    const lookup = process.view.lookup(path, { cwd: process.cwd });
    return lookup.status === "unknown" || (lookup.status === "found" && lookup.node.type !== "directory");
  };
  const asFile = (path: string): string[] => endings.map((ending) => path + ending);
  const declared = asString(packageOf(main, process)?.main);
  const inPackage = declared
    ? [...asFile(posix.join(main, declared)), ...asFile(posix.join(main, declared, "index")).slice(1)]
    : [];
  const found = [...asFile(main), ...inPackage, ...asFile(`${main}/index`).slice(1)].find(mayLoad);
  if (found !== undefined || process.view.lookup(main, { cwd: process.cwd }).status !== "found") return found ?? main;
  return posix.join(main, declared ?? "index.js");
}

function packageOf(folder: string, process: Process): Record<string, unknown> | undefined {
  const text = textAt(`${folder}/package.json`, process);
  return text === undefined ? undefined : asObject(tryJson(text));
}

/** A setting of npm, from the environment or from the first file that has it. */
function settingOf(name: string, process: Process): string | undefined {
  const { env } = process;
  const variable = [...env.keys()].find((key) => key.toLowerCase().replaceAll("_", "-") === `npm-config-${name}`);
  if (variable) return env.get(variable);
  const files = [".npmrc", `${env.get("HOME")}/.npmrc`, "/usr/local/etc/npmrc", "/usr/etc/npmrc", "/etc/npmrc"];
  const line = new RegExp(`^\\s*${name}\\s*=\\s*"?([^"\\s]*)`, "m");
  return files.map((path) => line.exec(textAt(path, process) ?? "")?.[1]).find(Boolean);
}

const isOn = (setting: string | undefined): boolean => Boolean(setting) && setting !== "false";

/** `npm start` and `npm run NAME` hand a line of package.json to the shell. */
function npm(invocation: Invocation): Outcome {
  const { args, process, file } = invocation;
  const [verb, ...rest] = args;
  const name = verb === "start" ? verb : verb === "run" || verb === "run-script" ? rest.shift() : undefined;
  if (
    name === undefined ||
    args.slice(0, args.includes("--") ? args.indexOf("--") : undefined).some((arg) => arg.startsWith("-"))
  )
    return install(invocation);
  const manifest = packageOf(".", process);
  const scripts = asObject(manifest?.scripts);
  // npm also looks in the folders above.
  if (!manifest)
    return posix.dirname(process.cwd) === "/"
      ? through(file.asked, checkCode("package.json", process) ?? reached())
      : install(invocation);
  const command = asString(scripts[name]) ?? (name === "start" ? "node server.js" : undefined);
  if (command === undefined) {
    const path = rooted("package.json", process.cwd);
    return failed({
      rule: "not-found",
      severity: "error",
      path,
      subject: name,
      message: `${path} has no script "${name}"`,
      hint: "add it to scripts, or correct the command",
    });
  }
  const shell = settingOf("script-shell", process) ?? "sh";
  const folders = process.cwd
    .split("/")
    .map((_, index, names) => `${names.slice(0, names.length - index).join("/")}/node_modules/.bin`);
  const env = new Map([
    ...process.env,
    ["PATH", [...folders, process.env.get("PATH") ?? ""].join(":")],
    ["INIT_CWD", FILLED],
  ]);
  const mayBeSet =
    process.mayBeSet === ANY_VARIABLE
      ? ANY_VARIABLE
      : (variable: string) => variable.startsWith("npm_") || process.mayBeSet(variable);
  const lines = [isOn(settingOf("ignore-scripts", process)) ? undefined : asString(scripts[`pre${name}`]), command]
    .filter(Boolean)
    .map((line, index, all) => (index < all.length - 1 ? `(${line}) || exit` : line));
  return handOver(invocation, [shell, "-c", lines.join("\n")], process.with({ env, mayBeSet }));
}
