// Why a start failed, as programs say it. A pattern is tried on one line, and its group names what is at fault.

export interface KnownFailure {
  /** What is at fault. It decides which gaps of the trial could explain the failure. */
  kind: "argument" | "program" | "code" | "missing-path" | "denied-path" | "user" | "port" | "variable" | "other";
  patterns: RegExp[];
  says(culprit: string): string;
  hint: string;
}

const pattern = (source: string, flags = ""): RegExp => new RegExp(source, flags);
const { raw } = String;

const QUOTE = raw`\\?["'\x60‘’]?`;
const WORD = raw`${QUOTE}([^\s"'\x60‘’\\,;:=]+)`;
const NAME = raw`${QUOTE}([^\s"'\x60‘’\\,;:()]+)`;
const PATH = raw`[^\s"'\x60‘’\\:()=]`;

/** The ways in which languages put a path next to the text and the name of an errno. */
function withPath(text: string, errno: string, exception: string): RegExp[] {
  return [
    pattern(raw`\[Errno \d+\] (?:${text}): b?'([^']+)'`, "i"), // Python
    pattern(raw`\b(?:${errno}): [^,]+, (?!spawn)\w+ '([^']+)'`), // Node
    pattern(raw`listen (?:${errno}): [a-z -]+ (\.?/\S+)`),
    pattern(raw`(?:${text}) @ \w+ - (\S+)`, "i"), // Ruby
    pattern(raw`Exception: (\S+) \((?:${text})\)`, "i"), // Java
    pattern(raw`\b(?:${exception}): (\S+)`),
    pattern(raw`"([^"]+)" failed \(\d+: (?:${text})\)`, "i"), // nginx
    pattern(raw`\b(?:open|l?stat|mkdir|chdir|create|unix) (${PATH}+): (?:bind: )?(?:${text})`, "i"), // Go, dash
    pattern(raw`["'‘](${PATH}+)\\?["'’]: (?:${text})`, "i"), // coreutils, Rust
    pattern(raw`(?<!${PATH})(${PATH}*/${PATH}*): (?:${text})`, "i"), // perror, bash
  ];
}

const PROGRAM_HINT = "add it to the image, or correct the command";

