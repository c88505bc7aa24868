import type { ConfigExpectation, ValueExpectation } from "../model.ts";
import { compilePattern } from "../pattern.ts";
import type { Suite, Test } from "./suite.ts";

const KEYS =
  "envVars unboundEnvVars labels exposedPorts unexposedPorts volumes unmountedVolumes entrypoint cmd workdir user".split(
    " ",
  );

export function metadataTests({ root }: Suite): Test[] {
  const test = root.mapping("metadataTest", KEYS);
  if (!test) return [];
  const values = (key: string): [string, ValueExpectation][] =>
    test.variables(key).map((each) => [each.key, each.isRegex ? compilePattern(each.value) : each.value]);
  const members = (present: string, absent: string): [string, boolean][] =>
    [present, absent].flatMap((key) => test.texts(key).map((item): [string, boolean] => [item, key === present]));

  const lists = {
    env: [...values("envVars"), ...test.variables("unboundEnvVars").map(({ key }): [string, null] => [key, null])],
    labels: values("labels"),
    ports: members("exposedPorts", "unexposedPorts"),
    volumes: members("volumes", "unmountedVolumes"),
  };
  const exact: ConfigExpectation = {
    entrypoint: test.has("entrypoint") ? test.texts("entrypoint") : undefined,
    cmd: test.has("cmd") ? test.texts("cmd") : undefined,
    workdir: test.text("workdir") || undefined,
    user: test.text("user") || undefined,
  };
  if (Object.values(lists).flat().length === 0 && Object.values(exact).every((each) => each === undefined)) return [];
  const need = { by: "metadata test", source: test.source };
  return [() => [{ kind: "config", name: need.by, need, expect: { ...lists, ...exact } }]];
}
