import { isPackaged, programsOf } from "./checks/baseline/programs.ts";
import { check } from "./checks/check.ts";
import { Unpacker } from "./filesystem/unpacker.ts";
import type { RunContext } from "./foundation/context.ts";
import { openImage } from "./image/open.ts";
import { platformName } from "./oci/platform.ts";
import type { Options } from "./options/options.ts";
import { renderStarter, type StarterProgram } from "./report/starter.ts";
import { defaultContainer } from "./requirements/container.ts";
import { Subject } from "./startup/process/subject.ts";

/** `imagegate init`: a rules file that the given image passes, and that a later one fails if it loses a program. */
export async function starterRules({ image: name, insecureRegistries }: Options, context: RunContext): Promise<string> {
  const unpacker = new Unpacker(context);
  const image = await openImage(context, name, { insecureRegistries, sink: unpacker.sink });
  const programs = new Map<string, StarterProgram>();

  for (const [each, tree] of await unpacker.unpack(image)) {
    const subject = new Subject(each, tree);
    const container = defaultContainer(each.config, { runAs: undefined, provided: [], grantedCapabilities: [] });
    for (const path of ownPrograms(subject)) {
      const { faults } = check(subject, {
        kind: "executable",
        name: path,
        need: { by: "init" },
        pattern: path,
        container,
      });
      const program = programs.get(path) ?? { path, platforms: [], problem: undefined };
      program.platforms.push(platformName(each.platform));
      program.problem ??= faults.find(({ severity }) => severity === "error")?.message;
      programs.set(path, program);
    }
  }
  const platforms = [...new Set(image.platforms.map(({ platform }) => platformName(platform)))];
  const sorted = [...programs.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  return renderStarter(name.text, platforms, sorted, image.platforms[0]?.config);
}

/** What the layers above the base image brought, leaving out what a package manager installed. */
function ownPrograms({ bare, tree, image }: Subject): string[] {
  const all = [...programsOf(bare).keys()];
  const own = all.filter((path) => {
    const found = bare.lookup(path, { follow: false });
    const layer = found.status === "found" ? tree.layerOf(found.node) : -1;
    const wasCopied = layer > 0 && /^(COPY|ADD) /.test(tree.layers[layer]?.step ?? "") && /\/s?bin\/[^/]+$/.test(path);
    return layer >= image.config.baseLayers && (!isPackaged(path) || (wasCopied && !path.includes("node_modules")));
  });
  return own.length > 0 ? own : all.filter((path) => !isPackaged(path));
}
