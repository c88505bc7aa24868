import { posix } from "node:path";
import { GRANTABLE, type Launch } from "../../containers/launch.ts";
import { canMountAt } from "../../containers/mounts.ts";
import { DEFAULT_PATH, type Mount } from "../../domain/container.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { View } from "../../filesystem/view.ts";
import { globMatcher } from "../../foundation/glob.ts";
import { type PodContainer, SERVICE_ACCOUNT, type Volume } from "../../kubernetes/pod/model.ts";
import type { Match } from "./reasons.ts";

/** The variables by which runtimes find code. */
const SEARCH_VARIABLE = /PATH$|^(LD_PRELOAD|GEM_HOME|RUBYLIB|PERL5LIB|PYTHONHOME|NODE_OPTIONS|JAVA_TOOL_OPTIONS)$/;
const VARIABLE = /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|(?<=['"$]|: )[A-Z]{3,}(?=['":]| is )|^(?!ERROR|FATAL)[A-Z]{3,}(?= )/g;
const UNSET = /required|not (set|defined)|unset|unbound|missing|must be (set|defined)|KeyError|NotPresent|please set/i;
const SETTING =
  /\benv(iron(ment)?|var)?\b|variable|NotPresent|config|setting|propert(y|ies)|required|not (set|provided|specified)|must (be|specify|provide|set)|missing|please|usage|argument|\b(url|uri|dsn)\b|database|\.(ya?ml|toml|conf|ini|env)\b/i;
const CREDENTIAL = /password|secret|token|credential|\bkey\b|cert|\bPEM\b|x509|\btls\b|base64|\bjwt\b|licen[sc]e|auth/i;
const SERVICE =
  /\b(database|db|postgres\w*|mysql|redis|mongo\w*|kafka|rabbitmq|broker|etcd|vault|cluster|upstream|connect(ion|ing)?|network|dns|unavailable|unreachable|not (ready|reachable|available)|time ?out|retries|attempts)\b/i;
/** An error about incompatible code. The words in it are names from the program, not services. */
const MISMATCH =
  /^(TypeError|AttributeError): .*(keyword argument|positional argument|is not a (function|constructor)|(?<!'NoneType' object )has no attribute)/;
/** Where users usually mount something. */
const USERS_FILE =
  /^\/(etc|mnt|run)\b|conf|settings|secret|\b(data|models?|input|certs?)\b|\.(ya?ml|toml|ini|env|pem|key|crt|properties)$/i;

/** `faked`: the trial makes up its files. `withheld`: it lacks what the node or another container would put there. */
interface Given extends Required<Pick<Mount, "path" | "label" | "files">> {
  content: "known" | "faked" | "withheld";
}

/** What a trial could not give one container. Any of it may be the true reason why the container failed. */
export class Gaps {
  private readonly view: View;
  private readonly volumes: Given[];
  private readonly start;

  /** `unfinished` names the emptyDirs that an init container did not finish filling. */
  constructor(
    podContainer: PodContainer,
    launch: Launch,
    private readonly image: View,
    unfinished: ReadonlySet<string>,
  ) {
    const { volumes, setting: container, hostAccess } = podContainer;
    const hasHiddenVariables = podContainer.unlisted.length > 0 || container.otherVariables.includes("*");
    const isDownward = ({ origins }: { origins: { from: string }[] }): boolean =>
      origins.every(({ from }) => from === "field" || from === "resource");
    const env = new Map(launch.env);
    this.start = {
      container,
      argv: podContainer.command.words.map((word) =>
        isDownward(word) ? word.text.replaceAll(UNKNOWN, "") : word.text,
      ),
      variables: Array.from(
        podContainer.variables,
        ([name, value]) => [name, isDownward(value) ? (env.get(name) ?? "") : value.text] as const,
      ),
      madeUp: [...container.env].flatMap(([name, value]) => (isKnown(value) ? [] : name)),
      pod: container.isInPod ? { hostAccess, hasHiddenVariables } : undefined,
    };
    const contentOf = ({ name, path, type = "", files, isFilledByOthers }: Volume): Given["content"] => {
      if (!canMountAt(image.lookup(path).path)) return "withheld";
      if (files) return files.every(({ text }) => isKnown(text)) ? "known" : "faked";
      if (type === "emptyDir") return isFilledByOthers || unfinished.has(name) ? "withheld" : "known";
      return ["secret", "downwardAPI", "projected"].includes(type) ? "faked" : "withheld";
    };
    const provided = container.mounts.filter(
      ({ path, isStandard }) => !isStandard && !volumes.some((volume) => volume.path === path),
    );
    this.volumes = [
      ...volumes.map((volume) => ({
        path: volume.path,
        label: volume.label,
        files: volume.files ?? [],
        content: contentOf(volume),
      })),
      ...provided.map(
        ({ path }): Given => ({ path, label: `the provided path ${path}`, files: [], content: "withheld" }),
      ),
    ];
    this.view = image.with([
      ...container.mounts.filter(({ isStandard }) => isStandard),
      ...this.volumes.map(
        ({ path, label, content, files }): Mount =>
          content === "known" ? { path, label, content: "empty", files } : { path, label, content: "unknown" },
      ),
    ]);
  }

  /** The first gap that can make a program fail in any way, with no message about the cause. */
  get hidden(): string | undefined {
    const { argv, variables, madeUp, container, pod } = this.start;
    // A fake name or amount works like a real one. A fake address does not.
    const variable = variables.find(
      ([name, value]) => !isKnown(value) || (madeUp.includes(name) && value === "127.0.0.1"),
    );
    const volume = this.volumes.find(({ path, content }) => path !== SERVICE_ACCOUNT && content !== "known");
    const capability = [...container.capabilities.granted].find((name) => !GRANTABLE.includes(name));
    return [
      variable && `the real value of ${variable[0]}`,
      !argv.every(isKnown) && "the real values of its arguments",
      pod?.hasHiddenVariables && "the variables that the cluster adds",
      volume && `the real content of ${volume.label}`,
      container.hasUnknownMounts && "the volumes that its template adds",
      !isKnown(container.user.name) && "its real user",
      pod?.hostAccess[0],
      capability && `the capability ${capability}`,
    ].find((gap) => typeof gap === "string");
  }

  /** The gap that an error message seems to be about. */
  namedIn(line: string): string | undefined {
    const { pod, madeUp, container } = this.start;
    if (/imagegate-p/i.test(line)) return "a real value instead of a placeholder";
    const patterns = container.otherVariables.map(globMatcher);
    const isGap = (name: string): boolean =>
      madeUp.includes(name) || (!container.env.has(name) && patterns.some((matches) => matches(name)));
    const variable = variablesIn(line).find(isGap);
    if (variable) return `the real value of ${variable}`;
    const volume = this.volumes.find(({ path, content }) => content !== "known" && line.includes(path));
    if (volume) return `the real content of ${volume.label}`;
    if (/(?<![\w.])\/(proc|sys|dev)\//.test(line)) return "the node's devices and kernel settings";
    if (/service ?account|\bjwt\b|loopback|127\.0\.0\.1|trial-(0|node)\b(?!")/i.test(line))
      return "a real pod's identity";
    if (MISMATCH.test(line)) return undefined;
    if (SERVICE.test(line)) return "a service on the network";
    if (!pod && (SETTING.test(line) || CREDENTIAL.test(line))) return "the settings that its users give it";
    return CREDENTIAL.test(line) ? this.hidden : undefined;
  }

  /** A variable that an error message asks for, and that the pod is known not to set. Call it if `namedIn` found no gap. */
  unsetVariableIn(line: string): string | undefined {
    const { pod, container } = this.start;
    return pod && UNSET.test(line) ? variablesIn(line).find((name) => !container.env.has(name)) : undefined;
  }

  /** The gap that may have caused a failure with a known reason. */
  possibleCauseOf({ reason, culprit, line }: Match): string | undefined {
    if (/imagegate-p/i.test(line)) return this.namedIn(line);
    // A script builds such a name from a variable that is not set.
    const hasEmptyPart = /^-|\/\/|\b(undefined|None|null)\b/.test(culprit) && reason.kind !== "argument";
    if (hasEmptyPart && this.start.pod?.hasHiddenVariables !== false) return "the variables that it is given";
    switch (reason.kind) {
      case "argument":
        return this.argumentGap(culprit);
      case "program":
      case "code":
        return this.codeGap(culprit);
      case "missing-path":
      case "denied-path":
        return this.pathGap(culprit) ?? this.settingGap(culprit, reason.kind);
      case "user":
      case "port":
        return this.userGap;
      case "variable":
        return this.namedIn(line);
      case "other":
        return (
          this.namedIn(line) ?? (/pars|invalid|empty|decod|nil pointer|index out/i.test(line) ? this.hidden : undefined)
        );
    }
  }

  /** An argument that was left out or replaced may have been the subcommand that knows the option. */
  private argumentGap(culprit: string): string | undefined {
    const { argv } = this.start;
    const position = positionOf(culprit, argv);
    const before = position < 0 ? argv : argv.slice(0, position);
    return before.includes(UNKNOWN_WORDS) || before.includes(UNKNOWN) ? "the real values of its arguments" : undefined;
  }

  private pathGap(path: string): string | undefined {
    const { container } = this.start;
    const lookup = this.view.lookup(path, { cwd: container.workingDir });
    // A failure to create a folder names the first part that is missing, which may lead to a volume.
    const below = this.volumes.find((each) => each.content !== "known" && each.path.startsWith(`${lookup.path}/`));
    if (lookup.status === "unknown" || below) return `the real content of ${below?.label ?? lookup.path}`;
    // After a `cd`, a relative path may lead anywhere.
    const volume = path.startsWith("/") ? undefined : this.volumes.find(({ content }) => content === "withheld");
    if (volume) return `the real content of ${volume.label}`;
    return container.hasUnknownMounts ? "the volumes that its template adds" : undefined;
  }

  private get userGap(): string | undefined {
    const { name, group = "", extraGroups } = this.start.container.user;
    return [name, group, ...extraGroups].every(isKnown) ? undefined : "its real user";
  }

  /** A program falls back to a default path when the setting that names another one is not there. */
  private settingGap(path: string, kind: Match["reason"]["kind"]): string | undefined {
    const { argv, pod } = this.start;
    if (kind === "denied-path" && this.userGap) return this.userGap;
    if (!pod) return kind === "missing-path" && USERS_FILE.test(path) ? "the files that its users mount" : undefined;
    if (argv.some((word) => word.includes(path))) return undefined;
    if (pod.hasHiddenVariables) return "the variables that the cluster adds";
    return argv.includes(UNKNOWN_WORDS) ? "the real values of its arguments" : undefined;
  }

  /** Whether a failure that no gap explains happens wherever the container runs. */
  isCertain({ reason: { kind }, culprit }: Match): boolean {
    const { container, pod } = this.start;
    // Something in the cluster may set it.
    if (kind === "variable") return false;
    // containerd 2 opens all ports, but not those of the node.
    if (kind === "port") return pod?.hostAccess.includes("hostNetwork") ?? false;
    if (pod || (kind !== "missing-path" && kind !== "denied-path")) return true;
    // With no workload, nothing says what users mount. But an inaccessible folder of the image is the image's fault.
    const folder = this.image.lookup(posix.dirname(culprit), { cwd: container.workingDir });
    return kind === "denied-path" && folder.status === "found" && posix.dirname(culprit) !== "/";
  }

  /** Whether the image itself has this path. */
  holds(path: string): boolean {
    return this.image.lookup(path, { cwd: this.start.container.workingDir }).status === "found";
  }

  /** Whether a missing program, library or module could have come with a volume. */
  private codeGap(name: string): string | undefined {
    const { container, pod } = this.start;
    if (container.providedLibraries.some((glob) => globMatcher(glob)(posix.basename(name))))
      return `the provided ${name}`;
    if (!pod && name.includes("/") && !/\.([cm]?js|py|rb|sh|jar)$/.test(name) && USERS_FILE.test(name))
      return "the files that its users mount";
    if (name.startsWith("/")) return this.pathGap(name);
    const inPath = (container.env.get("PATH") ?? DEFAULT_PATH).split(":").map((folder) => `${folder}/${name}`);
    if (name && inPath.some((path) => this.view.lookup(path).status === "unknown")) return `the real ${name}`;
    const search = this.start.variables.find(([variable, value]) => SEARCH_VARIABLE.test(variable) && !isKnown(value));
    if (search) return `the real value of ${search[0]}`;
    const volume = this.volumes.find((each) => each.content !== "known" && this.mayHoldCode(each));
    if (volume) return `the real content of ${volume.label}`;
    return container.hasUnknownMounts ? "the volumes that its template adds" : undefined;
  }

  private mayHoldCode({ path, content, label }: Given): boolean {
    const { argv, container } = this.start;
    const within = (inner: string, outer: string): boolean => `${inner}/`.startsWith(`${outer}/`);
    const { workingDir } = container;
    if (within(path, workingDir) || within(workingDir, path) || /\.(py|[cm]?js|rb|jar|so)\b/.test(path)) return true;
    const searched = [...container.env].flatMap(([name, value]) => (SEARCH_VARIABLE.test(name) ? value : []));
    if (searched.some((value) => value.includes(path))) return true;
    if (content === "faked") return false;
    const covered = this.image.lookup(path);
    const hides = covered.status === "found" && covered.node.type === "directory" && covered.node.children.size > 0;
    // The value of a long option is usually data.
    const isRun = argv.some(
      (word, index) => word.includes(path) && !/^--/.test(word) && !/^--[^=]+$/.test(argv[index - 1] ?? ""),
    );
    const isNamedSo = /plugin|module|extension|driver|agent|packages|\b(s?bin|lib\w*|src|code|app|scripts?)\b/.test(
      `${path.replace(/^\/var\/lib\//, "/")} ${label}`,
    );
    return hides || isRun || isNamedSo;
  }
}

function variablesIn(line: string): string[] {
  return line.match(VARIABLE)?.filter((name) => !/^(ERR_|SIG[A-Z]+$|E[A-Z]+$|WARN|PANIC$|CRIT)/.test(name)) ?? [];
}

/** The position of an option or subcommand among the arguments, or -1. Parsers differ in the dashes that they repeat. */
export function positionOf(culprit: string, argv: string[]): number {
  const bare = (word: string): string => word.replace(/^-+(XX:[+-]?)?/, "");
  return argv.findIndex(
    (argument, index) => index > 0 && argument.split(/[\s="']+/).some((word) => word && bare(word) === bare(culprit)),
  );
}
