import { UNKNOWN } from "../../domain/unknown.ts";
import { readData } from "../../filesystem/elf-parts.ts";
import { readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { readableFile } from "../access/permissions.ts";
import { type Linking, type Loaded, type LoaderRules, lineage } from "./model.ts";

const DEFAULT_DIRECTORIES = "/lib:/usr/local/lib:/usr/lib";

/** The loader's own text names its path file, whatever the loader's file is called. */
const pathFileOf = oncePerFile(
  (file) => /\/etc\/ld-musl-[\w-]{1,30}\.path/.exec(readData(file, 8 * 2 ** 20).toString("latin1"))?.[0],
);

const split = (list = ""): string[] => list.split(/[:\n]/).filter(Boolean);

/** Undefined if this loader is not musl's. */
export function muslRules({ process, program, loader, isSecure }: Linking): LoaderRules | undefined {
  const name = pathFileOf(loader.file);
  if (!name) return undefined;
  // It is beside the loader's folder: /opt/lib/ld-musl… reads /opt/etc/ld-musl….path.
  const pathFile = (/^(\/.*)\/[^/]*\/[^/]*$/s.exec(loader.path)?.[1] ?? "") + name;
  const fromEnvironment = (variable: string): string => (isSecure ? "" : (process.env.get(variable) ?? ""));

  const systemDirectories = (): string[] => {
    const { status } = process.view.lookup(pathFile);
    if (status !== "found") return status === "unknown" ? [UNKNOWN] : split(DEFAULT_DIRECTORIES);
    const file = readableFile(process, pathFile);
    return file ? split(readFile(file, 0, 65_536).toString()) : [];
  };

  // RUNPATH and RPATH are alike here, and both are inherited. A list with any variable but $ORIGIN is ignored.
  const ownDirectories = (object: Loaded): string[] => {
    const list = object.dynamic.runpath ?? object.dynamic.rpath ?? "";
    const isIgnored = /\$(?!ORIGIN|\{ORIGIN\})/.test(list) || (isSecure && object === program && list.includes("$"));
    return isIgnored ? [] : split(list.replace(/\$ORIGIN|\$\{ORIGIN\}/g, () => object.origin));
  };

  return {
    name: "musl",
    preloads: fromEnvironment("LD_PRELOAD")
      .split(/[\s:]+/)
      .filter(Boolean),
    provides: (library) => /^lib(c|pthread|rt|m|dl|util|xnet)\./.test(library) || library === loader.path,
    candidates(library, requester) {
      if (library.includes("/")) return [library];
      const own = [...lineage(requester)].flatMap(ownDirectories);
      return [...split(fromEnvironment("LD_LIBRARY_PATH")), ...own, ...systemDirectories()].map(
        (each) => `${each}/${library}`,
      );
    },
    skipsOtherArchitectures: false,
    checksVersions: false,
    needsVersionTable: false,
    bindsAtLoad: () => true,
    satisfies: ({ isHidden }) => !isHidden,
    adviceFor: (directory) =>
      `the library is in ${directory}: add that to LD_LIBRARY_PATH, or to the list in ${pathFile}`,
  };
}
