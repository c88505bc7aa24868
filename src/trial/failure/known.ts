// The failures that are certain, unless something that the trial withholds has caused them. A pattern is tried on one
// line, and its group names what is at fault. Each must match output in test/trial/capture/captured.json.

export interface KnownFailure {
  /** What is at fault. It decides what else could have caused the failure. */
  kind: "option" | "argument" | "program" | "code" | "missing-path" | "closed-path" | "user";
  says(culprit: string): string;
  hint: string;
}

export interface Match {
  failure: KnownFailure;
  /** The option, module or path. Empty if the line names none. */
  culprit: string;
}

const { raw } = String;
const QUOTE = raw`\\?["'\x60‘’]?`;
const WORD = raw`${QUOTE}([^\s"'\x60‘’\\,;:=]+)`;
const NAME = raw`${QUOTE}([^\s"'\x60‘’\\,;:()]+)`;
const PATH = raw`[^\s"'\x60‘’\\:()=]`;

const anyCase = (source: string): RegExp => new RegExp(source, "i");

/** The ways in which languages put a path next to the text and the name of an errno. */
function withPath(text: string, errno: string): RegExp[] {
  return [
    anyCase(raw`\[Errno \d+\] (?:${text}): b?'([^']+)'`), // Python
    new RegExp(raw`\b(?:${errno}): [^,]+, \w+ '([^']+)'`), // Node
    anyCase(raw`(?:${text}) @ \w+ - (\S+)`), // Ruby
    anyCase(raw`Exception: (\S+) \((?:${text})\)`), // Java
    anyCase(raw`"([^"]+)" failed \(\d+: (?:${text})\)`), // nginx
    anyCase(raw`\b(?:open|l?stat|mkdir|chdir|create|listen unix) (${PATH}+): (?:bind: )?(?:${text})`), // Go, dash
    anyCase(raw`["'‘](${PATH}+)\\?["'’]: (?:${text})`), // coreutils
    anyCase(raw`(?<!${PATH})(${PATH}*/${PATH}*): (?:${text})`), // perror, bash
  ];
}

const NO_PROGRAM: KnownFailure = {
  kind: "program",
  says: (name) => `it cannot run ${name || "a program that it needs"}`,
  hint: "add it to the image, or correct the command",
};

