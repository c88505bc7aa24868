import { DEFINITIONS, type Definition, type OptionName } from "../options/definitions.ts";
import { RELEASE_OPTIONS } from "../options/release-options.ts";

function flagOf(name: OptionName): string {
  const { flag }: Definition = DEFINITIONS[name];
  return `--${flag}`;
}

export function helpText(): string {
  const flags = Object.values<Definition>(DEFINITIONS).flatMap(({ flag, value = "", help }) =>
    flag ? [`  ${`--${flag} ${value}`.padEnd(28)}${help}`] : [],
  );
  return `Check that a container image can really start, and push exactly that image or nothing.

Usage:
  imagegate check IMAGE [flags]   check the image; with --push, push it if it passes
  imagegate push REPORT...        push the images of several JSON reports: all of them, or none
  imagegate init IMAGE            print a starter rules file from a good image
  imagegate --help | --version

IMAGE:
  app:v1                      in Docker, or else in Podman (never in a registry)
  ./out.tar                   an archive or OCI layout
  docker://quay.io/team/app   in a registry
  docker-daemon:NAME, containers-storage:NAME,
  docker-archive:PATH[:REF], oci:PATH[:REF], oci-archive:PATH[:REF]

The image's own ENTRYPOINT, CMD, HEALTHCHECK and USER are always checked.

Flags (those that take a list can be repeated; a report's PATH may be - for standard output):
${flags.join("\n")}

The push command takes only these flags, and --push=false for a dry run:
  ${RELEASE_OPTIONS.filter((name) => name !== "push")
    .map(flagOf)
    .join(" ")}

Exit status:
  0 passed   1 blocked by findings   2 could not check   3 passed, but the push failed
`;
}
