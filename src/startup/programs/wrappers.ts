import { posix } from "node:path";
import { parseUser } from "../../domain/container.ts";
import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { ANYONE, resolveUser } from "../access/identity.ts";
import type { Process } from "../process/process.ts";
import type { Traits } from "./recognise.ts";

/** What a wrapper goes on to execute; undefined where that cannot be told. */
type Handover = { argv: string[]; process: Process } | { fault: Fault } | undefined;

export type Wrapper = (args: string[], process: Process, program: { path: string; traits: Traits }) => Handover;

/** Skips leading options. An option that is not listed might take a value, so it ends the attempt. */
export function afterOptions(args: string[], flags: RegExp, valued: RegExp = /^$/): string[] | undefined {
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    if (arg === "--") return args.slice(index + 1);
    if (!arg.startsWith("-")) return args.slice(index);
    if (valued.test(arg)) index++;
    else if (!flags.test(arg)) return undefined;
  }
  return [];
}

/** A wrapper that changes nothing, and takes `operands` arguments of its own before the command. */
function passing(flags: RegExp, valued?: RegExp, operands = 0): Wrapper {
  return (args, process) => {
    const rest = afterOptions(args, flags, valued);
    return rest && !rest.slice(0, operands).includes(UNKNOWN_WORDS)
      ? { argv: rest.slice(operands), process }
      : undefined;
  };
}

const switchUser: Wrapper = ([spec, ...argv], process, { path }) => {
  if (!spec || spec.startsWith("-") || spec === UNKNOWN_WORDS) return undefined;
  const { identity, fault } = resolveUser(process.view, parseUser(spec, path));
  return fault
    ? { fault }
    : { argv, process: process.with({ user: identity, env: new Map([...process.env, ["HOME", UNKNOWN]]) }) };
};

const setpriv: Wrapper = (args, process) => {
  const argv = afterOptions(
    args,
    /^--(\S+=.*|(clear|keep|init)-groups|no-new-privs|nnp)$/s,
    /^--(re?|e)[ug]id$|^--(groups|\w+-caps|bounding-set)$/,
  );
  return argv && { argv, process: process.with({ user: ANYONE }) };
};

const ENV_OPTION = /^-([iv]*)(?:(?:-(?=\w{2}))?([uCS]|unset|chdir|split-string)=?(.*))?$/s;

const env: Wrapper = (given, process, { path, traits }) => {
  const args = [...given];
  const variables = new Map(process.env);
  let { cwd } = process;
  for (let splits = 0; args[0]?.startsWith("-") && splits < 10; ) {
    const arg = args.shift() as string;
    if (arg === "--") break;
    const parsed = ENV_OPTION.exec(arg === "--ignore-environment" ? "-i" : arg);
    if (!parsed) return undefined;
    const [, flags = "", option, attached] = parsed;
    if (flags.includes("i") || arg === "-") variables.clear();
    const value = option && (attached || args.shift());
    if (!option || value === undefined) continue;
    if (option.startsWith("u")) variables.delete(value);
    else if (/^c/i.test(option)) cwd = rooted(value, cwd);
    else if (!traits.hasEnvSplit) {
      const message = `${path} does not know -S in this image`;
      return {
        fault: {
          rule: "missing-interpreter",
          severity: "error",
          path,
          subject: "-S",
          message,
          hint: "name the interpreter by its path, or install coreutils",
        },
      };
    } else {
      args.unshift(...splitString(value, variables));
      splits++;
    }
  }
  for (let arg = args[0]; arg?.includes("="); arg = args[0]) {
    const name = arg.slice(0, arg.indexOf("="));
    if (!isKnown(name)) return undefined;
    variables.set(name, arg.slice(name.length + 1));
    args.shift();
  }
  return { argv: args, process: process.with({ env: variables, cwd }) };
};

/** env -S splits at blanks, with quotes and ${NAME}. An escape makes its word unknown. */
function splitString(text: string, variables: ReadonlyMap<string, string>): string[] {
  const words = text.replace(/(^|\s)#.*/s, "").match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  const expand = (part: string): string => part.replace(/\$\{(\w+)\}/g, (_, name) => variables.get(name) ?? UNKNOWN);
  return words.map((word) =>
    word.includes("\\")
      ? UNKNOWN_WORDS
      : word.replace(/'([^']*)'|"([^"]*)"|([^'"]+)/g, (_, single, double, bare) => single ?? expand(double ?? bare)),
  );
}

const WRAPPERS: [RegExp, Wrapper][] = [
  [/^env$/, env],
  [/^(tini(-[\w-]+)?|docker-init|catatonit)$/, passing(/^-[svwg]+$|^-[pe].+/, /^-[svwg]*[pe]$/)],
  [/^dumb-init([_-].*)?$/, passing(/^(-[cv]+|--single-child|--verbose|--rewrite=.*|-r.+)$/, /^(-r|--rewrite)$/)],
  [/^(gosu(-\w+)?|su-exec)$/, switchUser],
  [/^setpriv$/, setpriv],
  [
    /^timeout$/,
    passing(
      /^(-v|-[sk].+|--(foreground|preserve-status|verbose|signal=.*|kill-after=.*))$/,
      /^(-[sk]|--signal|--kill-after)$/,
      1,
    ),
  ],
  [/^nohup$/, passing(/^$/)],
  [/^nice$/, passing(/^(-n?-?\d+|--adjustment=.*)$/, /^(-n|--adjustment)$/)],
  [/^stdbuf$/, passing(/^(-[ioe].+|--(input|output|error)=.*)$/, /^-[ioe]$/)],
];

export function wrapperNamed(names: string[]): Wrapper | undefined {
  return WRAPPERS.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1];
}

export function isWrapper(path: string): boolean {
  return wrapperNamed([posix.basename(path)]) !== undefined;
}
