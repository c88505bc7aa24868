import { posix } from "node:path";
import { dataPatterns, general } from "../checks/baseline/data-patterns.ts";
import { inventoryOf } from "../checks/baseline/ownership.ts";
import { check } from "../checks/check.ts";
import { checkStructure } from "../checks/image-structure.ts";
import type { Fault } from "../domain/findings.ts";
import { showUnknown } from "../domain/unknown.ts";
import { withContents } from "../filesystem/kept-contents.ts";
import { Unpacker } from "../filesystem/unpacker.ts";
import type { RunContext } from "../foundation/context.ts";
import { openImage } from "../image/open.ts";
import { bundleLabels } from "../kubernetes/sources/bundle-labels.ts";
import { platformName } from "../oci/platform.ts";
import type { Options } from "../options/options.ts";
import { bundleRequirements } from "../requirements/bundle.ts";
import { defaultContainer } from "../requirements/container.ts";
import { imageRequirements } from "../requirements/image-config.ts";
import { listRequirements } from "../requirements/lists.ts";
import type { RequirementSource } from "../requirements/model.ts";
import { Subject } from "../startup/process/subject.ts";
import { renderStarter, type Starter, type StarterEntry } from "./render.ts";
import { findOwnWorkloads } from "./workloads.ts";

type List = "executables" | "files";
type Candidate = Pick<StarterEntry, "path" | "problem">;

/** `imagegate init`: a rules file that the given image passes, and that a later one fails if it loses its own files. */
export async function starterRules(options: Options, context: RunContext): Promise<string> {
  const { image: name, insecureRegistries } = options;
  const unpacker = new Unpacker(context);
  const image = await openImage(context, name, { insecureRegistries, sink: unpacker.sink });
  const entries = { executables: new Map<string, StarterEntry>(), files: new Map<string, StarterEntry>() };
  const known = new Map<string, Starter["known"][number]>();

  const note = (errors: Fault[]): void => {
    for (const { rule, path, message } of errors)
      known.set(`${rule} ${path}`, { rule, glob: showUnknown(path), message: showUnknown(message) });
  };
  const subjects = Array.from(await unpacker.unpack(image), ([each, tree]) => new Subject(each, tree));

  for (const subject of subjects) {
    const candidates = await withContents(() => candidatesOf(context, subject));
    for (const list of ["executables", "files"] as const) {
      for (const { path, problem } of candidates[list]) {
        const key = `${path}\0${problem === undefined}`;
        const entry = entries[list].get(key) ?? { path, problem, platforms: [] };
        entry.platforms = [...new Set([...entry.platforms, platformName(subject.image.platform)])];
        entries[list].set(key, entry);
      }
    }
    note([...checkStructure(subject).filter(isError), ...(await withContents(() => errorsOf(subject, alwaysChecked)))]);
  }
  const workloads = await findOwnWorkloads(context, options, subjects);
  note(workloads?.errors ?? []);
  const sorted = (list: List): StarterEntry[] => [...entries[list].values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  return renderStarter({
    image: name.text,
    platforms: [...new Set(image.platforms.map(({ platform }) => platformName(platform)))],
    executables: sorted("executables"),
    files: sorted("files"),
    workloads,
    known: [...known.values()],
    config: image.platforms[0]?.config,
  });
}

const alwaysChecked: RequirementSource = (image, container, tree) => {
  const labels = bundleLabels(image.config);
  return [...imageRequirements(image, container, tree), ...(labels ? bundleRequirements(labels, container, tree) : [])];
};

async function candidatesOf(context: RunContext, subject: Subject): Promise<Record<List, Candidate[]>> {
  // Many paths may share one glob.
  const tried = new Map<string, Candidate>();
  const attempt = (list: List, path: string): Candidate => {
    const known = tried.get(`${list} ${path}`);
    if (known) return known;
    const [error] = errorsOf(subject, listRequirements([{ list, pattern: path, need: { by: "init" } }]));
    const candidate = { path, problem: error && showUnknown(error.message) };
    tried.set(`${list} ${path}`, candidate);
    return candidate;
  };
  /** The first that passes, or else the first with its problem. */
  const best = async (list: List, first: string, second: string | undefined): Promise<Candidate> => {
    await context.checkpoint();
    const wanted = attempt(list, first);
    const other = wanted.problem && second ? attempt(list, second) : wanted;
    return other.problem ? wanted : other;
  };

  const inventory = inventoryOf(subject);
  const executables: Candidate[] = [];
  const files: Candidate[] = [];
  for (const [path, { owner }] of inventory.programs)
    if (owner === "own") executables.push(await best("executables", general(path), path));
  for (const pattern of dataPatterns(subject.tree, inventory))
    files.push(await best("files", pattern, pattern.endsWith("/*") ? posix.dirname(pattern) : undefined));
  // A platform with no requirement cannot pass.
  const { entrypoint, cmd } = subject.image.config;
  const isChecked = [...entrypoint, ...cmd].some(Boolean) || [...executables, ...files].some(({ problem }) => !problem);
  return { executables, files: isChecked ? files : [...files, await best("files", "/etc/os-release", "/")] };
}

function errorsOf(subject: Subject, source: RequirementSource): Fault[] {
  const container = defaultContainer(subject.image.config, { runAs: undefined, provided: [], grantedCapabilities: [] });
  return source(subject.image, container, subject.tree)
    .flatMap((requirement) => (requirement.kind === "smoke" ? [] : check(subject, requirement).faults))
    .filter(isError);
}

function isError({ severity }: Fault): boolean {
  return severity === "error";
}
