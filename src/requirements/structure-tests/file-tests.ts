import { posix } from "node:path";
import { providedAt } from "../../domain/container.ts";
import type { Need } from "../../domain/results.ts";
import { View } from "../../filesystem/view.ts";
import { rooted } from "../../foundation/names.ts";
import type { FileExpectation, Requirement } from "../model.ts";
import { compilePattern } from "../pattern.ts";
import type { Fields } from "./fields.ts";
import { invalid, needOf, patternsOf, type Suite, substitute, type Target, type Test } from "./suite.ts";

/** The docker driver looks into a container, where the engine has added these. */
const FROM_THE_ENGINE =
  "/.dockerenv /dev /dev/console /dev/pts /dev/shm /etc /etc/hostname /etc/hosts /etc/mtab /etc/resolv.conf /proc /sys".split(
    " ",
  );

const EXECUTE_BITS = new Map([
  ["owner", 0o100],
  ["group", 0o010],
  ["other", 0o001],
  ["any", 0o111],
]);

function isFromEngine(path: string, { volumes }: Target): boolean {
  return [...FROM_THE_ENGINE, ...volumes].some((each) => posix.resolve(each) === posix.resolve(path));
}

function fileRequirement(
  need: Need,
  path: string,
  target: Target,
  follow: boolean,
  expect: FileExpectation,
): Requirement {
  const isAdded = isFromEngine(path, target) && new View(target.tree).lookup(path).status === "missing";
  const container = { ...target.container, mounts: isAdded ? [providedAt(path)] : [] };
  return {
    kind: "file",
    name: need.by,
    need,
    pattern: path,
    literal: true,
    readable: false,
    container,
    follow,
    expect,
  };
}

export function existenceTests(suite: Suite): (Test | undefined)[] {
  const keys = [
    "name",
    "path",
    "shouldExist",
    "permissions",
    ...(suite.isVersion2 ? ["uid", "gid", "isExecutableBy"] : []),
  ];
  return suite.root.mappings("fileExistenceTests", keys).map((test): Test | undefined => {
    const [need, written, shouldExist, expect] = [
      needOf(test),
      test.text("path"),
      test.flag("shouldExist", true),
      expectationOf(test, suite),
    ];
    if (!test.text("name") || !written) return invalid(suite, test, "file-mismatch", "it needs a name and a path");
    return (target) => {
      const path = rooted(suite.isVersion2 ? substitute(written, target.globals) : written);
      const impossible = (why: string): Requirement[] => [
        { kind: "impossible", name: need.by, need, rule: "file-mismatch", why },
      ];
      if (shouldExist)
        return typeof expect === "string" ? impossible(expect) : [fileRequirement(need, path, target, false, expect)];
      if (isFromEngine(path, target)) return impossible(`every container has ${path}`);
      return [{ kind: "absent", name: need.by, need, pattern: path, literal: true }];
    };
  });
}

/** A string says why no file can meet the test. */
function expectationOf(test: Fields, { isVersion2 }: Suite): FileExpectation | string {
  const id = (key: string): string | undefined =>
    isVersion2 && test.integer(key, -1) !== -1 ? String(test.integer(key)) : undefined;
  const [permissions, executableBy] = [test.text("permissions"), test.text("isExecutableBy")];
  const expect: FileExpectation = { owner: id("uid"), group: id("gid"), anyModeBit: EXECUTE_BITS.get(executableBy) };
  if (executableBy && !expect.anyModeBit) return `isExecutableBy is "${executableBy}", not owner, group, other or any`;
  if (!permissions) return expect;

  // Go's notation: letters for the type and the special bits, and then nine plain ones.
  const [, prefix, bits] = /^(-|(?=[dLugt])[dL]?u?g?t?)((?:[r-][w-][x-]){3})$/.exec(permissions) ?? [];
  if (!prefix || !bits)
    return `no file has the permissions "${permissions}": 4755 is written urwxr-xr-x, and 1777 dtrwxrwxrwx`;
  const flags = [..."ugt"].map((letter) => (prefix.includes(letter) ? letter : "-")).join("");
  const mode = Number.parseInt((flags + bits).replace(/[^-]/g, "1").replaceAll("-", "0"), 2);
  return { ...expect, mode, type: prefix.startsWith("d") ? "directory" : prefix.startsWith("L") ? "symlink" : "file" };
}

export function contentTests(suite: Suite): (Test | undefined)[] {
  return suite.root
    .mappings("fileContentTests", ["name", "path", "expectedContents", "excludedContents"])
    .map((test): Test | undefined => {
      const [path, content] = [test.text("path"), patternsOf(test, "expectedContents", "excludedContents")];
      if (!test.text("name") || !path) return invalid(suite, test, "file-mismatch", "it needs a name and a path");
      return (target) => [fileRequirement(needOf(test), rooted(path), target, true, { content })];
    });
}

export function licenceTests({ root }: Suite): Test[] {
  return root.mappings("licenseTests", ["debian", "files"]).map((test): Test => {
    const content = { matches: [], notMatches: [compilePattern("(?i)AGPL|WTFPL")] };
    const need = { by: "licence test", source: test.source };
    const [files, isDebian] = [test.texts("files").map((path) => rooted(path)), test.flag("debian")];
    return (target) => {
      const docs = new View(target.tree).lookup("/usr/share/doc");
      const folders =
        isDebian && docs.status === "found" && docs.node.type === "directory" ? [...docs.node.children] : [];
      const packages = folders.filter(([name, node]) => node.type === "directory" && name !== "libgnutls30");
      const copyrights = [...files, ...packages.map(([name]) => `/usr/share/doc/${name}/copyright`)];
      return [
        ...(isDebian ? [fileRequirement(need, "/usr/share/doc", target, true, { type: "directory" })] : []),
        ...copyrights.map((path) => ({
          ...fileRequirement(need, path, target, true, { content }),
          name: `licence ${path}`,
        })),
      ];
    };
  });
}
