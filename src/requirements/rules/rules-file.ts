import { dirname, isAbsolute, join } from "node:path";
import type { Item } from "../../documents/item.ts";
import { readText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { Need } from "../../domain/results.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { expandHostPath } from "../../foundation/host-paths.ts";
import { isObject } from "../../foundation/json.ts";
import type { Platform } from "../../oci/platform.ts";
import { readList } from "../../options/lists.ts";
import type { Options } from "../../options/options.ts";
import { besideWorkload } from "../../options/workload-names.ts";
import { appliesTo, type ListItem } from "../lists.ts";
import type {
  ConfigExpectation,
  Requirement,
  RequirementSource,
  SmokeTest,
  TextExpectation,
  ValueExpectation,
} from "../model.ts";
import { explainIssues } from "./problems.ts";
import { type Rules, rulesSchema, TEXT_KEYS } from "./schema.ts";

export interface RulesFile {
  /** The inputs, merged with the file's settings: lists are joined, and for a single value the input wins. */
  options: Options;
  items: ListItem[];
  platforms: { platform: Platform; need: Need }[];
  source: RequirementSource;
  /** The entries that apply to some platforms only. */
  limited: { name: string; platforms: Platform[] }[];
  trialSeconds: number | undefined;
}

export async function loadRulesFile(context: RunContext, path: string, inputs: Options): Promise<RulesFile> {
  const { root, rules } = parseRules(await readText(context, path), path);
  const needOf = (key: string, index: number): Need => ({
    by: key,
    source: (root.get(key)?.list?.[index] ?? root).source,
  });
  const beside = (file: string): string => (isAbsolute(file) ? file : join(dirname(path), file));
  const hostPaths = (
    key:
      | "workloads"
      | "helm-values"
      | "baseline-workloads"
      | "baseline-samples"
      | "structure-tests"
      | "samples"
      | "prerequisites",
  ): string[] => rules[key].flatMap((text) => readList(text, "host-paths", dirname(path)));
  const { baseline, "control-plane": plane } = rules;

  const options: Options = {
    ...inputs,
    writable: [...rules.writable.flat(), ...inputs.writable],
    skipPlatforms: [...rules["skip-platforms"].flat(), ...inputs.skipPlatforms],
    provided: [...rules.provided.flat(), ...inputs.provided],
    runAs: inputs.runAs ?? rules["run-as"],
    workloads: [...hostPaths("workloads").map((item) => besideWorkload(path, item)), ...inputs.workloads],
    workloadImages: [...rules["workload-images"].flat(), ...inputs.workloadImages],
    helmValues: [...hostPaths("helm-values").map(beside).flatMap(expandHostPath), ...inputs.helmValues],
    checkImages: inputs.checkImages || rules["check-images"],
    baseline:
      inputs.baseline ?? (baseline?.transport === "files" ? { ...baseline, path: beside(baseline.path) } : baseline),
    baselineOptional: inputs.baselineOptional || rules["baseline-optional"],
    trialStart: inputs.trialStart || rules["trial-start"],
    trialInstall: inputs.trialInstall || rules["trial-install"],
    samples: [...hostPaths("samples").map(beside), ...inputs.samples],
    prerequisites: [...hostPaths("prerequisites").map(beside), ...inputs.prerequisites],
    controlPlane: inputs.controlPlane ?? (plane && "folder" in plane ? { folder: beside(plane.folder) } : plane),
    baselineWorkloads: [
      ...hostPaths("baseline-workloads").map((item) => besideWorkload(path, item)),
      ...inputs.baselineWorkloads,
    ],
    baselineSamples: [...hostPaths("baseline-samples").map(beside), ...inputs.baselineSamples],
    baselineRef: inputs.baselineRef ?? rules["baseline-ref"],
    upgradeCrds: inputs.upgradeCrds || rules["upgrade-crds"],
    structureTests: [...hostPaths("structure-tests").map(beside).flatMap(expandHostPath), ...inputs.structureTests],
    ignore: [
      ...rules.ignore.flatMap(({ rule, path: globs, reason }, index) => {
        const entry = { rule, reason, source: needOf("ignore", index).source };
        return globs?.map((glob) => ({ ...entry, glob })) ?? entry;
      }),
      ...inputs.ignore,
    ],
  };
  const items = (["executables", "files", "absent"] as const).flatMap((list) =>
    rules[list].flatMap((entry, index) => toListItems(list, entry, needOf(list, index))),
  );
  const source: RequirementSource = ({ platform }) => [
    ...configRequirements(rules, root),
    ...rules["smoke-tests"].flatMap((test, index): Requirement[] => {
      if (!appliesTo(test.platforms, platform)) return [];
      return [
        {
          kind: "smoke",
          name: `smoke test ${test.name}`,
          need: needOf("smoke-tests", index),
          test: toSmokeTest(test, options.runAs),
        },
      ];
    }),
  ];
  const named = [
    ...items.map(({ list, pattern, platforms }) => ({ name: `${list} ${pattern}`, platforms })),
    ...rules["smoke-tests"].map(({ name, platforms }) => ({ name: `smoke test ${name}`, platforms })),
  ];
  return {
    limited: named.flatMap(({ name, platforms }) => (platforms ? [{ name, platforms }] : [])),
    trialSeconds: rules["trial-start-wait"],
    options,
    items,
    source,
    platforms: rules.platforms.flatMap((entry, index) =>
      entry.map((platform) => ({ platform, need: needOf("platforms", index) })),
    ),
  };
}

function parseRules(text: string, path: string): { root: Item; rules: Rules } {
  const [root, second] = parseYaml(text, { locate: inFile(path), uniqueKeys: true });
  if (!root) throw new GateError(`${path}:1: the file is empty. It must at least contain version: 1`);
  if (second) throw second.problem("a rules file must be one YAML document, but a second one starts here");
  const value = root.toJs((key) => TEXT_KEYS.has(key));
  // A section whose entries are all commented out counts as not set.
  const result = rulesSchema.safeParse(
    isObject(value)
      ? Object.fromEntries(Object.entries(value).filter(([key, each]) => each !== null || !(key in rulesSchema.shape)))
      : value,
  );
  if (!result.success) throw explainIssues(root, result.error.issues);
  return { root, rules: result.data };
}

function toListItems(list: ListItem["list"], entry: Rules["files"][number], need: Need): ListItem[] {
  if (Array.isArray(entry)) return entry.map((pattern) => ({ list, pattern, need }));
  const { path, platforms, type, mode, target, content } = entry;
  const [owner, group] = entry.owner?.split(":") ?? [];
  const expect = { type, mode, owner, group, target, minSize: entry["min-size"], content: content && toText(content) };
  return path.map((pattern) => ({ list, pattern, need, platforms, expect }));
}

function toText(text: Rules["smoke-tests"][number]["stdout"]): TextExpectation {
  return { matches: text?.matches ?? [], notMatches: text?.["not-matches"] ?? [] };
}

/** One requirement for each key, so that each finding points at its own line. */
function configRequirements({ "image-config": config }: Rules, root: Item): Requirement[] {
  if (!config) return [];
  const values = (record: typeof config.env): [string, ValueExpectation][] =>
    Object.entries(record ?? {}).map(([key, value]) => [
      key,
      value === null || typeof value === "string" ? value : value.matches,
    ]);
  const present = (items: string[] = []): [string, boolean][] => items.map((item) => [item, true]);
  const all: ConfigExpectation = {
    ...config,
    env: values(config.env),
    labels: values(config.labels),
    ports: present(config.ports),
    volumes: present(config.volumes),
  };
  return (Object.keys(config) as (keyof ConfigExpectation)[]).map((key) => ({
    kind: "config",
    name: `config ${key}`,
    need: { by: "image-config", source: (root.get("image-config", key) ?? root).keySource },
    expect: { [key]: all[key] },
  }));
}

function toSmokeTest(test: Rules["smoke-tests"][number], runAs: string | undefined): SmokeTest {
  const { "wait-for-log": log, "stays-up": staysUpSeconds, "exit-code": exitCode = 0 } = test;
  return {
    command: test.command,
    args: test.args,
    setup: [],
    env: Object.entries(test.env),
    user: test.user ?? runAs,
    workdir: test.workdir,
    network: test.network,
    timeoutSeconds: test.timeout,
    until: log ? { log } : staysUpSeconds ? { staysUpSeconds } : { exitCode },
    stdout: toText(test.stdout),
    stderr: toText(test.stderr),
    host: {},
  };
}
