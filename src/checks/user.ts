import type { UserSetting } from "../domain/container.ts";
import type { Fault } from "../domain/findings.ts";
import { isKnown } from "../domain/unknown.ts";
import type { Requirement } from "../requirements/model.ts";
import { resolveUser } from "../startup/access/identity.ts";
import { type Actor, describeMode, obstacle } from "../startup/access/permissions.ts";
import type { Subject } from "../startup/process/subject.ts";

export function checkUser(subject: Subject, { container, nonRoot }: Requirement<"user">): Fault[] {
  const view = subject.viewOf(container);
  const { identity, fault } = resolveUser(view, container.user);
  const actor = { view, user: identity, capabilities: container.capabilities };
  return [
    ...(fault ? [fault] : []),
    ...(nonRoot ? checkNonRoot(container.user, nonRoot) : []),
    ...checkWorkingDirectory(actor, container.workingDir),
  ];
}

/** The kubelet does not read /etc/passwd, so it refuses every name, even one that is not root's. */
function checkNonRoot({ name, setBy }: UserSetting, nonRoot: Requirement<"user">["nonRoot"]): Fault[] {
  if (!isKnown(name) || Number(name) > 0) return [];
  const isName = Number.isNaN(Number(name));
  const why = isName
    ? `${setBy} is the name "${name}", which the kubelet cannot verify`
    : name
      ? `${setBy} is 0`
      : "the image runs as root";
  return [
    {
      rule: "run-as-non-root",
      severity: nonRoot === "required" ? "error" : "notice",
      path: name || "root",
      message: `runAsNonRoot is set, but ${why}`,
      hint:
        "use a numeric USER such as 65532, or set runAsUser. OpenShift assigns the uid itself: " +
        "give one as run-as (such as 1000680000:0), or annotate the pod with openshift.io/required-scc",
    },
  ];
}

/** The runtime creates a missing working directory, and enters it before it drops its privileges. */
function checkWorkingDirectory(actor: Actor, path: string): Fault[] {
  const lookup = actor.view.lookup(path);
  const isBlocked =
    lookup.status === "found"
      ? lookup.node.type !== "directory"
      : lookup.status === "missing" && /not-a|loop/.test(lookup.why);
  if (isBlocked) {
    const message = `the working directory ${path} is not a directory, and cannot be created`;
    return [{ rule: "not-found", severity: "error", path, message, hint: "set WORKDIR to a directory" }];
  }
  const denied = lookup.status === "found" && obstacle(actor, "execute", { ...lookup, searched: [] });
  if (!denied) return [];
  return [
    {
      rule: "not-readable",
      severity: "warning",
      path,
      message: `the working directory ${path} is not accessible to ${actor.user.label} (${describeMode(denied.node)}): the container starts, but relative paths fail`,
      hint: "set WORKDIR to /, or give this user access to the directory",
    },
  ];
}
