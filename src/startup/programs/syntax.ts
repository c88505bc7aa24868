// The options of the programs that are modelled. test/real/programs.test.js asks each real program about its own.

import type { Syntax } from "../process/arguments.ts";

const COPY = "t target-directory S suffix";
const SU = {
  valued: "c command session-command s shell g group G supp-group u user w whitelist-environment",
  flags: "f fast l login m p preserve-environment P pty T no-pty h help V version",
};

export const SYNTAX = {
  // Wrappers
  tini: { valued: "p e", flags: "s v w g h l", isExact: true },
  catatonit: { flags: "g h L P V" },
  "dumb-init": { valued: "r rewrite", flags: "c v single-child verbose", inOrder: true },
  timeout: { valued: "s k signal kill-after", flags: "v f p foreground preserve-status verbose", inOrder: true },
  nohup: { inOrder: true },
  nice: { valued: "n adjustment", number: "n", inOrder: true },
  stdbuf: { valued: "i o e input output error", inOrder: true },
  setsid: { flags: "c f w ctty fork wait", inOrder: true },
  ionice: { valued: "c n p P u class classdata pid pgid uid", flags: "t ignore", inOrder: true },
  chrt: {
    valued: "D P T sched-deadline sched-period sched-runtime",
    flags: "a b d f i o r R v all-tasks batch deadline fifo idle other rr reset-on-fork verbose",
    inOrder: true,
  },
  taskset: { flags: "a c all-tasks cpu-list", inOrder: true },
  prlimit: { valued: "o p output pid", attached: "c d e f i l m n q r s t u v x y", inOrder: true },
  flock: {
    valued: "w E timeout wait conflict-exit-code",
    flags: "s x e u n o F shared exclusive unlock nonblock nonblocking nb close no-fork verbose",
    inOrder: true,
  },
  numactl: {
    valued: `c i m p C N P cpubind cpunodebind interleave membind physcpubind preferred preferred-many
      f o I L M S file length offset shm shmid shmmode`,
    flags: "a b l all balancing localalloc",
    inOrder: true,
  },
  authbind: { valued: "depth", flags: "deep", inOrder: true, isExact: true },
  env: {
    valued: "a u C S argv0 unset chdir split-string",
    flags: "i v ignore-environment debug block-signal default-signal ignore-signal list-signal-handling",
    last: "S split-string",
    inOrder: true,
  },
  chroot: { valued: "userspec groups", flags: "skip-chdir", inOrder: true },
  xargs: {
    valued: "a d n s E I L P arg-file delimiter max-args max-chars max-procs process-slot-var",
    flags: "null no-run-if-empty replace",
    attached: "e i l",
    inOrder: true,
  },

  // Users
  setpriv: {
    valued: `reuid regid ruid euid rgid egid groups inh-caps ambient-caps bounding-set securebits pdeathsig ptracer
      apparmor-profile selinux-label landlock-access landlock-rule seccomp-filter`,
    flags: "dump clear-groups init-groups keep-groups reset-env",
    inOrder: true,
  },
  su: SU,
  runuser: SU,
  sudo: {
    valued: "g p r t u C D R T U chdir chroot close-from command-timeout group host other-user prompt role type user",
    flags: "edit list login shell validate version",
    attached: "h",
    inOrder: true,
  },
  doas: { valued: "a u C", inOrder: true },
  chpst: { valued: "b c d e f l m n o p r t u C L U /", inOrder: true },
  "start-stop-daemon": {
    valued: `a c d g k n p r s u x I N O P R chdir chroot chuid exec group iosched name nicelevel notify-timeout output
      pid pidfile ppid procsched retry signal startas umask user`,
    flags: "start test",
  },

  // Supervisors
  supervisord: {
    valued: `a c d e i j l m q u y z childlogdir configuration directory identifier logfile logfile_backups
      logfile_maxbytes loglevel minfds minprocs pidfile profile_options umask user`,
    flags: "nodaemon help version",
  },
  "s6-svscan": { valued: "c d t C L X" },
  "run-parts": { valued: "a u arg regex umask", flags: "list test" },

  // Interpreters. An option that is not listed ends the check, so these lists need not be complete.
  python3: { valued: "c m W X check-hash-based-pycs", last: "c m", inOrder: true, isExact: true },
  node: {
    valued: `r C require import loader conditions env-file env-file-if-exists disable-warning title
      experimental-config-file experimental-default-type experimental-loader experimental-policy experimental-sea-config
      experimental-specifier-resolution experimental-test-isolation inspect-port inspect-publish-uid
      trace-event-categories trace-event-file-pattern trace-require-module use-largepages watch-kill-signal watch-path`,
    flags: "abort* enable* experimental* expose* frozen* inspect* no* pending* preserve* trace* use* watch",
    inOrder: true,
    isExact: true,
  },
  perl: {
    valued: "e E I",
    flags: "a l n p s t w T U W X 0 1 2 3 4 5 6 7",
    attached: "i m C F M",
    inOrder: true,
    isExact: true,
  },
  ruby: { valued: "r I", flags: "w jit yjit", attached: "W", inOrder: true, isExact: true },
  php: { valued: "c d f file", flags: "n q", last: "f file", inOrder: true, isExact: true },

  // Files
  cp: {
    valued: `${COPY} no-preserve sparse`,
    flags: "archive backup force no-clobber no-dereference no-target-directory parents recursive symbolic-link update",
  },
  mv: { valued: COPY, flags: "backup no-clobber no-target-directory update" },
  ln: { valued: COPY, flags: "backup no-dereference no-target-directory" },
  install: {
    valued: `${COPY} g m o group mode owner strip-program`,
    flags: "backup directory no-target-directory strip",
  },
  mkdir: { valued: "m mode", flags: "parents" },
  chmod: { valued: "reference", flags: "recursive" },
  chown: { valued: "from reference", flags: "no-dereference recursive" },
  chgrp: { valued: "from reference", flags: "no-dereference recursive" },
  touch: { valued: "d r t date reference time", flags: "no-create" },
  truncate: { valued: "r s reference size", flags: "no-create" },
  tee: { flags: "append" },
  mkfifo: { valued: "m mode" },
  mktemp: { valued: "p suffix" },
  rm: {},
  rsync: {
    valued: `e f B M T @ address backup-dir block-size bwlimit cc checksum-choice checksum-seed chmod chown compare-dest
      compress-choice compress-level compress-threads confine-root contimeout copy-as copy-dest debug early-input exclude
      exclude-from files-from filter groupmap iconv include include-from info link-dest log-file log-file-format max-alloc
      max-delete max-size min-size modify-window only-write-batch out-format outbuf partial-dir password-file port protocol
      read-batch remote-option rsh rsync-path skip-compress sockopts stderr stop-after stop-at suffix temp-dir timeout
      usermap write-batch zc zl zt`,
    isExact: true,
  },

  // Text
  sed: { valued: "e f l expression file line-length", flags: "in-place follow-symlinks", attached: "i" },
  grep: {
    valued: `d e f m A B C D after-context before-context binary-files context devices directories exclude exclude-dir
      exclude-from file group-separator include label max-count regexp`,
    flags: "binary quiet silent",
  },
  awk: { valued: "e f i l v E F W assign exec field-separator file include load source", inOrder: true },
  sort: {
    valued: `k o t S T batch-size buffer-size compress-program field-separator files0-from key output parallel
      random-source sort temporary-directory`,
  },
  head: { valued: "c n bytes lines", number: "n" },
  tail: { valued: "c n s bytes lines max-unchanged-stats pid sleep-interval", flags: "follow retry", number: "n" },
  cut: { valued: "b c d f bytes characters delimiter fields output-delimiter" },
} satisfies Record<string, Syntax>;

/** For a model that stands for several programs. */
export function syntaxOf(name: string): Syntax | undefined {
  return Object.hasOwn(SYNTAX, name) ? SYNTAX[name as keyof typeof SYNTAX] : undefined;
}
