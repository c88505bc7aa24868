import { posix } from "node:path";
import { type Fault, hasError, undecided } from "../../domain/findings.ts";
import type { Named } from "../../filesystem/named.ts";
import { guarded } from "../elf/elf.ts";
import type { Process } from "../process/process.ts";
import { checkSymbols, checkVersions, unreadable } from "./binding.ts";
import { glibcRules } from "./glibc.ts";
import { dynamicOf, Libraries } from "./libraries.ts";
import type { Linking, Loaded, LoaderRules } from "./model.ts";
import { muslRules } from "./musl.ts";

/** Does what the dynamic loader does before `main`: finds every library, and binds versions and symbols. */
export function link(
  process: Process,
  programFile: Named,
  loaderFile: Named,
  isSecure: boolean,
): { faults: Fault[]; libraries: Loaded[] } {
  const found = findLibraries(process, programFile, loaderFile, isSecure);
  if ("rule" in found) return { faults: [found], libraries: [] };
  const { linking, rules, libraries } = found;
  const faults = [...libraries.faults, ...(rules.checksVersions ? checkVersions(rules, libraries) : [])];
  // The symbols of a missing library or version would only repeat that fault.
  const canBind =
    !hasError(faults) && !libraries.isOpen && linking.program.dynamic.elf.architecture.copyRelocation !== undefined;
  if (canBind) faults.push(...checkSymbols(linking, rules, libraries));
  return { faults, libraries: libraries.scope.slice(1) };
}

/** Only the first of those steps. */
export function missingLibraries(process: Process, programFile: Named, loaderFile: Named): Fault[] {
  const found = guarded(() => findLibraries(process, programFile, loaderFile, false));
  return "libraries" in found ? found.libraries.faults : [];
}

function findLibraries(
  process: Process,
  programFile: Named,
  loaderFile: Named,
  isSecure: boolean,
): { linking: Linking; rules: LoaderRules; libraries: Libraries } | Fault {
  const objects: Loaded[] = [];
  for (const { asked, path, node } of [programFile, loaderFile]) {
    const dynamic = dynamicOf(node);
    if (dynamic instanceof Error) return unreadable(asked, dynamic);
    objects.push({ path: asked, origin: posix.dirname(path), file: node, dynamic, parent: undefined });
  }
  const [program, loader] = objects as [Loaded, Loaded];
  const linking: Linking = { process, program, loader, isSecure };
  const rules = glibcRules(linking) ?? muslRules(linking);
  if (!rules) {
    const message = `${loader.path} is neither glibc's loader nor musl's, so the libraries of its programs were not checked`;
    return undecided(loader.path, message, "add a smoke test");
  }
  return { linking, rules, libraries: new Libraries(linking, rules) };
}
