// The user's files as they were at a git ref. The work tree and the index are left alone.

import { mkdirSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { getExecOutput } from "@actions/exec";
import type { RunContext } from "../../foundation/context.ts";
import { GateError, NotFoundError } from "../../foundation/errors.ts";
import { isFolder } from "../../foundation/host-paths.ts";
import { findProgram } from "../../foundation/programs.ts";

/** With these, git writes nothing into the repository, and runs none of its hooks. */
const SETTINGS = [
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
];
/** They can be most of a repository, and no manifest is made from them. */
const LEFT_OUT = [":(glob)**/vendor/**/*.go", ":(glob)**/node_modules/**"];

export interface Checkout {
  /** Where a path of the work tree is in the copy. Undefined for one outside the repository. */
  pathOf(path: string): string | undefined;
  /** Names the copy's files in a text as git does: `v1.4.0:chart/values.yaml`. */
  show(text: string): string;
}

/** Copies the whole tree of the repository that holds `near`, since a kustomization or a chart may use any part of it. */
export async function checkOut(context: RunContext, ref: string, near: string): Promise<Checkout> {
  const program = findProgram("git");
  if (!program) throw new GateError("git is not on PATH");
  let cwd = resolve(near);
  while (!isFolder(cwd)) cwd = dirname(cwd);
  const env = {
    ...process.env,
    GIT_INDEX_FILE: context.temporaryPath("index"),
    GIT_LFS_SKIP_SMUDGE: "1",
    GIT_TERMINAL_PROMPT: "0",
  };
  const ask = (args: string[]) => {
    const options = { cwd, env, silent: true, ignoreReturnCode: true };
    return context.untilStopped(
      getExecOutput(`"${program}"`, [...SETTINGS.flatMap((each) => ["-c", each]), ...args], options),
    );
  };
  const git = async (args: string[]): Promise<string> => {
    const { exitCode, stdout, stderr } = await ask(args);
    if (exitCode !== 0) throw new GateError(`git ${args[0]} failed in ${cwd}: ${stderr.trim()}`);
    return stdout;
  };
  const treeOf = async (name: string): Promise<string> =>
    (await ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${name}^{tree}`])).stdout.trim();

  cwd = resolve(cwd, (await git(["rev-parse", "--show-cdup"])).trim());
  // actions/checkout makes a local branch only for the one that it checks out.
  const tree = (await treeOf(ref)) || (await treeOf(`origin/${ref}`));
  if (!tree && (await git(["rev-parse", "--is-shallow-repository"])).trim() === "true")
    throw new GateError(
      `this clone is shallow, and does not have ${ref}. Add this line under "with:" of actions/checkout: fetch-depth: 0`,
    );
  if (!tree) throw new NotFoundError(`the repository at ${cwd} has no ref ${ref}`);
  const [root, copy] = [cwd, context.temporaryPath("baseline")];
  mkdirSync(copy);
  await git(["read-tree", tree]);
  await git(["rm", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", ...LEFT_OUT]);
  await git(["checkout-index", "--all", `--prefix=${copy}/`]);
  return {
    pathOf(path) {
      const inside = relative(root, resolve(path));
      return /^\.\.([/\\]|$)/.test(inside) || isAbsolute(inside) ? undefined : join(copy, inside);
    },
    show: (text) => text.replaceAll(`${copy}/`, `${ref}:`).replaceAll(copy, `${ref}:.`),
  };
}
