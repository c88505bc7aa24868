import { expect, test } from "vitest";
import { build, compare, copy, debian, removed, rootfs, run, since, tool } from "../../support/builds.js";
import { file, program, symlink } from "../../support/tar.js";

const app = tool("app");
const nop = (step) => `/bin/sh -c #(nop) ${step}`;
const [OLD, NEW, SOON] = ["2025-01-01T00:00:00Z", "2025-03-01T00:00:00Z", "2025-03-01T00:00:09Z"];
const database = file("var/lib/dpkg/status", " ".repeat(100_001));
const script = (path, text = "") => program(path, `#!/bin/sh\n${text}\n`);

/** Each history is built twice: with the entries `x`, and without. */
const without = (steps, x, config) => compare(build(steps(x), config), build(steps([]), config));

test.each([
  ["BuildKit's COPY", (x) => [...debian(), copy(app, ...x)]],
  [
    "the classic builder's",
    (x) => [[nop("ADD file:1 in / "), rootfs()], [nop(' CMD ["bash"]')], [nop("COPY dir:2 in / "), [app, ...x]]],
  ],
  [
    "a COPY, and then a chmod beside an install",
    (x) => [...debian(), copy(app, ...x), run("apt-get install -y jq && chmod +x /usr/bin/x", database, ...x)],
  ],
  ["a download", (x) => [...debian(), copy(app), run("curl -o /usr/bin/x https://example.com/x", ...x)]],
  [
    "a COPY before an early ENTRYPOINT",
    (x) => [...debian(), copy(app, ...x), ['ENTRYPOINT ["/app"]'], copy(file("a"))],
  ],
  [
    "a COPY before a CMD and a WORKDIR",
    (x) => [...debian(), copy(app, ...x), ['CMD ["a"]'], ["WORKDIR /w", [file("w/a")]]],
  ],
  ["buildah's one layer", (x) => [...debian(), [nop("COPY dir:2 in / ")], [nop('ENTRYPOINT ["/app"]'), [app, ...x]]]],
  [
    "a COPY on UBI, whose CMD comes before its layer",
    (x) => [[nop("ADD file:1 in / ")], [nop('CMD ["/bin/bash"]')], ["/bin/sh -c mv a b", rootfs()], copy(app, ...x)],
  ],
  [
    "ko",
    (x) => [
      ["apko", rootfs()],
      ["ko build ko://example.com/app", [app, ...x]],
    ],
  ],
  ["jib", (x) => [...debian(), ["jib-maven-plugin:3.4.0", [app, ...x]]]],
  [
    "Bazel",
    (x) => [
      ["bazel build //base", rootfs()],
      ["bazel build //app", [app, ...x]],
    ],
  ],
  ["anything with no distribution under it", (x) => [["", [app, ...x]], ["USER 1"]]],
])("own, even in /usr/bin: %s", async (_, steps) => {
  expect(await without(steps, [tool("usr/bin/x")])).toEqual(removed("error", "/usr/bin/x"));
});

test.each([
  [
    "python, which builds and sets CMD",
    (x) => [...debian(), run("make install", ...x), ['CMD ["python3"]'], copy(app)],
  ],
  [
    "node, which copies",
    (x) => [...debian(), copy(...x), ['ENTRYPOINT ["e"]'], ['CMD ["node"]'], copy(app), ['ENTRYPOINT ["/app"]']],
  ],
  [
    "an older build whose ENTRYPOINT is kept",
    (x) => [...debian(), [...copy(app, ...x), OLD], ['ENTRYPOINT ["/app"]'], [...copy(file("a")), NEW]],
  ],
  ["a copied root file system", (x) => [copy(...rootfs(...x)), copy(app)]],
  [
    "an older build with no command",
    (x) => [...debian(), [...run("tar xf jre.tar", file("b"), ...x), OLD], [...copy(app), NEW]],
  ],
  ["distroless", (x) => [["bazel build ...", rootfs()], ["bazel build ...", [file("b"), ...x]], copy(app)]],
  [
    "a second squashed layer",
    (x) => [
      ...debian(),
      [nop("COPY dir:1 in / ")],
      [nop('CMD ["usage"]')],
      [nop("LABEL a=b"), [file("b"), ...x]],
      copy(app),
    ],
  ],
  ["one whose files the build chmods", (x) => [...debian(...x), copy(app), run("chmod -R g=u /usr/local", ...x)]],
])("the base image's, even in /usr/local: %s", async (_, steps) => {
  expect(await without(steps, [tool("usr/local/bin/x"), file("opt/docs/a")])).toEqual(
    removed("notice", "packaged programs"),
  );
});

