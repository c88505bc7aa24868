import { UNKNOWN } from "../../domain/unknown.ts";
import { notFound } from "../files/missing.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, type Outcome, through, uncertain } from "../process/outcome.ts";
import { processOf } from "../process/process.ts";
import { Subject } from "../process/subject.ts";
import { unfollowed } from "./hand-over.ts";
import { COREUTILS, type Invocation, type ProgramModel } from "./model.ts";
import { checkOwner } from "./operands.ts";
import { SYNTAX } from "./syntax.ts";
import { runAs } from "./user-switchers.ts";

export const CHROOT: ProgramModel = { names: /^chroot$/, marks: COREUTILS, follow };

function follow(invocation: Invocation): Outcome {
  const { process, file } = invocation;
  const { view, cwd, subject, container, world, user, env, mayBeSet, ancestors } = process;
  const args = new Arguments(invocation.args, SYNTAX.chroot);
  const [root = UNKNOWN, ...command] = args.operands;
  const argv = command.length > 0 ? command : ["/bin/sh"];
  const spec = args.has("groups") ? UNKNOWN : args.get("userspec");
  const lookup = view.lookup(root, { cwd });
  if (lookup.status === "missing" && !process.mayAppear(lookup.path, false))
    return through(file.asked, failed(notFound(view, root, lookup, cwd)));
  // `chroot --userspec=app /` is a common way to drop privileges.
  if (lookup.status === "found" && lookup.path === "/") {
    const stranger = checkOwner(invocation, args.get("userspec")?.split(":")[0], args.get("groups"));
    return stranger
      ? failed(stranger)
      : runAs(invocation, spec, argv, args.has("skip-chdir") ? process : process.with({ cwd: "/" }));
  }

  const isFilledLater = world.mayBeWritten(lookup.path) || view.hasChangesUnder(lookup.path);
  if (lookup.status !== "found" || lookup.node.type !== "directory" || isFilledLater)
    return unfollowed(invocation, `its new root ${root} is filled at run time`);
  const jail = new Subject(
    { ...subject.image, config: { ...subject.image.config, volumes: [] } },
    subject.tree.rootedAt(lookup.node),
  );
  const inner = processOf(jail, { ...container, mounts: [], workingDir: "/" }, world.premises).with({
    user,
    env,
    mayBeSet,
    ancestors,
  });
  Object.assign(inner.world, { steps: world.steps, depth: world.depth });
  const outcome = runAs(invocation, spec === undefined ? undefined : UNKNOWN, argv, inner);
  world.steps = inner.world.steps;
  world.hasRunScript ||= inner.world.hasRunScript;
  return world.strayWriters.size > 0 ? uncertain(outcome) : outcome;
}
