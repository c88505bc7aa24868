import { type Fault, type StartSummary, undecided } from "../domain/findings.ts";
import type { CheckResult } from "../domain/results.ts";
import { eachWithContents } from "../filesystem/kept-contents.ts";
import type { RunContext } from "../foundation/context.ts";
import { platformName } from "../oci/platform.ts";
import type { Requirement } from "../requirements/model.ts";
import { checkText } from "../startup/files/invisible.ts";
import type { Subject } from "../startup/process/subject.ts";
import { checkBaseline } from "./baseline/compare.ts";
import { checkCommand, checkExecutable } from "./commands.ts";
import { checkCopied } from "./copied.ts";
import { checkAbsent } from "./files/absent.ts";
import { checkFile } from "./files/required.ts";
import { checkWritable } from "./files/writable.ts";
import { checkConfig } from "./image-config.ts";
import { checkStructure } from "./image-structure.ts";
import { refuseJoinedPaths } from "./joined-paths.ts";
import { checkUser } from "./user.ts";

type StaticRequirement = Exclude<Requirement, { kind: "smoke" }>;

/** Checks all that can be checked on one platform without running anything. */
export async function checkRequirements(
  context: RunContext,
  subject: Subject,
  requirements: Requirement[],
): Promise<CheckResult[]> {
  const platform = platformName(subject.image.platform);
  const defects = checkStructure(subject);
  const statics = requirements.filter((requirement) => requirement.kind !== "smoke");
  const results = await eachWithContents(statics, async (requirement) => {
    await context.checkpoint();
    refuseJoinedPaths(subject.bare, requirement);
    const { id, name, need } = requirement;
    return { platform, id, name, need, ...check(subject, requirement) };
  });
  if (defects.length === 0) return results;
  return [{ platform, name: "image structure", need: { by: "the runtime" }, faults: defects }, ...results];
}

export function check(subject: Subject, requirement: StaticRequirement): { faults: Fault[]; start?: StartSummary } {
  if (requirement.kind === "command") return checkCommand(subject, requirement);
  if (requirement.kind === "executable") return checkExecutable(subject, requirement);
  return { faults: judge(subject, requirement) };
}

function judge(subject: Subject, requirement: Exclude<StaticRequirement, { kind: "command" | "executable" }>): Fault[] {
  switch (requirement.kind) {
    case "file":
      return checkFile(subject, requirement);
    case "absent":
      return checkAbsent(subject, requirement);
    case "writable":
      return checkWritable(subject, requirement);
    case "copied":
      return checkCopied(subject, requirement);
    case "user":
      return checkUser(subject, requirement);
    case "text":
      return checkText(requirement.path, requirement.text, requirement.need.source);
    case "config":
      return checkConfig(subject.image.config, requirement.expect);
    case "baseline":
      return checkBaseline(subject, requirement);
    case "impossible": {
      const { rule, name, why, hint = "correct the test" } = requirement;
      if (rule === "undecided")
        return [{ ...undecided(name, `${name} is not run: ${why}`, hint), distinct: JSON.stringify(requirement.need) }];
      return [{ rule, severity: "error", path: name, message: `${name} cannot pass: ${why}`, hint }];
    }
  }
}
