import type { ImageConfig } from "../image/config.ts";
import { json, printable } from "./escape.ts";

export interface StarterProgram {
  path: string;
  platforms: string[];
  /** Why it would not pass today. */
  problem: string | undefined;
}

/** JSON's quoting is valid YAML, and keeps a name from becoming structure. */
function quoted(text: string): string {
  return /^[\w/][\w./+-]*$/.test(text) && text.includes("/") ? text : json(text).trim();
}

const flowList = (items: string[]): string => `[${items.map(quoted).join(", ")}]`;

export function renderStarter(
  image: string,
  platforms: string[],
  programs: StarterProgram[],
  config: ImageConfig | undefined,
): string {
  const entries = programs.map(({ path, platforms: on, problem }) => {
    const entry = platforms.every((each) => on.includes(each))
      ? quoted(path)
      : `{ path: ${quoted(path)}, platforms: ${flowList(on)} }`;
    return problem ? `  # ${printable(problem)}\n  # - ${entry}` : `  - ${entry}`;
  });
  return `# imagegate rules, started from ${printable(image)}
# Use it with: imagegate check IMAGE --config THIS_FILE
version: 1

# Programs that must be able to start. These are the ones that the image's own build added.
# ENTRYPOINT, CMD, HEALTHCHECK and USER are checked in any case.
executables:
${entries.join("\n") || "  # - /usr/local/bin/notify.sh"}

# Platforms that must be present.
platforms: ${flowList(platforms)}

# Files that the programs read.
# files:
#   - /etc/ssl/certs/ca-certificates.crt

# What must never ship.
# absent:
#   - /**/.git

# image-config:
#   entrypoint: ${flowList(config?.entrypoint ?? [])}
#   user: ${quoted(config?.user ?? "")}

# A real run, for what no static check can see. It needs Docker or Podman's socket.
# smoke-tests:
#   - name: shows its help
#     args: [--help]
`;
}
