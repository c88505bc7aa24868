import { type Fault, undecided } from "../../domain/findings.ts";
import { readFile } from "../../filesystem/nodes.ts";
import type { Found, Lookup, View } from "../../filesystem/view.ts";
import { enforce } from "../../foundation/limits.ts";
import { formatMode } from "../../foundation/wording.ts";
import type { FileExpectation } from "../../requirements/model.ts";
import { accountsOf, groupsOf } from "../../startup/access/accounts.ts";
import { attributeHistory } from "../../startup/files/history.ts";
import { unmetPatterns } from "../patterns.ts";

type Difference = [aspect: string, what: string];

/** A rule about a link's type or target looks at the link; all others at what `lookup` reached. */
export function checkExpectation(view: View, path: string, lookup: Lookup, expect: FileExpectation): Fault[] {
  const own = view.lookup(path, { follow: false });
  const isAboutLink = expect.type === "symlink" || expect.target !== undefined;
  const isAboutFile = Object.entries(expect).some(
    ([key, value]) => value !== undefined && key !== "target" && value !== "symlink",
  );
  if (lookup.status === "unknown" && (isAboutFile || (isAboutLink && own.status === "unknown"))) {
    return [
      undecided(
        path,
        `${path} is provided at run time, so its attributes and content were not checked`,
        "use a smoke test",
      ),
    ];
  }
  const differences = [
    ...(isAboutLink && own.status === "found" ? linkDifferences(own, expect) : []),
    ...(lookup.status === "found" ? attributeDifferences(view, lookup, expect) : []),
    ...(lookup.status === "found" ? contentDifferences(lookup, expect) : []),
  ];
  return differences.map(([aspect, what]) => ({
    rule: "file-mismatch",
    severity: "error",
    path,
    subject: aspect,
    distinct: what,
    message: `${path} ${what}`,
    hint: "correct the build, or the rule if the change is intended",
    evidence: lookup.status === "found" ? attributeHistory(view.tree, lookup) : [],
  }));
}

function* linkDifferences({ node }: Found, { target }: FileExpectation): Iterable<Difference> {
  if (node.type !== "symlink") yield ["type", `is a ${node.type}, not a symlink`];
  else if (target !== undefined && node.target !== target) yield ["target", `points to ${node.target}, not ${target}`];
}

function* attributeDifferences(view: View, { node }: Found, expect: FileExpectation): Iterable<Difference> {
  const { type, mode, anyModeBit, owner, group, minSize } = expect;
  const idOf = (name: string, named: number | undefined): number | undefined =>
    /^\d+$/.test(name) ? Number(name) : named;
  const isRoot = (name: string): number | undefined => (name === "root" ? 0 : undefined);

  if (type && type !== "symlink" && node.type !== type) yield ["type", `is a ${node.type}, not a ${type}`];
  if (mode !== undefined && node.mode !== mode)
    yield ["mode", `has mode ${formatMode(node.mode)}, not ${formatMode(mode)}`];
  if (anyModeBit !== undefined && (node.mode & anyModeBit) === 0) {
    yield ["mode", `has mode ${formatMode(node.mode)}, with no execute bit among ${formatMode(anyModeBit)}`];
  }
  if (owner && node.uid !== idOf(owner, accountsOf(view).find(({ name }) => name === owner)?.uid ?? isRoot(owner))) {
    yield ["owner", `is owned by uid ${node.uid}, not ${owner}`];
  }
  if (group && node.gid !== idOf(group, groupsOf(view).find(({ name }) => name === group)?.gid ?? isRoot(group))) {
    yield ["owner", `belongs to group ${node.gid}, not ${group}`];
  }
  if (minSize === undefined) return;
  if (node.type !== "file") yield ["size", `is a ${node.type}, which has no size`];
  else if (node.size < minSize) yield ["size", `has ${node.size} bytes, fewer than ${minSize}`];
}

function contentDifferences({ path, node }: Found, { content }: FileExpectation): Difference[] {
  if (!content) return [];
  if (node.type !== "file") return [["content", `is a ${node.type}, which has no content`]];
  enforce("contentSize", node.size, path);
  return unmetPatterns(readFile(node, 0, node.size).toString(), content).map((what) => ["content", what]);
}
