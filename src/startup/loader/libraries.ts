import { posix } from "node:path";
import type { Fault } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import type { Found } from "../../filesystem/view.ts";
import { globMatcher } from "../../foundation/glob.ts";
import { rooted } from "../../foundation/names.ts";
import { describeMode, obstacle } from "../access/permissions.ts";
import { Dynamic } from "../elf/dynamic.ts";
import { ET, elfOf, guarded, OversizedElf } from "../elf/elf.ts";
import { missingLibrary, type Search } from "./missing-library.ts";
import type { Linking, Loaded, LoaderRules } from "./model.ts";

export const dynamicOf = oncePerFile((file) => {
  const elf = elfOf(file);
  return elf instanceof Error ? elf : guarded(() => new Dynamic(elf));
});

const MOST_TRIES = 200_000;

/** Loads a program's libraries breadth first, as both loaders do. */
export class Libraries {
  /** In the order in which symbols are looked up. */
  readonly scope: Loaded[];
  readonly faults: Fault[] = [];
  /** Some library arrives at run time, or was not read, and may define any symbol. */
  isOpen = false;
  private readonly byName = new Map<string, Loaded | undefined>();
  private readonly byFile = new Map<FileNode, Loaded>();
  private readonly provided: ((name: string) => boolean)[];
  private tries = 0;

  constructor(
    private readonly linking: Linking,
    private readonly rules: LoaderRules,
  ) {
    const { program, loader, process } = linking;
    this.provided = process.container.providedLibraries.map(globMatcher);
    this.scope = [];
    this.add(program);
    this.add(loader);
    for (const name of rules.preloads) {
      const fault = this.need(name, program);
      const message = `${name} is listed for preloading, but cannot be loaded; programs start without it`;
      if (fault) this.faults.push({ ...fault, severity: "warning", path: name, message });
    }
    for (const object of this.scope) {
      for (const name of object.dynamic.needed) {
        const fault = this.need(name, object);
        if (fault) this.faults.push(fault);
      }
    }
  }

  named(name: string): Loaded | undefined {
    return this.byName.get(name);
  }

  private add(object: Loaded): Loaded {
    this.scope.push(object);
    this.byFile.set(object.file, object);
    const { soname } = object.dynamic;
    if (soname && this.rules.name === "glibc" && !this.byName.has(soname)) this.byName.set(soname, object);
    return object;
  }

  private need(name: string, requester: Loaded): Fault | undefined {
    if (this.byName.has(name) || this.rules.provides(name)) return undefined;
    const search: Search = {
      tried: [],
      rejected: [],
      mayArrive: this.provided.some((matches) => matches(posix.basename(name))),
    };
    const library = search.mayArrive ? undefined : this.find(name, requester, search);
    this.byName.set(name, library);
    if (library) return undefined;
    this.isOpen ||= search.mayArrive;
    return search.mayArrive ? undefined : missingLibrary(this.linking, this.rules, name, requester, search);
  }

  private find(name: string, requester: Loaded, search: Search): Loaded | undefined {
    const { view, cwd } = this.linking.process;
    for (const path of this.rules.candidates(name, requester)) {
      const lookup = view.lookup(path, { cwd });
      search.tried.push(path);
      search.mayArrive ||=
        (lookup.status === "unknown" && this.mayBeAt(lookup.path, name)) || ++this.tries > MOST_TRIES;
      if (this.tries > MOST_TRIES) break;
      if (lookup.status !== "found") continue;

      const outcome = this.inspect(lookup);
      if (outcome instanceof Dynamic) {
        const { file } = outcome.elf;
        const origin = posix.dirname(rooted(path, cwd));
        return this.byFile.get(file) ?? this.add({ path, origin, file, dynamic: outcome, parent: requester });
      }
      search.mayArrive ||= outcome.next === "unread";
      search.rejected.push(`${path} ${outcome.problem}`);
      if (outcome.next !== "skip") break;
    }
    return undefined;
  }

  /** A search path that is not known may lead anywhere, but it cannot find a library that is nowhere in the image. */
  private mayBeAt(path: string, name: string): boolean {
    const { process } = this.linking;
    if (isKnown(path) || !isKnown(name) || process.mayFindMore || !process.world.premises.isExact) return true;
    // A script that runs ldconfig may make the link with this name.
    if (process.view.lookup("/etc/ld.so.cache").status === "unknown") return true;
    return process.view.tree.pathsNamed(posix.basename(name)).some((each) => process.view.file(each));
  }

  /** A file that cannot be opened is skipped. One that opens and is not a library stops the loader. */
  private inspect(lookup: Found): Dynamic | { problem: string; next: "skip" | "stop" | "unread" } {
    const { process, program } = this.linking;
    const blocker = obstacle(process, "read", lookup);
    if (blocker) {
      return {
        problem: `is not accessible to ${process.user.label} (${blocker.path}: ${describeMode(blocker.node)})`,
        next: "skip",
      };
    }
    if (lookup.node.type !== "file") return { problem: "is not a regular file", next: "stop" };
    const elf = elfOf(lookup.node);
    if (elf instanceof Error) return { problem: elf.message, next: "stop" };
    if (elf.architecture.name !== program.dynamic.elf.architecture.name) {
      return {
        problem: `is built for ${elf.architecture.name}`,
        next: this.rules.skipsOtherArchitectures ? "skip" : "stop",
      };
    }
    const dynamic = dynamicOf(lookup.node);
    if (dynamic instanceof Error)
      return { problem: dynamic.message, next: dynamic instanceof OversizedElf ? "unread" : "stop" };
    const isProgram = elf.type !== ET.DYN || (dynamic.isExecutable && this.rules.name === "glibc");
    return isProgram ? { problem: "is not a shared library", next: "stop" } : dynamic;
  }
}
