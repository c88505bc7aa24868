import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import { decodeText } from "../../documents/text.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import type { SmokeTest } from "../model.ts";
import type { Fields } from "./fields.ts";
import { invalid, needOf, patternsOf, type Suite, substitute, type Test } from "./suite.ts";

const KEYS =
  "name command setup teardown envVars exitCode expectedOutput excludedOutput expectedError excludedError".split(" ");

/** container-structure-test has no time limit, but a release must not wait forever. */
const TIMEOUT_SECONDS = 600;

interface RunOptions {
  user: string | undefined;
  host: SmokeTest["host"];
  env: [string, string][];
  /** A variable that should be copied from our environment, but is not set. */
  unset: string | undefined;
}

export function commandTests(suite: Suite): (Test | undefined)[] {
  const options = runOptionsOf(suite.root);
  return suite.root
    .mappings("commandTests", suite.isVersion2 ? [...KEYS, "args"] : KEYS)
    .map((test): Test | undefined => {
      const argv = suite.isVersion2 ? [test.text("command"), ...test.texts("args")] : test.texts("command");
      const [setup, teardown] = [test.commands("setup"), test.commands("teardown")];
      const own = test.variables("envVars").map(({ key, value }): [string, string] => [key, value]);
      const expected = {
        until: { exitCode: test.integer("exitCode") },
        stdout: patternsOf(test, "expectedOutput", "excludedOutput"),
        stderr: patternsOf(test, "expectedError", "excludedError"),
      };
      const reject = (why: string): Test | undefined => invalid(suite, test, "smoke-test-failed", why);
      if (!test.text("name") || !argv[0]) return reject("it needs a name and a command");
      if ([...setup, ...teardown].some((step) => step.length === 0)) return reject("a setup or teardown step is empty");
      if (own.flat().includes("")) return reject("each of its envVars needs a key and a value");
      if (options.unset) return reject(`containerRunOptions copies ${options.unset}, which is not set`);

      return ({ env, globals }) => {
        const shared = suite.isVersion2 || setup.length > 0 ? globals : env;
        // A test's own variables reach its arguments only through a setup step.
        const visible = new Map([
          ...shared,
          ...(setup.length > 0 ? own.map(([key, value]) => [key, substitute(value, shared)] as const) : []),
        ]);
        const smokeTest: SmokeTest = {
          ...expected,
          command: argv.map((word) => substitute(word, visible)),
          args: undefined,
          setup,
          env: [...new Map([...shared, ...options.env, ...own])],
          user: options.user,
          workdir: undefined,
          network: true,
          timeoutSeconds: TIMEOUT_SECONDS,
          host: options.host,
        };
        return [{ kind: "smoke", name: needOf(test).by, need: needOf(test), test: smokeTest }];
      };
    });
}

function runOptionsOf(root: Fields): RunOptions {
  const tty = root.isJson ? "tty" : "allocateTty";
  const options = root.mapping("containerRunOptions", [
    "user",
    "privileged",
    "bindMounts",
    "capabilities",
    "envVars",
    "envFile",
    tty,
  ]);
  if (!options) return { user: undefined, host: {}, env: [], unset: undefined };
  const copied = options.texts("envVars").map((name): [string, string] => [name, process.env[name] ?? ""]);
  return {
    user: options.text("user") || undefined,
    host: {
      privileged: options.flag("privileged"),
      binds: options.texts("bindMounts"),
      capabilities: options.texts("capabilities"),
      tty: options.flag(tty),
    },
    env: [...readEnvFile(options.text("envFile")), ...copied],
    unset: copied.find(([, value]) => !value)?.[0],
  };
}

/** As in container-structure-test, a file that cannot be opened is not a failure. */
function readEnvFile(path: string): [string, string][] {
  try {
    const variables = Object.entries(parseEnv(decodeText(readFileSync(path))));
    return variables.filter((pair): pair is [string, string] => Boolean(pair[1]));
  } catch (error) {
    if (error instanceof GateError) throw failure(`cannot read the envFile ${path}`, error);
    return [];
  }
}