/** The failures that the image or its workload causes. The first row that matches a line counts. */
const REASONS: KnownFailure[] = [
  {
    kind: "argument",
    patterns: [
      pattern(`flag provided but not defined: ${WORD}`), // Go's flag
      pattern(raw`unknown shorthand flag: '.' in ${WORD}`), // pflag
      // pflag, kingpin, kong, gflags, picocli, commander, yargs, thor, getopt, the JVM, Ruby, Node and shells
      pattern(
        raw`\b(?:unknown|unrecogni[sz]ed|invalid|illegal|bad|no such) (?:long |short |VM |command[ -]line )?(?:flag|option|switch(?:es)?)s?(?: --|:)? ${WORD}`,
        "i",
      ),
      pattern(raw`\b(?:unknown|unrecogni[sz]ed|unmatched) arguments?(?: (?:at|from) index \d+)?: ${WORD}`, "i"), // argparse
      pattern(raw`(?:unexpected|Found) argument (?=['"-])${WORD}`), // clap
      pattern(raw`(\S+): invalid option(?: name)?$`), // bash
      /(--\S+) is not allowed in NODE_OPTIONS/,
    ],
    says: (flag) => `it does not know the option ${flag}`,
    hint: "remove or rename the option where it is passed, or keep it in the program",
  },
  {
    kind: "argument",
    patterns: [
      pattern(raw`\b(?:unknown|unrecogni[sz]ed|no such|could not find) (?:sub)?command:? ${WORD}`, "i"), // cobra, click, clap
      pattern(`(?:No help topic for|expected command but got|Missing script:) ${WORD}`, "i"), // urfave/cli, kingpin, npm
      pattern(`argument [^-][^:]*: invalid choice: ${WORD}`), // argparse
    ],
    says: (name) => `it does not know the subcommand ${name}`,
    hint: "correct the command, or keep the subcommand in the program",
  },
  {
    kind: "argument",
    patterns: [
      /invalid (?:boolean )?(?:value|argument) "[^"]*" for (?:flag )?"?(?:-\w, )?(-[\w.-]+)"?(?: flag)?: (?:parse error|strconv\.|time: )/,
      /error: argument (-[\w-]+)\S*: invalid (?:choice|int value|float value)/,
    ],
    says: (flag) => `it does not accept the value of ${flag}`,
    hint: "correct the value where it is passed",
  },
  {
    kind: "code",
    patterns: [
      /error while loading shared libraries: ([^\s:]+)/, // glibc
      /([^\s:]+): cannot open shared object file/,
      /Error loading shared library ([^\s:]+)/, // musl
      /(?:undefined symbol: ([\w@.]+)|: (\w+): symbol not found)/,
      /version [`'](\w[\w.]+)' not found/,
      /([^\s:]+): (?:invalid ELF header|wrong ELF class)/,
      pattern(`No module named ${NAME}`), // Python
      pattern(`ImportError: cannot import name ${NAME}`),
      /NameError: name '(\w+)' is not defined/,
      /AttributeError: (?:partially initialized )?module '[\w.]+' has no attribute '(\w+)'/,
      /can't open file '([^']+)': \[Errno 2\]/,
      /Could not import module "([^"]+)"/,
      pattern(`Cannot find (?:module|package) ${NAME}`), // Node
      pattern(`does not provide an export named ${NAME}`),
      /require\(\) of ES Module (\S+)/,
      /Package subpath '([^']+)' is not defined by "exports"/,
      /ReferenceError: (\S+) is not defined/,
      /Could not find or load main class (\S+)/, // Java
      /(?:ClassNotFoundException|NoClassDefFoundError): ([\w$./]+)(?: \(wrong name.*)?$/,
      /UnsupportedClassVersionError: (\S+)/,
      /(?:NoSuchMethodError|NoSuchFieldError|UnsatisfiedLinkError): (.{1,120})/,
      /(?:Unable to access jarfile|Invalid or corrupt jarfile|no main manifest attribute, in|JAR manifest missing :) (\S+)/,
      /(?:cannot load such file|No such file or directory) -- (\S+)/, // Ruby
      /uninitialized constant ([\w:]+)/,
      /Could not find (?:gem )?'?([\w.-]+).* in (?:locally installed gems|any of the (?:gem )?sources)/,
      /Can't locate (\S+) in @INC/, // Perl
      /(?:Failed opening required '([^']+)'|Class ["']([^"']+)["'] not found|Could not open input file: (\S+))/, // PHP
      /Could not load file or assembly '([^,']+)/, // .NET
    ],
    says: (name) => `it cannot load ${name}`,
    hint: "install it in the final stage, in a version that fits the image's runtime",
  },
  {
    kind: "code",
    patterns: [
      /^(?:ImportError|IndentationError|TabError): /,
      /^SyntaxError: (?!.*JSON)|\(SyntaxError\)$/,
      /NODE_MODULE_VERSION \d+|Could not locate the bindings file|ERR_UNKNOWN_FILE_EXTENSION|ERR_DLOPEN_FAILED/,
      /Fatal Python error: init_|numpy\.dtype size changed/,
      /Your Ruby version is .* but your Gemfile specified|You must install or update \.NET/,
      /sh: .*[Ss]yntax error|: (?:line )?\d+: (?:[Ss]yntax error|Bad substitution)/,
    ],
    says: () => "its code cannot be loaded",
    hint: "check that the code and its dependencies were built for the runtime in the image",
  },
  {
    kind: "program",
    patterns: [
      /exec: \\?"([^"\\]+)\\?": /, // runc, Go's os/exec
      /executable file [`']([^`']+)[`'] not found/, // crun
      /\b(?:fork\/)?exec (\S+?)(?: failed)?: (?:no such file|permission denied|exec format error)/i, // runc, tini
      /command not found: (\S+)/, // zsh, Bundler
      /([^\s:]+): (?:command not found|cannot execute|bad interpreter)/, // bash
      /(?:sh|: (?:line )?\d+|exec): (\S+): not found$/, // dash, BusyBox
      pattern(`env: (?:can't execute )?${NAME}${QUOTE}: No such file`),
      /spawn(?:Sync)? (\S+) (?:ENOENT|EACCES)/, // Node
      /Cannot run program "([^"]+)"/, // Java
      /(?:can't find command '([^']+)'|command at '([^']+)' is not executable|couldn't exec (\S+):)/, // supervisord
    ],
    says: (name) => `it cannot run ${name}`,
    hint: PROGRAM_HINT,
  },
  {
    kind: "missing-path",
    patterns: [
      ...withPath(
        "no such file(?: or directory)?|directory nonexistent|nonexistent directory|not a directory",
        "ENOENT|ENOTDIR",
        "NoSuchFileException",
      ),
      /(?:can't cd to|couldn't chdir to|: \d+: Can't open) ([^\s:]+)/,
    ],
    says: (path) => `${path} does not exist`,
    hint: "add it to the image, mount it in the workload, or correct the path",
  },
  {
    kind: "denied-path",
    patterns: [
      ...withPath("read-only file system", "EROFS", "ReadOnlyFileSystemException"),
      /FileSystemException: (\S+): Read-only file system/,
      /No usable temporary directory found in \['([^']+)'/,
      /Read-only file system \(os error 30\)|kind: ReadOnlyFilesystem/, // Rust names no path
    ],
    says: (path) => `${path || "a path that it writes"} is on a read-only file system`,
    hint: "mount an emptyDir there, or make the program write elsewhere",
  },
  {
    kind: "denied-path",
    patterns: withPath("permission denied", "EACCES", "AccessDeniedException"),
    says: (path) => `its user has no permission for ${path}`,
    hint: "change the owner or the mode in the build, or mount an emptyDir there",
  },
  {
    kind: "denied-path",
    patterns: [
      pattern(raw`\bch(?:own|mod|grp)\b[^/]*(/${PATH}*).*operation not permitted`, "i"),
      /EPERM: operation not permitted, ch(?:own|mod) '([^']+)'/,
    ],
    says: (path) => `its user may not change the owner or the mode of ${path}`,
    hint: "set the owner and the mode in the build, and not when the container starts",
  },
  {
    kind: "user",
    patterns: [
      /Can't drop privilege as nonroot user|(?:failed switching to|\bset(?:groups|res[ug]id|[ug]id)\b).*operation not permitted/i,
    ],
    says: () => "it is not allowed to change its user",
    hint: "start it as that user, or as root with the capabilities SETUID and SETGID",
  },
  {
    kind: "port",
    patterns: [
      /listen (?:tcp|udp)\d? \S*:(\d{1,3}): bind: permission denied/, // Go
      /listen EACCES: permission denied \S*:(\d{1,3})$/, // Node
      /bind\(\) to \S*:(\d{1,3}) failed \(13: /, // nginx
      /Permission denied.*(?:bind to address \S*:|bind\(2\) for \S+ port )(\d{1,3})\b/, // Apache, Ruby
      /bind on address \('[^']*', (\d{1,3})\).*permission denied/, // Python's asyncio
    ],
    says: (port) => `its user may not listen on port ${port}`,
    hint: "use a port from 1024 up, or set the sysctl net.ipv4.ip_unprivileged_port_start in the pod",
  },
  {
    kind: "other",
    patterns: [
      /\bIllegal instruction\b|SIGILL: illegal|CPU does not support x86-64-v|can only be run on \w+ processors/,
    ],
    says: () => "it uses an instruction that this CPU does not have",
    hint: "build for the platform's baseline CPU, without -march=native or a higher GOAMD64",
  },
];

