import { type DirectoryNode, descendants, type FileNode, type Node } from "../../filesystem/nodes.ts";
import { argvOf } from "../../requirements/image-config.ts";
import type { Subject } from "../../startup/process/subject.ts";
import {
  countBaseLayers,
  countOldLayers,
  historyOf,
  isCopy,
  type Landmarks,
  type LayerSteps,
  type Step,
  stepsIn,
} from "./history.ts";
import {
  bringsDistribution,
  dependencyFolderOf,
  installedPrograms,
  installsPackages,
  isInDistributionFolder,
  makesFiles,
  writesDatabase,
} from "./packages.ts";
import { programAt } from "./programs.ts";
import { withoutVersions } from "./versions.ts";

export type Owner = "own" | "base" | "package";

/** What a layer holds. `made` is by commands that install no package. In a `mixed` layer, a file's folder decides. */
type Content = "base" | "copied" | "made" | "installed" | "mixed";

/** The owner of each file of an image. */
export interface Inventory {
  /** Every path that leads to a program, links included. */
  programs: Map<string, { file: FileNode; owner: Owner }>;
  /** The build's other files and empty folders. A folder of dependencies that it copied counts as one. */
  data: Map<string, Node>;
  /** The history of the base image, and of the build on top of it. Both are empty if there is none. */
  steps: { base: Step[]; own: Step[] };
  /** The commands that made each layer, without versions. */
  commands: Set<string>;
  /** Those of the layer that brought a path. */
  commandOf(path: string): string | undefined;
}

/** Never needed at run time, wherever they come from. */
const LITTER = /\/(\.git|\.cache|__pycache__|\.DS_Store)(\/|$)|^\/(root|usr\/share)\/buildinfo\//;
/** What commands leave behind, in addition to their result. */
const BY_PRODUCTS = /^\/(tmp|run|dev|go|usr\/local\/(include|share\/(man|doc)))\/|\/\.|\.(log|pyc|o|a)$/;

/** Decides which files are the image's own. That depends on the layer that added each file. */
export function inventoryOf(subject: Subject): Inventory {
  const { bare, tree } = subject;
  const { contents, layers, steps } = readLayers(subject);
  const isInstalled = installedPrograms(bare);

  // A later chmod or chown writes a file again, and does not change its owner here.
  const layersOf = (path: string, node: Node): number[] => {
    const changes = tree.changesAt(path);
    const replaced = changes.slice(changes.findLastIndex(({ how }) => how !== "replaced") + 1);
    return [...replaced.map(({ before, layer }) => tree.layerOf(before, layer - 1)), tree.layerOf(node)];
  };
  const contentOf = (path: string, node: Node): Content => {
    if (contents[tree.layerOf(node)] === "base") return "base";
    const all = layersOf(path, node).map((layer) => contents[layer] ?? "mixed");
    return all[0] !== "base" && all.includes("copied") ? "copied" : (all[0] ?? "mixed");
  };
  const ownerOfProgram = (path: string, node: Node): Owner => {
    const content = contentOf(path, node);
    if (content === "base") return "base";
    if (content === "installed" || dependencyFolderOf(path) || isInstalled(path)) return "package";
    if (content === "mixed" && isInDistributionFolder(path)) return "package";
    const target = node.type === "symlink" ? bare.lookup(path) : undefined;
    if (target?.status !== "found") return "own";
    // A link that a command made to a program of another owner, such as python to python3, has that program's owner.
    const isOwnLink = (content === "copied" || layers.length === 0) && !dependencyFolderOf(target.path);
    return isOwnLink ? "own" : ownerOfProgram(target.path, target.node);
  };

  const { workingDir } = subject.image.config;
  const ownFolder = /^\/.+\/./.test(workingDir) ? workingDir.replace(/\/?$/, "/") : undefined;
  const isInWorkingDir = (path: string): boolean => ownFolder !== undefined && path.startsWith(ownFolder);
  const isProduct = (path: string, { type }: Node): boolean =>
    type !== "directory" && (!isInDistributionFolder(path) || isInWorkingDir(path)) && !BY_PRODUCTS.test(path);

  const programs: Inventory["programs"] = new Map();
  const data: Inventory["data"] = new Map();
  for (const [path, node] of descendants(tree.root)) {
    if (node.type === "special" || (node.type === "directory" && node.children.size > 0)) continue;
    const file = programAt(bare, path, node);
    if (file) programs.set(path, { file, owner: ownerOfProgram(path, node) });
    if (file) continue;
    const content = contentOf(path, node);
    const isOwn = content === "copied" || (content !== "base" && content !== "installed" && isProduct(path, node));
    if (!isOwn || LITTER.test(path)) continue;
    const dependencies = dependencyFolderOf(path);
    if (!dependencies) data.set(path, node);
    else if (content === "copied" && !data.has(dependencies)) {
      const folder = bare.lookup(dependencies);
      if (folder.status === "found") data.set(dependencies, folder.node);
    }
  }

  const commandOf = (path: string): string | undefined => {
    const found = bare.lookup(path, { follow: false });
    const layer = found.status === "found" ? layers[layersOf(path, found.node)[0] ?? -1] : undefined;
    return layer && summaryOf(layer);
  };
  return { programs, data, steps, commands: new Set(layers.map(summaryOf)), commandOf };
}

