import { readText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { parseJson } from "../../foundation/json.ts";
import type { RequirementSource } from "../model.ts";
import { commandTests } from "./command-tests.ts";
import { Fields } from "./fields.ts";
import { contentTests, existenceTests, licenceTests } from "./file-tests.ts";
import { metadataTests } from "./metadata-test.ts";
import { type Suite, substitute } from "./suite.ts";

const COMMON_KEYS = [
  "schemaVersion",
  "globalEnvVars",
  "commandTests",
  "fileExistenceTests",
  "fileContentTests",
  "licenseTests",
];

/** Translates a container-structure-test file into the records that every other source yields. */
export async function loadStructureTests(context: RunContext, path: string): Promise<RequirementSource> {
  const suite = parseSuite(path, await readText(context, path));
  const variables = suite.root.variables("globalEnvVars");
  const tests = [commandTests, contentTests, existenceTests, licenceTests, metadataTests]
    .flatMap((read) => read(suite))
    .filter((test) => test !== undefined);
  if (tests.length === 0) throw new GateError(`${path} contains no valid tests`);
  return ({ config: { env, volumes } }, container, tree) => {
    const globals = new Map([...env, ...variables.map(({ key, value }) => [key, substitute(value, env)] as const)]);
    return [...tests.flatMap((test) => test({ env, globals, container, tree, volumes })), ...suite.leftOut];
  };
}

function parseSuite(path: string, text: string): Suite {
  if (!/\.(ya?ml|json)$/i.test(path))
    throw new GateError(`${path}: a structure test's name must end in .yaml, .yml or .json`);
  const isJson = /\.json$/i.test(path);
  const [document] = parseYaml(text, { locate: inFile(path), uniqueKeys: !isJson, firstOnly: true });
  if (isJson) parseJson(text, path);
  if (!document) throw new GateError(`${path} is empty`);

  const stated = [...(document.map ?? [])].findLast(([key]) =>
    (isJson ? /^schemaVersion$/i : /^schemaVersion$/).test(key),
  )?.[1];
  if (stated?.text !== "1.0.0" && stated?.text !== "2.0.0")
    throw (stated ?? document).problem("schemaVersion must be 1.0.0 or 2.0.0");
  const isVersion2 = stated.text === "2.0.0";
  return {
    isVersion2,
    leftOut: [],
    root: new Fields(
      document,
      isJson,
      isVersion2 ? [...COMMON_KEYS, "metadataTest", "containerRunOptions"] : COMMON_KEYS,
    ),
  };
}