/** The first row that matches a line counts. */
export const KNOWN_FAILURES: (KnownFailure & { patterns: RegExp[] })[] = [
  {
    kind: "option",
    patterns: [
      anyCase(`flag provided but not defined: ${WORD}`), // Go's flag
      anyCase(raw`unknown shorthand flag: '.' in ${WORD}`), // pflag
      // pflag, kingpin, click, getopt, the JVM, Ruby, Node and shells
      anyCase(
        raw`\b(?:unknown|unrecognized|invalid|illegal|bad|no such) (?:long |short |VM )?(?:flag|option)s?(?: --|:)? ${WORD}`,
      ),
      anyCase(`unrecognized arguments: (?=-)${WORD}`), // argparse
      anyCase(`(?:unexpected|Found) argument (?='-)${WORD}`), // clap
    ],
    says: (flag) => `it does not know the option ${flag}`,
    hint: "remove or rename the option where it is passed, or keep it in the program",
  },
  {
    kind: "argument",
    patterns: [
      anyCase(raw`\b(?:unknown command|no such command|Missing script:) ${WORD}`), // cobra, click, npm
      anyCase(`(?:invalid choice|invalid int value|unrecognized arguments): (?:''|${WORD})`), // argparse
      /invalid (?:boolean )?(?:value|argument) "([^"]*)" for .*: (?:parse error|strconv\.|time: )/, // Go
    ],
    says: (word) => `it does not accept the argument ${word}`.trim(),
    hint: "correct the argument, or keep it in the program",
  },
  {
    kind: "code",
    patterns: [
      /([^\s:]+): cannot open shared object file/, // glibc
      /undefined symbol: ([\w@.]+)/,
      /version [`'](\w[\w.]+)' not found/,
      /([^\s:]+): invalid ELF header/,
      /Error loading shared library ([^\s:]+)/, // musl
      anyCase(`No module named ${NAME}`), // Python
      anyCase(`ImportError: cannot import name ${NAME}`),
      /AttributeError: module '[\w.]+' has no attribute '(\w+)'/,
      /can't open file '([^']+)': \[Errno 2\]/,
      anyCase(`Cannot find (?:module|package) ${NAME}`), // Node
      anyCase(`does not provide an export named ${NAME}`),
      /Package subpath '([^']+)' is not defined by "exports"/,
      /(?:ClassNotFoundException|NoClassDefFoundError): ([\w$./]+)$/, // Java
      /UnsupportedClassVersionError: (\S+)/,
      /NoSuchMethodError: (.{1,120})/,
      /(?:Unable to access jarfile|Invalid or corrupt jarfile|JAR manifest missing :) (\S+)/,
      /cannot load such file -- (\S+)/, // Ruby
      /Can't locate (\S+) in @INC/, // Perl
      /Failed opening required '([^']+)'/, // PHP
      /^(?:IndentationError|SyntaxError): (?!.*JSON)/,
      /: (?:line )?\d+: (?:[Ss]yntax error|Bad substitution)/, // shells
    ],
    says: (name) => (name ? `it cannot load ${name}` : "its code cannot be loaded"),
    hint: "install it in the final stage, in a version that fits the image's runtime",
  },
  {
    ...NO_PROGRAM,
    patterns: [
      /exec: \\?"([^"\\]+)\\?": /, // runc, Go's os/exec
      /\b(?:fork\/)?exec (\S+?)(?: failed)?: (?:no such file|permission denied)/i, // Go, tini
      /([^\s:]+): (?:command not found|cannot execute)/, // bash
      /(?:sh|: (?:line )?\d+|exec): (\S+): not found$/, // dash, BusyBox
      anyCase(`env: (?:can't execute )?${NAME}${QUOTE}: No such file`),
      /spawn(?:Sync)? (\S+) (?:ENOENT|EACCES)/, // Node
      /Cannot run program "([^"]+)"/, // Java
      /can't find command '([^']+)'/, // supervisord
    ],
  },
  {
    kind: "missing-path",
    patterns: [
      ...withPath("no such file or directory|directory nonexistent", "ENOENT"),
      /NoSuchFileException: (\S+)/,
      /(?:can't cd to|couldn't chdir to) ([^\s:]+)/, // dash, supervisord
    ],
    says: (path) => `${path} does not exist`,
    hint: "add it to the image, mount it in the workload, or correct the path",
  },
  {
    kind: "closed-path",
    patterns: [...withPath("read-only file system", "EROFS"), /No usable temporary directory found in \['([^']+)'/],
    says: (path) => `${path} is on a read-only file system`,
    hint: "mount an emptyDir there, or make the program write elsewhere",
  },
  {
    kind: "closed-path",
    patterns: [
      ...withPath("permission denied", "EACCES"),
      /AccessDeniedException: (\S+)/,
      anyCase(raw`\bch(?:own|mod|grp)\b[^/]*(/${PATH}*).*operation not permitted`),
    ],
    says: (path) => `its user has no permission for ${path}`,
    hint: "change the owner or the mode in the build, or mount an emptyDir there",
  },
  {
    kind: "user",
    patterns: [/Can't drop privilege as nonroot user/, /failed switching to .*operation not permitted/],
    says: () => "it is not allowed to change its user",
    hint: "start it as that user, or as root with the capabilities SETUID and SETGID",
  },
];

export const REFUSED: KnownFailure = {
  kind: "program",
  says: () => "the runtime refused to start it",
  hint: "correct the command, the user or the mounts",
};

export const PANIC_IN_INIT: KnownFailure = {
  kind: "code",
  says: () => "it panics while Go initialises its packages",
  hint: "look for two versions of one library, or generated code that is out of date",
};

const ILLEGAL_INSTRUCTION: KnownFailure = {
  kind: "code",
  says: () => "it uses an instruction that this CPU does not have",
  hint: "build for the platform's baseline CPU, without -march=native or a higher GOAMD64",
};

export const BY_EXIT_CODE = new Map([
  [126, NO_PROGRAM],
  [127, NO_PROGRAM],
  [132, ILLEGAL_INSTRUCTION],
]);

export function matchLine(line: string): Match | undefined {
  for (const failure of KNOWN_FAILURES) {
    for (const pattern of failure.patterns) {
      const found = pattern.exec(line);
      if (found) return { failure, culprit: (found[1] ?? "").replace(/(?<=\w)\.$/, "") };
    }
  }
  return undefined;
}
