import { expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { check } from "../support/gate.js";
import { program, symlink } from "../support/tar.js";

// imagegate uses U+E000 for text that is only known at run time. In an image it is an ordinary character.
test.each([
  ["a command", [], "/\uE000app"],
  ["a link's target", [symlink("start", "\uE000app")], "/start"],
])("%s with a private-use character is found, and reported when missing", async (_, entries, command) => {
  const run = (name) => check({ layers: [[...entries, program(name, elf())]], Cmd: [command] });
  expect(await run("\uE000app")).toMatchObject({ exitCode: 0, findings: [] });
  const { exitCode, findings } = await run("other");
  expect([exitCode, findings.map(({ rule }) => rule)]).toEqual([1, ["not-found"]]);
  expect(JSON.stringify(findings)).toContain("\uE000app");
});