type Cause = Omit<KnownFailure, "patterns">;

/** The failures that are not recognised by one line of output. */
export const REFUSED: Cause = {
  kind: "program",
  says: () => "the runtime refused to start it",
  hint: "correct the command, the user or the mounts",
};

export const PANIC_IN_INIT: Cause = {
  kind: "other",
  says: () => "it panics while Go initialises its packages",
  hint: "look for two versions of one library, or generated code that is out of date",
};

export const UNSET_VARIABLE: Cause = {
  kind: "variable",
  says: (name) => `it needs the variable ${name}, which its pod does not set`,
  hint: "set it in the workload, or list it in `provided` as $NAME if something else sets it",
};

/** npm 8 ends with 243, which is -EACCES, and prints nothing. */
export const NPM_CACHE: Cause = {
  kind: "user",
  says: () => "npm may not write its cache",
  hint: "set npm_config_cache to a folder that the user can write, or start node directly",
};

export const EXIT_CODES = new Map<number, Cause>([
  [126, { kind: "program", says: () => "a program that it needs cannot be executed", hint: PROGRAM_HINT }],
  [127, { kind: "program", says: () => "a program that it needs was not found", hint: PROGRAM_HINT }],
  [132, REASONS.at(-1) as KnownFailure],
]);

export interface Match {
  reason: Cause;
  /** The option, module or path. Empty if the line names none. */
  culprit: string;
  line: string;
}

export function matchLine(line: string): Match | undefined {
  for (const reason of REASONS) {
    for (const each of reason.patterns) {
      const found = each.exec(line);
      if (found) return { reason, culprit: (found.slice(1).find(Boolean) ?? "").replace(/(?<=\w)\.$/, ""), line };
    }
  }
  return undefined;
}
