import * as z from "zod";
import { RULES } from "../../domain/findings.ts";
import { GateError } from "../../foundation/errors.ts";
import { parsePlatform } from "../../oci/platform.ts";
import { parseControlPlane } from "../../options/control-plane.ts";
import { type ListKind, readList } from "../../options/lists.ts";
import { parseBaseline, parseIgnoredGlobs, parseRunAs } from "../../options/options.ts";
import { parseGlob, parseImagePath, parseProvided } from "../../options/patterns.ts";
import { compilePattern } from "../pattern.ts";

// The one definition of the rules file. schema/rules.schema.json is generated from it.

/** Under these keys a number or a boolean is read as it was typed, so that 0755 and 1.10 need no quotes. */
export const TEXT_KEYS = new Set(
  "mode owner user run-as env labels entrypoint cmd command args ports matches not-matches wait-for-log name".split(
    " ",
  ),
);

const word = z.string().min(1);
const typed = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** Uses the parser of the input of the same name, so that both accept the same values and give the same errors. */
function parsedBy<T>(parse: (text: string) => T): (text: string, context: z.RefinementCtx) => T {
  return (text, context) => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof GateError)) throw error;
      context.addIssue({ code: "custom", message: error.message });
      return z.NEVER;
    }
  };
}

const pattern = typed.transform(
  parsedBy((text) => {
    const compiled = compilePattern(text);
    if (compiled.problem) throw new GateError(`is not a valid RE2 pattern: ${compiled.problem}`);
    return compiled;
  }),
);

const mode = typed.transform(
  parsedBy((text) => {
    if (!/^(0o?)?[0-7]{3,4}$/.test(text)) throw new GateError(`"${text}" is not an octal mode such as 0755`);
    return Number.parseInt(text.replace("o", ""), 8);
  }),
);

const size = z.union([z.int().nonnegative(), word]).transform((given, context) =>
  parsedBy((text) => {
    const [, amount, prefix = "", binary] = /^(\d+(?:\.\d+)?) ?(?:([kKMG])(i?))?B?$/.exec(text) ?? [];
    if (!amount) throw new GateError(`"${text}" is not a size such as 4096, 10kB or 5MiB`);
    return Math.ceil(Number(amount) * (binary ? 1024 : 1000) ** (prefix ? "KMG".indexOf(prefix.toUpperCase()) + 1 : 0));
  })(String(given), context),
);

