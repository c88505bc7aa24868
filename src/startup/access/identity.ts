import type { UserSetting } from "../../domain/container.ts";
import type { Fault } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import type { View } from "../../filesystem/view.ts";
import { didYouMean } from "../../foundation/wording.ts";
import { accountsOf, groupsOf } from "./accounts.ts";

export interface Identity {
  /** Undefined if it is only known at run time. Such a user passes every permission check that some user passes. */
  uid: number | undefined;
  gid: number | undefined;
  /** Undefined where they cannot all be known. */
  groups: ReadonlySet<number> | undefined;
  label: string;
}

export const ANYONE: Identity = { uid: undefined, gid: undefined, groups: undefined, label: "any user" };

const FILES = { user: "/etc/passwd", group: "/etc/group" };
const LARGEST_ID = 2 ** 31 - 1;
const isNumber = (text: string): boolean => /^[+-]?\d+$/.test(text);

/** Resolves a user as runtimes do: a name must be in /etc/passwd, a number need not be. */
export function resolveUser(view: View, setting: UserSetting): { identity: Identity; fault?: Fault } {
  const name = setting.name || "0";
  const isUnknowable = (path: string): boolean => view.lookup(path).status === "unknown";
  if (!isKnown(name) || (!isNumber(name) && isUnknowable("/etc/passwd"))) return { identity: ANYONE };

  const accounts = accountsOf(view);
  const account = accounts.find((each) => (isNumber(name) ? each.uid === Number(name) : each.name === name));
  const uid = account?.uid ?? Number(name);
  if (!account && !(isNumber(name) && uid >= 0 && uid <= LARGEST_ID)) {
    return { identity: ANYONE, fault: unknown(view, "user", name, setting.setBy, accounts) };
  }

  const groups = groupsOf(view);
  const { group } = setting;
  let gid: number | undefined = account?.gid ?? 0;
  if (group !== undefined) {
    gid = isNumber(group) ? Number(group) : groups.find((each) => each.name === group)?.gid;
    if (gid === undefined ? isKnown(group) && !isUnknowable("/etc/group") : gid < 0 || gid > LARGEST_ID) {
      return { identity: ANYONE, fault: unknown(view, "group", group, setting.setBy, groups) };
    }
  }
  const memberships =
    setting.imageGroups && account ? groups.filter((each) => each.members.includes(account.name)) : [];
  const isComplete = gid !== undefined && setting.extraGroups.every(isNumber) && !isUnknowable("/etc/group");
  const all = [gid ?? 0, ...memberships.map((each) => each.gid), ...setting.extraGroups.map(Number)];
  const label = uid === 0 ? "root" : account ? `${account.name} (uid ${uid})` : `uid ${uid}`;
  return { identity: { uid, gid, groups: isComplete ? new Set(all) : undefined, label } };
}

/** The fault, if this is a name that the image's files do not have. With `needsEntry`, a number needs one too. */
export function checkAccount(
  view: View,
  kind: "user" | "group",
  name: string,
  setBy: string,
  needsEntry = false,
): Fault | undefined {
  const known = kind === "user" ? accountsOf(view) : groupsOf(view);
  const isOpen = !isKnown(name) || view.lookup(FILES[kind]).status === "unknown";
  const exists =
    name === "" ||
    known.some((each) => each.name === name) ||
    (isNumber(name) && (!needsEntry || accountsOf(view).some(({ uid }) => uid === Number(name))));
  return isOpen || exists ? undefined : unknown(view, kind, name, setBy, known);
}

function unknown(view: View, kind: "user" | "group", name: string, setBy: string, known: { name: string }[]): Fault {
  const path = FILES[kind];
  const isOutside = isNumber(name) && (Number(name) < 0 || Number(name) > LARGEST_ID);
  const why = isOutside
    ? `is outside 0 to ${LARGEST_ID}`
    : view.file(path)
      ? `is not in ${path}`
      : `needs ${path}, which does not exist`;
  const suggestion = didYouMean(
    name,
    known.slice(0, 1000).map((each) => each.name),
  );
  return {
    rule: "unknown-user",
    severity: "error",
    path,
    subject: name,
    message: `the ${kind} "${name}" of ${setBy} ${why}`,
    hint: `${isNumber(name) && !isOutside ? "" : "use a number such as 65532, or "}add the ${kind} to ${path} in the final stage.${suggestion}`,
  };
}
