import { showUnknown } from "../domain/unknown.ts";
import { shorten } from "../foundation/wording.ts";
import type { ImageConfig } from "../image/config.ts";
import type { Requirement, RequirementSource } from "./model.ts";

/** `ENTRYPOINT [""]` is how a Dockerfile clears its base image's. */
export function entrypointOf({ entrypoint }: ImageConfig): string[] {
  return entrypoint.length === 1 && entrypoint[0] === "" ? [] : entrypoint;
}

export function argvOf(config: ImageConfig): string[] {
  return [...entrypointOf(config), ...config.cmd];
}

/** Empty if it has none. */
export function healthcheckOf({ healthcheck: [form, ...probe], shell }: ImageConfig): string[] {
  if (form === "CMD-SHELL") return [...(shell.length > 0 ? shell : ["/bin/sh", "-c"]), ...probe];
  return form === "CMD" ? probe : [];
}

/** A short form of a command, for reports. */
export function nameCommand(argv: string[]): string {
  const words = argv[1] === "-c" ? argv.slice(0, 3) : argv.slice(0, 1);
  return shorten(
    showUnknown(words.join(" "))
      .replace(/[ \t\n]+/g, " ")
      .trim(),
    60,
  );
}

/** The ID of the start that ENTRYPOINT and CMD describe. */
export const DEFAULT_START = "default start";

export function isDefaultStart(requirement: Requirement): requirement is Requirement<"command"> {
  return requirement.kind === "command" && requirement.id === DEFAULT_START;
}

/** The image's own ENTRYPOINT, CMD, HEALTHCHECK and USER. These are always checked. */
export const imageRequirements: RequirementSource = ({ config }, container) => {
  const { user } = container;
  const name = `user ${[user.name || "root", user.group].filter(Boolean).join(":")}`;
  const requirements: Requirement[] = [{ kind: "user", name, need: { by: user.setBy }, container }];
  const command = (by: string, argv: string[], role: { id: string } | { runsLater: true }): void => {
    if (argv.length === 0) return;
    requirements.push({
      kind: "command",
      name: `${by.toLowerCase()} ${nameCommand(argv)}`,
      need: { by },
      argv,
      container,
      ...role,
    });
  };

  command(entrypointOf(config).length > 0 ? "ENTRYPOINT" : "CMD", argvOf(config), { id: DEFAULT_START });
  command("HEALTHCHECK", healthcheckOf(config), { runsLater: true });
  return requirements;
};