/** An entry is read like an input, so it may contain several items. */
function entry<T>(kind: ListKind, parse: (text: string) => T) {
  return word.transform(
    parsedBy((text) => {
      // A file's name may hold a line break, and `init` writes it as it is.
      const isOneName = /^\/.*\n/.test(text) && !/\n[\s"'-]*([/*]|$)/.test(text);
      const items = isOneName ? [text] : readList(text, kind);
      if (items.length === 0) throw new GateError("must not be empty");
      return items.map(parse);
    }),
  );
}

const path = entry("image-paths", parseImagePath);
const program = entry("paths-or-names", parseGlob);
const user = typed.transform(parsedBy(parseRunAs));
const platform = entry("words", parsePlatform);
const platforms = z
  .array(platform)
  .min(1)
  .transform((entries) => entries.flat())
  .optional()
  .describe("Limits the entry to these platforms.");
const seconds = z.number().positive().max(3600);

const text = z.strictObject({
  matches: z.array(pattern).default([]).describe("RE2 patterns that must all be found."),
  "not-matches": z.array(pattern).default([]).describe("RE2 patterns that must not be found."),
});

const file = z.strictObject({
  path,
  type: z.enum(["file", "directory", "symlink"]).optional(),
  mode: mode.optional().describe("Octal, such as 0755."),
  owner: user.optional().describe("user or user:group, by name or number."),
  target: word.optional().describe("The target that the symlink must have."),
  "min-size": size.optional().describe("Bytes, or a size such as 5MiB."),
  content: text.optional(),
  platforms,
});

const values = z.record(z.string(), z.union([typed, z.null(), z.strictObject({ matches: pattern })]));

const imageConfig = z.strictObject({
  entrypoint: z.array(typed).optional(),
  cmd: z.array(typed).optional(),
  user: typed.optional(),
  workdir: z.string().optional(),
  env: values.optional().describe("Exact text, {matches: PATTERN}, or null for a variable that must not be set."),
  labels: values.optional().describe("As for env."),
  ports: z.array(typed).optional().describe("Ports that must be exposed, such as 8080 or 53/udp."),
  volumes: z.array(word).optional(),
  healthcheck: z
    .union([z.boolean(), z.array(z.string())])
    .optional()
    .describe("Whether the image must have a HEALTHCHECK, or its exact command."),
});

const smokeTest = z
  .strictObject({
    name: typed,
    command: z.array(typed).min(1).optional().describe("Replaces the entrypoint and the command."),
    args: z.array(typed).optional().describe("Replaces the command only."),
    env: z.record(z.string(), typed).default({}),
    user: user.optional(),
    workdir: word.optional(),
    network: z.boolean().default(false),
    timeout: seconds.default(30).describe("The time limit, in seconds."),
    "exit-code": z
      .int()
      .min(0)
      .max(255)
      .optional()
      .describe("The expected exit code. The default is 0, unless wait-for-log or stays-up is given."),
    "wait-for-log": pattern.optional().describe("Passes once this is found in stdout or stderr."),
    "stays-up": seconds.optional().describe("Passes if the container is still running after this many seconds."),
    stdout: text.optional(),
    stderr: text.optional(),
    platforms,
  })
  .refine(
    (test) =>
      [test["exit-code"], test["wait-for-log"], test["stays-up"]].filter((each) => each !== undefined).length <= 1,
    {
      message: "takes only one of exit-code, wait-for-log and stays-up",
    },
  );

const ignore = z.strictObject({
  rule: z.enum(Object.keys(RULES) as [keyof typeof RULES]),
  path: word.transform(parsedBy(parseIgnoredGlobs)).optional().describe("A glob for the finding's path or subject."),
  reason: z.string().trim().min(1).describe("Why this is acceptable. Reports show it."),
});

export const rulesSchema = z
  .strictObject({
    $schema: z.string().optional(),
    version: z.literal(1),
    executables: z
      .array(z.union([program, z.strictObject({ path: program, platforms })]))
      .default([])
      .describe("Programs that must be able to start."),
    files: z
      .array(z.union([path, file]))
      .default([])
      .describe("Paths or globs that must exist and be readable."),
    absent: z
      .array(z.union([path, z.strictObject({ path, platforms })]))
      .default([])
      .describe("Paths or globs that must not exist."),
    writable: z.array(path).default([]).describe("Paths that the container's user must be able to write."),
    provided: z
      .array(entry("paths-or-names", parseProvided))
      .default([])
      .describe("Paths, globs, library names or $VARIABLES that are provided at run time."),
    "run-as": user.optional().describe("The user[:group] to check as, instead of the image's USER."),
    platforms: z.array(platform).default([]).describe("Platforms that must be present."),
    "skip-platforms": z.array(platform).default([]).describe("Entries of an index to push unchecked."),
    workloads: z
      .array(word)
      .default([])
      .describe("Kubernetes files, folders, globs, charts, kustomizations or OLM bundle images."),
    "workload-images": z.array(entry("words", String)).default([]).describe("The name of this image in the workloads."),
    "helm-values": z.array(word).default([]).describe("Values files for the charts in workloads."),
    "check-images": z.boolean().default(false).describe("The other images that the workloads name must exist."),
    baseline: word.transform(parsedBy(parseBaseline)).optional().describe("The previous release's image."),
    "baseline-optional": z.boolean().default(false).describe("The baseline may not exist yet."),
    "baseline-workloads": z.array(word).default([]).describe("The previous release's workloads."),
    "baseline-samples": z.array(word).default([]).describe("The previous release's samples."),
    "baseline-ref": word
      .optional()
      .describe("A git ref at which the workloads and samples are the previous release's."),
    "upgrade-crds": z.boolean().default(false).describe("Users apply a chart's CRDs before they upgrade."),
    "structure-tests": z.array(word).default([]).describe("container-structure-test files."),
    "image-config": imageConfig.optional().describe("Expected values in the image's config."),
    "smoke-tests": z.array(smokeTest).default([]).describe("Commands to run in the image, on a real engine."),
    "trial-start": z.boolean().default(false).describe("Start each pod, and wait until it is ready."),
    "trial-start-wait": seconds
      .optional()
      .describe("The least time that a trial start watches a container, in seconds; 5 by default."),
    "trial-install": z.boolean().default(false).describe("Install the workloads on a throw-away control plane."),
    samples: z.array(word).default([]).describe("Resources to apply once the operator runs."),
    prerequisites: z.array(word).default([]).describe("Manifests of what the cluster already has."),
    "control-plane": word
      .transform(parsedBy(parseControlPlane))
      .optional()
      .describe("A Kubernetes version, a mirror with a version, or a folder of the three programs."),
    ignore: z.array(ignore).default([]).describe("Findings to accept."),
  })
  .meta({ title: "imagegate rules" });

export type Rules = z.output<typeof rulesSchema>;

export function jsonSchema(): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(rulesSchema, { io: "input", target: "draft-7" });
}
