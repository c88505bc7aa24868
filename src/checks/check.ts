import type { Fault } from "../foundation/findings.ts";
import type { Requirement } from "../requirements/model.ts";
import { checkUser } from "./access/user.ts";
import { checkBaseline } from "./baseline/compare.ts";
import { checkText } from "./files/invisible.ts";
import { checkAbsent, checkFile } from "./files/required.ts";
import { checkConfig } from "./image-config.ts";
import { withShell } from "./shell/on-demand.ts";
import { checkCommand, checkExecutable } from "./start/required.ts";
import type { Subject } from "./subject.ts";

export type StaticRequirement = Exclude<Requirement, { kind: "smoke" }>;

/** Judges one requirement against one platform, running nothing. */
export function check(subject: Subject, requirement: StaticRequirement): Promise<Fault[]> {
  return withShell(() => judge(subject, requirement));
}

function judge(subject: Subject, requirement: StaticRequirement): Fault[] {
  switch (requirement.kind) {
    case "command":
      return checkCommand(subject, requirement);
    case "executable":
      return checkExecutable(subject, requirement);
    case "file":
      return checkFile(subject, requirement);
    case "absent":
      return checkAbsent(subject, requirement);
    case "user":
      return checkUser(subject, requirement);
    case "text":
      return checkText(requirement.path, requirement.text, requirement.need.source);
    case "config":
      return checkConfig(subject.image.config, requirement.expect);
    case "baseline":
      return checkBaseline(subject, requirement);
    case "impossible": {
      const { rule, name, why } = requirement;
      return [
        { rule, severity: "error", path: name, message: `${name} cannot pass: ${why}`, hint: "correct the test" },
      ];
    }
  }
}
