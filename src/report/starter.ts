import type { Rule } from "../domain/findings.ts";
import type { ImageConfig } from "../image/config.ts";
import { json, printable } from "./escape.ts";

export interface Starter {
  image: string;
  platforms: string[];
  executables: StarterEntry[];
  files: StarterEntry[];
  /** The errors of the checks that always run. */
  known: { rule: Rule; glob: string; message: string }[];
  config: ImageConfig | undefined;
}

export interface StarterEntry {
  path: string;
  platforms: string[];
  /** Why it would not pass today. */
  problem: string | undefined;
}

/** JSON's quoting is valid YAML, and keeps a name from becoming structure. */
function quoted(text: string): string {
  return /^[\w/][\w./+*-]*$/.test(text) && text.includes("/") ? text : json(text).trim();
}

const flowList = (items: string[]): string => `[${items.map(quoted).join(", ")}]`;

function renderEntries(entries: StarterEntry[], platforms: string[], example: string): string {
  const lines = entries.map(({ path, platforms: on, problem }) => {
    const entry = platforms.every((each) => on.includes(each))
      ? quoted(path)
      : `{ path: ${quoted(path)}, platforms: ${flowList(on)} }`;
    return problem ? `  # ${printable(problem)}\n  # - ${entry}` : `  - ${entry}`;
  });
  return lines.join("\n") || `  # - ${example}`;
}

function renderKnown(known: Starter["known"]): string {
  const entries = known.map(
    ({ rule, glob, message }) =>
      `  - rule: ${rule}\n    path: ${quoted(glob)}\n    reason: ${quoted(`Found by init: ${message}`)}\n`,
  );
  const title =
    "# CAUTION: this image fails the checks that always run. Correct each of these errors and delete its entry.\nignore:";
  return entries.length > 0 ? `\n${title}\n${entries.join("")}` : "";
}

export function renderStarter({ image, platforms, executables, files, known, config }: Starter): string {
  return `# imagegate rules, generated from ${printable(image)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1
${renderKnown(known)}
# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are always checked.
executables:
${renderEntries(executables, platforms, "/usr/local/bin/notify.sh")}

# Files that must exist and be readable. These are the ones that the build added, by folder.
files:
${renderEntries(files, platforms, "/etc/ssl/certs/ca-certificates.crt")}

# Platforms that must be present.
platforms: ${flowList(platforms)}

# Files that must not be in the image.
# absent:
#   - /**/.git

# image-config:
#   entrypoint: ${flowList(config?.entrypoint ?? [])}
#   user: ${quoted(config?.user ?? "")}

# Commands to run in the image, for faults that static checks cannot find. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`;
}
