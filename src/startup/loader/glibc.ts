import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { readData } from "../../filesystem/elf-parts.ts";
import { expandGlob } from "../../filesystem/expand-glob.ts";
import { readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { readableFile } from "../access/permissions.ts";
import { bigEndianCache, littleEndianCache } from "./glibc-cache.ts";
import { type Linking, type Loaded, type LoaderRules, lineage } from "./model.ts";

interface Build {
  defaultDirectories: string[];
  cachePath: string;
  /** The 36 of 2.36. Loaders before 2.33 do not say, and count as 0. */
  minorVersion: number;
}

/** Distributions compile different paths into their loaders, so they are read from this image's own. */
const buildOf = oncePerFile((file): Build | undefined => {
  const text = readData(file, 8 * 2 ** 20).toString("latin1");
  if (!text.includes("GLIBC_PRIVATE")) return undefined;
  const lists = (text.match(/(?:\/[\w.+-][\w./+-]{0,200}\/\0){1,16}/g) ?? []).filter((list) => list.includes("lib"));
  const longest = lists.sort((a, b) => b.length - a.length)[0];
  if (!longest) return undefined;
  return {
    defaultDirectories: longest.split("/\0").filter(Boolean),
    cachePath: /\0(\/[\w./+-]{0,200}ld\.so\.cache)\0/.exec(text)?.[1] ?? "/etc/ld.so.cache",
    minorVersion: Number(/release version 2\.(\d+)/.exec(text)?.[1] ?? 0),
  };
});

/** ld.so(8). Undefined if this loader is not glibc's. */
export function glibcRules(linking: Linking): LoaderRules | undefined {
  const build = buildOf(linking.loader.file);
  return build && new GlibcRules(linking, build);
}

class GlibcRules implements LoaderRules {
  readonly name = "glibc";
  readonly skipsOtherArchitectures = true;
  readonly checksVersions = true;

  constructor(
    private readonly linking: Linking,
    private readonly build: Build,
  ) {}

  /** Observed on 2.36. Later versions were not tested, so they get no finding. */
  get needsVersionTable(): boolean {
    return this.build.minorVersion <= 36;
  }

  get preloads(): string[] {
    const { process, isSecure } = this.linking;
    const file = readableFile(process, "/etc/ld.so.preload");
    const listed = file ? readFile(file, 0, 65_536).toString().replace(/#.*/g, "") : "";
    return `${isSecure ? "" : (process.env.get("LD_PRELOAD") ?? "")} ${listed}`.split(/[\s:]+/).filter(Boolean);
  }

  provides(): boolean {
    return false;
  }

  *candidates(name: string, requester: Loaded): Iterable<string> {
    if (name.includes("/")) {
      yield* this.expand([name], requester);
      return;
    }
    const own = this.ownDirectories(requester);
    const defaults = requester.dynamic.skipsDefaultDirectories ? [] : this.build.defaultDirectories;
    for (const directory of own) yield `${directory}/${name}`;
    yield* this.cached(name, requester);
    for (const directory of defaults) yield `${directory}/${name}`;

    // The loader prefers these where the CPU allows, so they matter only to a library that is nowhere else.
    const legacy = this.build.minorVersion < 37 ? ["tls", "x86_64", "tls/x86_64", "aarch64"] : [];
    for (const directory of [...own, ...defaults].filter((each) => isKnown(each) && each.startsWith("/"))) {
      yield* expandGlob(this.linking.process.view, `${directory}/glibc-hwcaps/*`).paths.map(
        (each) => `${each}/${name}`,
      );
      yield* legacy.map((each) => `${directory}/${each}/${name}`);
    }
  }

  bindsAtLoad({ dynamic }: Loaded): boolean {
    const forced = this.linking.process.env.get("LD_BIND_NOW") ?? "";
    return dynamic.bindsNow || (forced !== "" && isKnown(forced));
  }

  readonly satisfies: LoaderRules["satisfies"] = ({ version, isHidden }, reference) =>
    !reference.version || version === reference.version.version || (version === undefined && !isHidden);

  adviceFor(directory: string, requester: Loaded): string {
    const { process, isSecure, program } = this.linking;
    const lists = (paths: string | undefined, holder: Loaded): boolean =>
      (paths ?? "")
        .split(":")
        .some((each) => process.view.lookup(each.replace(/\$\{?ORIGIN\}?/, holder.origin)).path === directory);
    if (isSecure && lists(process.env.get("LD_LIBRARY_PATH"), program)) {
      return `LD_LIBRARY_PATH is ignored for a program that is set-id or has file capabilities: list ${directory} in /etc/ld.so.conf.d and run ldconfig`;
    }
    const above = [...lineage(requester)].slice(1).find((each) => lists(each.dynamic.runpath, each));
    if (above)
      return `the library is in ${directory}, but the RUNPATH of ${above.path} is not inherited: give ${requester.path} its own`;

    const configuration = expandGlob(process.view, "/etc/{ld.so.conf,ld.so.conf.d/*}").paths.flatMap(
      (path) => process.view.file(path) ?? [],
    );
    const isListed = configuration.some((file) =>
      lists(readFile(file, 0, 65_536).toString().replace(/\s+/g, ":"), program),
    );
    return isListed
      ? `run ldconfig: the library is in ${directory}`
      : `the library is in ${directory}: list that in /etc/ld.so.conf.d and run ldconfig, or add it to LD_LIBRARY_PATH`;
  }

  /** RPATH is inherited from the objects that loaded the requester; RUNPATH is not, and it switches RPATH off. */
  private ownDirectories(requester: Loaded): string[] {
    const { process, program, isSecure } = this.linking;
    const split = (list: string | undefined, holder: Loaded, separator = /:/): string[] =>
      list
        ? this.expand(
            list.split(separator).map((each) => each || "."),
            holder,
          )
        : [];
    const { runpath } = requester.dynamic;
    return [
      ...(runpath === undefined ? [...lineage(requester)].flatMap((each) => split(each.dynamic.rpath, each)) : []),
      ...(isSecure ? [] : split(process.env.get("LD_LIBRARY_PATH"), program, /[:;]/)),
      ...split(runpath, requester),
    ];
  }

  private expand(paths: string[], holder: Loaded): string[] {
    const { isSecure, program } = this.linking;
    const { defaultDirectories } = this.build;
    const lib = (defaultDirectories[0] ?? "").replace(/^\/(usr\/)?/, "");
    const values: Record<string, string> = { ORIGIN: holder.origin, LIB: lib, PLATFORM: UNKNOWN };
    return paths.flatMap((path) => {
      const expanded = path.replace(
        /\$(?:(ORIGIN|LIB|PLATFORM)\b|\{(ORIGIN|LIB|PLATFORM)\})/g,
        (_, bare, braced) => values[bare ?? braced] ?? "",
      );
      const isTrusted = defaultDirectories.some((each) => `${posix.normalize(expanded)}/`.startsWith(`${each}/`));
      return isSecure && holder === program && path.includes("ORIGIN") && !isTrusted ? [] : [expanded];
    });
  }

  /** Only the cache counts: ld.so.conf does nothing until ldconfig has run. */
  private cached(name: string, requester: Loaded): string[] {
    const { process, loader } = this.linking;
    if (process.view.lookup(this.build.cachePath).status === "unknown") return [UNKNOWN];
    const file = readableFile(process, this.build.cachePath);
    const { isLittle, cacheFlags } = loader.dynamic.elf.architecture;
    const entries = (file && (isLittle ? littleEndianCache : bigEndianCache)(file).get(name)) ?? [];
    const fitting = entries.filter(({ flags }) => cacheFlags?.includes(flags) ?? true);
    const path = (fitting.find((entry) => !entry.needsFeatures) ?? fitting[0])?.path;
    const isExcluded =
      requester.dynamic.skipsDefaultDirectories &&
      this.build.defaultDirectories.some((each) => path?.startsWith(`${each}/`));
    return path && !isExcluded ? [path] : [];
  }
}