test("a flattened image is no base image", async () => {
  const steps = (x) => [copy(...rootfs(app, ...x)), copy(file("LICENSE"))];
  expect(await without(steps, [tool("usr/local/bin/x")])).toEqual(removed("error", "/usr/local/bin/x"));
});

test("a CMD within one build ends no base image", async () => {
  const steps = (x) => [...debian(), [...copy(app, ...x), NEW], ['CMD ["a"]'], [...copy(file("a")), SOON]];
  expect(await without(steps, [tool("usr/bin/x")], { Cmd: ["a"] })).toEqual(removed("error", "/usr/bin/x"));
});

const record = file("usr/local/lib/python3.12/site-packages/x-1.dist-info/RECORD", "../../../bin/x,sha256=a,1\n");
test.each([
  ["apt", (x) => [run("apt-get update && apt-get install -y curl make", database, ...x)], [tool("usr/local/bin/x")]],
  ["pip", (x) => [run("pip install --no-cache-dir -r r.txt", ...x)], [script("usr/local/bin/x")]],
  ["pip, beside a download", (x) => [run("pip install x && curl -O u", ...x)], [tool("usr/local/bin/x"), record]],
  ["pip, in a builder stage", (x) => [copy(record, ...x)], [script("usr/local/bin/x")]],
  ["pip, with no record", (x) => [copy(file("a"), ...x)], [script("usr/local/bin/x", "sys.argv[0] = re.sub(")]],
  [
    "npm",
    (x) => [run("npm i -g x; curl -O u", tool("usr/local/lib/node_modules/x/x"), ...x)],
    [symlink("usr/local/bin/x", "../lib/node_modules/x/x")],
  ],
  ["conda", (x) => [copy(file("opt/env/conda-meta/history"), ...x)], [tool("opt/env/bin/x")]],
  ["a copied root file system", (x) => [copy(database, ...x)], [tool("usr/bin/x")]],
])("a package's: %s", async (_, steps, x) => {
  expect(await without((each) => [...debian(), copy(app), ...steps(each)], x)).toEqual(
    removed("notice", "packaged programs"),
  );
});

test("a download beside an install is the image's own", async () => {
  const steps = (x) => [...debian(), copy(app), run("apt-get install -y curl && curl -O u", database, ...x)];
  expect(await without(steps, [tool("usr/local/bin/x"), tool("usr/bin/curl")])).toEqual([
    ...removed("error", "/usr/local/bin/x"),
    ...removed("notice", "packaged programs"),
  ]);
});

test("packaged programs are a warning if their install step is gone, or an own program names one", async () => {
  const before = build([...debian(), copy(app), run("apt-get install -y iproute2", database, tool("usr/bin/ip"))]);
  expect(await compare(before, build([...debian(), copy(app)]))).toEqual(removed("warning", "packaged programs"));

  const caller = copy(tool("app", "\0/bin/ip\0"));
  const { findings } = await since(build([...debian(tool("usr/bin/ip")), caller]), build([...debian(), caller]));
  expect(findings).toMatchObject([{ severity: "warning", evidence: [{ text: "the program /app (/usr/bin/ip)" }] }]);
});

test("an own layer that both releases share stays the image's own", async () => {
  const shared = copy(app, tool("usr/bin/x"));
  const now = build([...debian(), shared, run("rm /usr/bin/x", file("usr/bin/.wh.x"))]);
  expect(await compare(build([...debian(), shared]), now)).toEqual(removed("error", "/usr/bin/x"));
});
