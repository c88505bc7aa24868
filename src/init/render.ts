import type { Rule } from "../domain/findings.ts";
import type { ImageConfig } from "../image/config.ts";
import { json, printable } from "../report/escape.ts";

export interface Starter {
  image: string;
  platforms: string[];
  executables: StarterEntry[];
  files: StarterEntry[];
  workloads: StarterWorkloads | undefined;
  /** The errors of the checks that always run, and of the workloads. */
  known: { rule: Rule; glob: string; message: string }[];
  config: ImageConfig | undefined;
}

export interface StarterWorkloads {
  /** The way to install that is listed, and what it calls this image. */
  chosen?: { path: string; name: string };
  others: { path: string; name: string }[];
  unread: { path: string; why: string }[];
  samples: string[];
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
  const title = "# CAUTION: this image fails some checks. Correct each of these errors and delete its entry.\nignore:";
  return entries.length > 0 ? `\n${title}\n${entries.join("")}` : "";
}

function renderWorkloads({ chosen, others, unread, samples }: StarterWorkloads): string {
  const lines = [
    "# How users install this image. Paths are relative to this file.",
    "workloads:",
    ...(chosen ? [`  - ${quoted(chosen.path)}`] : []),
    ...(others.length > 0
      ? ["  # Other ways to install it. They can all be read, but a trial install takes only one."]
      : []),
    ...others.map(({ path }) => `  # - ${quoted(path)}`),
    ...unread.flatMap(({ path, why }) => [`  # ${printable(why)}`, `  # - ${quoted(path)}`]),
  ];
  if (!chosen) return `\n${lines.join("\n")}\n`;
  const otherNames = new Set(others.flatMap(({ name }) => (name === chosen.name ? [] : name)));
  return `
${lines.join("\n")}

# What the workloads call this image.
workload-images:
${[`  - ${quoted(chosen.name)}`, ...Array.from(otherNames, (name) => `  # - ${quoted(name)}`)].join("\n")}

# To install the workloads on a throw-away control plane, turn this on. It needs Docker or Podman's socket.
# trial-install: true

# What a trial install gives the operator to do.
samples:
${samples.map((path) => `  - ${quoted(path)}`).join("\n") || "  # - config/samples"}
`;
}

export function renderStarter({ image, platforms, executables, files, workloads, known, config }: Starter): string {
  return `# imagegate rules, generated from ${printable(image)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1
${renderKnown(known)}${workloads ? renderWorkloads(workloads) : ""}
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
