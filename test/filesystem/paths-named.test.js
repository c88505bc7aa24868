import { expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { check, findingsOf } from "../support/gate.js";
import { file, program } from "../support/tar.js";

// conda's package cache has a site-packages folder for each package.
test.each([
  ["before", (own, cache) => [...own, ...cache]],
  ["after", (own, cache) => [...cache, ...own]],
])("a folder is found by its name when it comes %s hundreds of that name", async (_, inOrder) => {
  const own = ["os.py", "site-packages/web/__main__.py"].map((name) => file(`conda/lib/python3.12/${name}`));
  const cache = Array.from({ length: 300 }, (_, at) => file(`conda/pkgs/p${at}/site-packages/p${at}.py`));
  const layers = [[program("conda/bin/python", elf({ text: "\0Py_Main" })), ...inOrder(own, cache)]];
  const running = (module) => findingsOf({ layers, Cmd: ["/conda/bin/python", "-m", module] });
  expect(await running("web")).toEqual([]);
  expect(await running("gone")).toEqual(["error not-found gone"]);
});

test("among thousands of names, only the same name in any letter case is a near miss", async () => {
  const others = Array.from({ length: 20_000 }, (_, at) => file(`data/file-${at}`));
  const layers = [[program("server", elf()), file("opt/Notify.sh"), ...others, file("srv/notify.sh")]];
  const { findings } = await check({ layers, Cmd: ["/server"] }, { files: "/notify.sh" });
  expect(findings[0].evidence).toEqual([{ label: "near miss", text: "/srv/notify.sh, /opt/Notify.sh" }]);
});
