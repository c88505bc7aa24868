import type { Item } from "../../documents/item.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError, reasonOf } from "../../foundation/errors.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Bundle } from "./bundle.ts";
import { readBundleImage } from "./bundle-image.ts";
import type { WorkloadSource } from "./find-files.ts";
import { templateLocator } from "./helm-lines.ts";
import { JINJA_NAME, RENDER_JINJA, refuseJinja } from "./jinja.ts";
import { withOriginalLines } from "./kustomize-lines.ts";
import type { Omission } from "./omissions.ts";
import { render } from "./render.ts";
import { readTemplate } from "./template.ts";

/** The documents of one source. */
export interface Manifests extends Documents {
  source: WorkloadSource;
}

interface Documents {
  /** One list of documents, or several for a template with branches. */
  readings: Item[][];
  /** Puts the original template actions back into a text. */
  restore(text: string): string;
  /** What could not be read. */
  omissions: Omission[];
  /** Set for a bundle image. */
  bundle?: Bundle;
}

const plain = (documents: Item[]): Documents => ({ readings: [documents], restore: String, omissions: [] });

export async function readManifests(
  context: RunContext,
  source: WorkloadSource,
  insecureRegistries: string[],
): Promise<Manifests> {
  return { source, ...(await readDocuments(context, source, insecureRegistries)) };
}

export function manifestsOfBundle(path: string, bundle: Bundle): Manifests {
  return { source: { kind: "bundle", path }, ...plain(bundle.documents), bundle };
}

async function readDocuments(
  context: RunContext,
  source: WorkloadSource,
  insecureRegistries: string[],
): Promise<Documents> {
  const { path } = source;
  switch (source.kind) {
    case "file":
      return readFile(source);
    case "bundle":
      return manifestsOfBundle(path, await readBundleImage(context, path, insecureRegistries));
    case "chart": {
      const text = await render(context, "chart", path, source);
      return plain(parseYaml(text, { locate: await templateLocator(context, path, text) }));
    }
    case "kustomization": {
      const { parts } = source;
      if (parts.remotes.length > 0) context.log.info(`Rendering ${path} downloads ${someOf(parts.remotes)}`);
      const text = await render(context, "kustomization", path);
      return plain(withOriginalLines(parseYaml(text, { locate: () => ({ file: parts.file, line: 1 }) }), parts));
    }
  }
}

function readFile({ path, text, isNamed }: WorkloadSource & { kind: "file" }): Documents {
  if (JINJA_NAME.test(path)) refuseJinja(text, path);
  let manifests: Documents;
  try {
    manifests = parseManifests(text, path);
  } catch (error) {
    refuseJinja(text, path);
    throw error;
  }
  const documents = manifests.readings.flat();
  if (documents.length === 0) {
    const empty = `the workload file ${path} is empty`;
    if (isNamed) throw new GateError(`${empty}. If a command wrote it, check that the command succeeded`);
    return {
      ...manifests,
      omissions: [omission(path, empty, "if a command wrote it, check that the command succeeded")],
    };
  }
  const notes = [
    ...(isNamed && !/\b(kind|containers)"?\s*:/i.test(text)
      ? [
          omission(
            path,
            `${path} contains no Kubernetes resource`,
            "check the path, and the command that wrote the file",
          ),
        ]
      : []),
    ...(JINJA_NAME.test(path)
      ? [omission(path, `${path} is a Jinja template: its expressions were read as unknown values`, RENDER_JINJA)]
      : []),
  ];
  return { ...manifests, omissions: [...manifests.omissions, ...notes] };
}

function omission(path: string, why: string, remedy: string): Omission {
  return { what: `workload file ${path}`, path, why, remedy };
}

/** A file with `{{` may be a template, or plain YAML that only quotes one. */
function parseManifests(text: string, file: string): Documents {
  const parse = (yaml: string): Item[] => parseYaml(yaml, { locate: inFile(file) });
  if (!text.includes("{{")) return plain(parse(text));

  const { readings, isCut, restore } = readTemplate(text);
  const problems: unknown[] = [];
  const attempt = (yaml: string): Item[] | undefined => {
    try {
      return parse(yaml);
    } catch (error) {
      problems.push(error);
      return undefined;
    }
  };
  const parsed = readings.map(attempt).filter((documents) => documents !== undefined);
  if (parsed.length === 0) {
    const documents = attempt(text);
    if (!documents) throw problems[0];
    return plain(documents);
  }
  const why = problems.length > 0 ? reasonOf(problems[0]) : isCut && "it has too many branches";
  const message = `some branches of the template ${file} were not checked: ${why}`;
  return { readings: parsed, restore, omissions: why ? [omission(file, message, "pass rendered output as well")] : [] };
}
