import { CAPABILITIES } from "../../domain/capabilities.ts";
import type { Fault } from "../../domain/findings.ts";
import type { Named } from "../../filesystem/named.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { ANYONE, type Identity } from "../access/identity.ts";
import type { Process } from "../process/process.ts";

/** The security.capability attribute: a header word, then a permitted and an inheritable mask for each 32 bits. */
function fileCapabilities({ capability: bytes }: FileNode): { permitted: string[]; isEffective: boolean } {
  if (!bytes || bytes.length < 12) return { permitted: [], isEffective: false };
  const masks = [bytes.readUInt32LE(4), bytes.length >= 20 ? bytes.readUInt32LE(12) : 0];
  const permitted = CAPABILITIES.filter((_, bit) => ((masks[bit >> 5] ?? 0) >>> (bit & 31)) & 1);
  return { permitted, isEffective: (bytes.readUInt32LE(0) & 1) === 1 };
}

/** The kernel refuses, even to root, a program whose effective capabilities it cannot all grant. */
export function checkFileCapabilities({ asked, node }: Named, { capabilities }: Process): Fault[] {
  const { permitted, isEffective } = fileCapabilities(node);
  const { granted, doubtful, stated } = capabilities;
  return (isEffective ? permitted : []).flatMap((name): Fault[] => {
    if (granted.has(name) && !doubtful.has(name)) return [];
    const isDenied = !granted.has(name);
    const who = isDenied
      ? stated
        ? "this container is not granted"
        : "runtimes do not grant by default"
      : "CRI-O does not grant by default";
    return [
      {
        rule: "missing-capability",
        severity: isDenied ? (stated ? "error" : "warning") : stated ? "warning" : "notice",
        path: asked,
        subject: name,
        message: `${asked} has the file capability ${name}, which ${who}: exec fails with "operation not permitted"`,
        hint: `if the program needs ${name}, add it, without the prefix CAP_, to securityContext.capabilities.add (--cap-add). If not, remove it from the file with setcap -r`,
      },
    ];
  });
}

/** Who the program runs as, and whether it gained privileges, in which case its loader ignores the environment. */
export function privilegesOf(file: FileNode, { user, container }: Process): { user: Identity; isSecure: boolean } {
  const mayGain = !container.noNewPrivileges && user.uid !== undefined;
  const setsUser = mayGain && (file.mode & 0o4000) !== 0 && file.uid !== user.uid;
  const setsGroup = mayGain && (file.mode & 0o2010) === 0o2010 && file.gid !== user.gid;
  const { permitted, isEffective } = fileCapabilities(file);
  const gainsCapabilities =
    Boolean(user.uid) &&
    (isEffective || (mayGain && permitted.some((name) => container.capabilities.granted.has(name))));
  const readsAnything = gainsCapabilities && isEffective && permitted.some((name) => name.startsWith("DAC_"));
  const groups = setsGroup && user.groups ? new Set([...user.groups, file.gid]) : user.groups;
  return {
    user: readsAnything ? ANYONE : { ...user, groups, ...(setsUser && { uid: file.uid, label: `uid ${file.uid}` }) },
    isSecure: setsUser || setsGroup || gainsCapabilities,
  };
}