/** How many layers are the base image's. With no history, they end with the one that brought the distribution. */
export function baseLayersOf(subject: Subject): number {
  const [history, landmarks] = [historyOf(subject.image), landmarksOf(subject)];
  return history ? countBaseLayers(history, subject.image, landmarks) : landmarks.distribution + 1;
}

function landmarksOf({ image, tree, bare }: Subject): Landmarks {
  const program = bare.file(argvOf(image.config)[0] ?? "/");
  const distribution = tree.layers.findIndex(({ root }) => bringsDistribution(root));
  return { distribution, main: program ? tree.layerOf(program) : -1 };
}

function readLayers(subject: Subject): {
  contents: Content[];
  layers: LayerSteps[];
  steps: Inventory["steps"];
} {
  const { image, tree } = subject;
  const history = historyOf(image);
  const landmarks = landmarksOf(subject);
  if (!history) {
    const contents = tree.layers.map((): Content => (landmarks.distribution < 0 ? "copied" : "mixed"));
    return { contents, layers: [], steps: { base: [], own: [] } };
  }
  const { layers } = history;
  const base = countBaseLayers(history, image, landmarks);
  const old = countOldLayers(history, base);
  const contents = tree.layers.map(({ root }, index): Content => {
    if (index < base) return "base";
    if (base === 0 && landmarks.distribution < 0) return "copied";
    return index < old ? "installed" : contentOfLayer(layers[index] as LayerSteps, root);
  });
  const baseSteps = layers.slice(0, base).flatMap(({ earlier, step }) => [...earlier, step]);
  return { contents, layers, steps: { base: baseSteps, own: history.steps.slice(baseSteps.length) } };
}

function contentOfLayer(layer: LayerSteps, root: DirectoryNode): Content {
  const commands = commandsIn(layer);
  const copies = stepsIn(layer).some(isCopy);
  const isInstall = commands.some(installsPackages);
  if (isInstall) return copies || commands.some(makesFiles) ? "mixed" : "installed";
  // Bazel and apko add each package as a layer of its own.
  if (writesDatabase(root))
    return layer.step.text.startsWith("bazel") || layer.step.text === "apko" ? "installed" : "mixed";
  if (copies) return "copied";
  return layer.step.text ? "made" : "mixed";
}

/** Without the build arguments at the start of each, which differ from build to build. */
function commandsIn(layer: LayerSteps): string[] {
  const runs = stepsIn(layer).filter(({ verb }) => verb === "RUN");
  return runs.map(({ text }) => text.replace(/^(RUN )?\|\d+ .*? (?=\/\S*sh -)/s, "RUN "));
}

function summaryOf(layer: LayerSteps): string {
  return withoutVersions(commandsIn(layer).join("\n"));
}
