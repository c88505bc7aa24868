import { posix } from "node:path";
import { GRANTABLE } from "../../containers/launch.ts";
import { canMountAt } from "../../containers/mounts.ts";
import { DEFAULT_PATH, type Mount } from "../../domain/container.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { View } from "../../filesystem/view.ts";
import { globMatcher } from "../../foundation/glob.ts";
import { argvOf, type PodContainer, type Value, type Volume } from "../../kubernetes/pod/model.ts";
import { beneath } from "../../kubernetes/pod/volume-paths.ts";
import { resolveUser } from "../../startup/access/identity.ts";
import { obstacle } from "../../startup/access/permissions.ts";
import { type Match, PANIC_IN_INIT } from "./known.ts";

/** The variables by which runtimes find code. */
const SEARCH_VARIABLE = /PATH$|^(LD_PRELOAD|GEM_HOME|RUBYLIB|PERL5LIB|PYTHONHOME|NODE_OPTIONS|JAVA_TOOL_OPTIONS)$/;
/** A name with no underscore may be an abbreviation, such as SQL, so it counts only where it is spoken of as a value. */
const VARIABLE =
  /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|(?<=['"$]|: )[A-Z]{3,}(?=['":]| is )|^(?!ERROR|FATAL)[A-Z]{3,}(?= (?:is|must|not|env|var|required|missing|needs|should|cannot|undefined|unset))/g;
const PRIVILEGE =
  /operation not permitted|\bEPERM\b|\bCAP_[A-Z]|capabilit|privilege[ds]|must be root|(?<![\w.])\/(proc|sys|dev)\//i;
const CREDENTIAL = /password|secret|token|credential|\bkey\b|cert|\bPEM\b|x509|\btls\b|base64|licen[sc]e|auth/i;
const SETTING =
  /\benv(iron(ment)?)?\b|variable|config|setting|required|not (set|provided|specified)|must (be|specify|provide|set)|usage|argument|\b(url|uri|dsn)\b/i;
/** An error about incompatible code. The words in it are names from the program. */
const MISMATCH =
  /^(TypeError|AttributeError): .*(keyword argument|positional argument|is not a (function|constructor)|(?<!'NoneType' object )has no attribute)/;

/** What a trial could not give one container. Each method names the thing, to follow "the trial lacks". */
export class Withheld {
  /** Those whose files the trial leaves out or makes up. */
  private readonly mounts: Mount[];
  private readonly view: View;

  /** `unfinished` names the volumes that an init container did not finish filling. */
  constructor(
    private readonly container: PodContainer,
    private readonly image: View,
    unfinished: ReadonlySet<string> = new Set(),
  ) {
    const { volumes, setting } = container;
    const isReal = ({ name, path, type, files, isFilledByOthers }: Volume): boolean =>
      canMountAt(image.lookup(path).path) &&
      (files
        ? files.every(({ text }) => isKnown(text))
        : type === "emptyDir" && !isFilledByOthers && !unfinished.has(name));
    const real = volumes.filter(isReal);
    const all = [...new Set([...setting.mounts, ...volumes])];
    this.mounts = all.filter((mount) => !mount.isStandard && !real.includes(mount as Volume));
    this.view = image.with(
      all.map((mount) => ({ ...mount, content: real.includes(mount as Volume) ? "empty" : "unknown" })),
    );
  }

  /** What these last words point at. */
  namedIn(lines: string[]): string | undefined {
    const { setting, variables } = this.container;
    const text = lines.filter((line) => !MISMATCH.test(line)).join("\n");
    if (/imagegate-p/i.test(text)) return "a real value instead of a placeholder";
    const mayBeSet = setting.otherVariables.map(globMatcher);
    const variable = variablesIn(text).find((name) =>
      setting.env.has(name) ? !isKnown(variables.get(name)?.text ?? "") : mayBeSet.some((matches) => matches(name)),
    );
    if (variable) return `the real value of ${variable}`;
    const mount = this.mounts.find(({ path }) => text.includes(path));
    if (mount) return contentOf(mount);
    if (PRIVILEGE.test(text)) return this.privilege ?? "the node's devices and kernel settings";
    if (/permission denied/i.test(text) && this.privilege) return this.privilege;
    if (/service ?account|\bjwt\b|loopback|127\.0\.0\.2|trial-node/i.test(text)) return "a real pod's identity";
    if (!setting.isInPod)
      return SETTING.test(text) || CREDENTIAL.test(text) ? "the settings that its users give it" : undefined;
    return CREDENTIAL.test(text) ? (this.madeUpValue ?? (this.mounts[0] && contentOf(this.mounts[0]))) : undefined;
  }

  /** What could have caused a known failure. */
  causeOf({ failure, culprit }: Match, line: string): string | undefined {
    const { setting } = this.container;
    if (/imagegate-p/i.test(line)) return this.namedIn([line]);
    if (failure === PANIC_IN_INIT) return this.namedIn([line]) ?? this.madeUpValue;
    // A script builds such a name from a variable that is not set.
    const hasEmptyPart = /^-|\/\/|\/\.\w+$|\b(undefined|None|null)\b/.test(culprit);
    switch (failure.kind) {
      case "option":
      case "argument":
        return this.behindArgument(culprit, failure.kind === "option");
      case "user":
        return this.user;
      case "closed-path":
        return this.behindPath(culprit) ?? this.user ?? this.privilege ?? this.otherDefault(culprit);
      case "missing-path":
        if (!setting.isInPod) return "the files that its users mount";
        return (
          (hasEmptyPart ? this.variables : undefined) ??
          this.behindPath(culprit) ??
          this.nodeAt(line) ??
          this.copiedTo(culprit) ??
          this.otherDefault(culprit)
        );
      default:
        return (hasEmptyPart ? this.variables : undefined) ?? this.nodeAt(line) ?? this.behindCode(culprit);
    }
  }

  /** What could tell the program another port, or another path to serve. */
  get configuration(): string | undefined {
    const { variables, command, volumes } = this.container;
    const variable = [...variables].find(
      ([name, value]) => isMadeUp(value) && /PORT|ADDR|LISTEN|BIND|PATH|URL|PREFIX|OPTS/i.test(name),
    );
    const isForTls = (mount: Mount): boolean => /tls|cert/i.test(mount.path + mount.label);
    const mount = volumes.find(
      (each) =>
        this.mounts.includes(each) &&
        !isForTls(each) &&
        /configMap|secret|projected|emptyDir/.test(each.type ?? "secret"),
    );
    if (command.words.some(isMadeUp)) return "the real values of its arguments";
    return this.variables ?? (variable && `the real value of ${variable[0]}`) ?? (mount && contentOf(mount));
  }

  private get variables(): string | undefined {
    const { setting, unlisted } = this.container;
    if (!setting.isInPod) return "the variables that its users set";
    return unlisted.length > 0 || setting.otherVariables.includes("*")
      ? "the variables that the cluster adds"
      : undefined;
  }

  private get madeUpValue(): string | undefined {
    const name = [...this.container.variables].find(([, value]) => isMadeUp(value))?.[0];
    return name ? `the real value of ${name}` : this.container.setting.isInPod ? this.variables : undefined;
  }

  private get privilege(): string | undefined {
    const { hostAccess, setting } = this.container;
    const capability = [...setting.capabilities.granted].find((name) => !GRANTABLE.includes(name));
    return hostAccess[0] ?? (capability && `the capability ${capability}`);
  }

  private get user(): string | undefined {
    const { name, group = "", extraGroups } = this.container.setting.user;
    return [name, group, ...extraGroups].every(isKnown) ? undefined : "its real user";
  }

  /** An option's name is spelled out somewhere, but a value that no argument holds may be built from anything. */
  private behindArgument(culprit: string, isOption: boolean): string | undefined {
    const argv = argvOf(this.container.command);
    const position = positionOf(culprit, argv);
    // A part that was left out or replaced may have been the subcommand that knows this one.
    const before = position < 0 ? argv : argv.slice(0, position);
    if (before.includes(UNKNOWN_WORDS) || before.includes(UNKNOWN)) return "the real values of its arguments";
    if (position >= 0 && !argv[position]?.includes("$")) return undefined;
    return this.variables ?? (isOption ? undefined : "the variables that it may be given");
  }

  private behindPath(path: string): string | undefined {
    const { workingDir, hasUnknownMounts } = this.container.setting;
    const lookup = this.view.lookup(path, { cwd: workingDir });
    // A failure to create a folder names the first part that is missing, which may lead to a volume.
    // And after a `cd`, a relative path may lead anywhere.
    const mount = this.mounts.find(
      (each) => each.path.startsWith(`${lookup.path}/`) || (!path.startsWith("/") && !each.isReadOnly),
    );
    if (lookup.status === "unknown" || mount) return mount ? contentOf(mount) : `the real ${lookup.path}`;
    return hasUnknownMounts ? "the volumes that its template adds" : undefined;
  }

  /** A container that enters the node looks for its files there. */
  private nodeAt(line: string): string | undefined {
    const { volumes, hostAccess } = this.container;
    const mayEnter =
      volumes.some(({ isNodesRoot }) => isNodesRoot) ||
      (hostAccess.includes("hostPID") && hostAccess.includes("privileged"));
    const hasEntered = /^(chroot|nsenter): /.test(line) && this.mounts.length + hostAccess.length > 0;
    return mayEnter || hasEntered ? "the node's own files" : undefined;
  }

  /** It may be a copy of a file that a withheld volume would have had, if the container can write there. */
  private copiedTo(path: string): string | undefined {
    const { setting, volumes } = this.container;
    const isListed = (mount: Mount): boolean =>
      volumes.some((each) => each === mount && each.listed.length > 0 && each.unlisted.length === 0);
    const source = this.mounts.find((mount) => !isListed(mount) && !/tls|cert/i.test(mount.path));
    let place = this.view.lookup(path, { cwd: setting.workingDir });
    while (place.status === "missing" && place.path.length > 1) place = this.view.lookup(posix.dirname(place.path));
    const actor = {
      view: this.view,
      user: resolveUser(this.image, setting.user).identity,
      capabilities: setting.capabilities,
    };
    const isReadOnly =
      this.view.mountOver(place.path)?.isReadOnly ?? (!this.view.mountOver(place.path) && setting.hasReadOnlyRoot);
    return source && !isReadOnly && !obstacle(actor, "write", place) ? contentOf(source) : undefined;
  }

  /** A program falls back to a default path when the setting that names another one is not there. */
  private otherDefault(path: string): string | undefined {
    const { setting, command } = this.container;
    const argv = argvOf(command);
    if (!setting.isInPod) {
      // A folder of the image itself is meant to be used as it is. Users mount those at the top.
      const folder = this.image.lookup(posix.dirname(path), { cwd: setting.workingDir });
      return folder.status === "found" && posix.dirname(path) !== "/" ? undefined : "the volumes that its users mount";
    }
    if (argv.some((word) => word.includes(path))) return undefined;
    return this.variables ?? (argv.includes(UNKNOWN_WORDS) ? "the real values of its arguments" : undefined);
  }

  /** Whether a missing program, library or module could have come with a volume. */
  private behindCode(name: string): string | undefined {
    const { setting, variables, command } = this.container;
    const { providedLibraries, workingDir, env, isInPod, hasUnknownMounts } = setting;
    if (providedLibraries.some((glob) => globMatcher(glob)(posix.basename(name)))) return `the provided ${name}`;
    if (name.startsWith("/")) {
      const isInImage =
        this.image.lookup(`/${name.split("/")[1]}`).status === "found" && !/conf|settings|^\/(mnt|run)\//.test(name);
      return isInPod || isInImage ? this.behindPath(name) : "the files that its users mount";
    }
    const search = [...variables].find(([variable, value]) => SEARCH_VARIABLE.test(variable) && isMadeUp(value));
    if (search) return `the real value of ${search[0]}`;
    const searched = [
      env.get("PATH") ?? DEFAULT_PATH,
      ...[...env].flatMap(([key, value]) => (SEARCH_VARIABLE.test(key) ? value : [])),
    ].join(":");
    const mayHoldCode = ({ path, isReadOnly, label }: Mount): boolean =>
      beneath(path, workingDir) !== undefined ||
      (workingDir !== "/" && beneath(workingDir, path) !== undefined) ||
      searched
        .split(/[: =]/)
        .some(
          (folder) =>
            folder.startsWith("/") && (beneath(path, folder) !== undefined || posix.join(folder, name) === path),
        ) ||
      // The value of a long option is usually data.
      argvOf(command).some(
        (word, index, all) =>
          word.includes(path) && !/^--/.test(word) && !/^--[^=]+$/.test(all[index - 1] ?? "") && !isReadOnly,
      ) ||
      /plugin|module|extension|driver|agent|packages|\.(py|[cm]?js|rb|jar|so)\b|\b(s?bin|lib\w*|src|code|scripts?)\b/.test(
        `${path.replace(/^\/var\/lib\//, "/")} ${label}`,
      );
    const mount = this.mounts.find(mayHoldCode);
    return mount ? contentOf(mount) : hasUnknownMounts ? "the volumes that its template adds" : undefined;
  }
}

const contentOf = ({ label, path }: Mount): string => `the real content of ${label === "provided" ? path : label}`;

/** A fake name or amount from the downward API works like a real one. */
function isMadeUp({ origins }: Value): boolean {
  return origins.some(({ from }) => from !== "field" && from !== "resource");
}

export function variablesIn(text: string): string[] {
  return text
    .split("\n")
    .flatMap((line) => line.match(VARIABLE) ?? [])
    .filter((name) => !/^(ERR_|SIG[A-Z]+$|E[A-Z]+$|WARN|PANIC$|CRIT)/.test(name));
}

/** The position of an option or subcommand among the arguments, or -1. Parsers differ in the dashes that they repeat. */
export function positionOf(culprit: string, argv: string[]): number {
  const bare = (word: string): string => word.replace(/^-+(XX:[+-]?)?/, "");
  return argv.findIndex(
    (argument, index) => index > 0 && argument.split(/[\s="']+/).some((word) => word && bare(word) === bare(culprit)),
  );
}
