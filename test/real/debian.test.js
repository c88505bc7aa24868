import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { brief, check, nameOf } from "../support/gate.js";
import { dockerArchive, image } from "../support/images.js";
import { docker, ENGINES, withReal } from "../support/services.js";
import { whiteout } from "../support/tar.js";

// Only bash builtins are used to list files: find and grep need a library that the second run removes.
const LDD_EVERYTHING = `shopt -s globstar
for path in /usr/**; do
  [[ -f $path && -x $path && ! -L $path && $path != *.so* && $(realpath "$path") = "$path" ]] || continue
  read -rn 4 magic <"$path"
  [[ $magic = ?ELF ]] || continue
  case $(ldd -r "$path" 2>&1) in
    *"not found"* | *"undefined symbol"*) echo "broken $path" ;;
    *) echo "fine $path" ;;
  esac
done`;

// Point IMAGEGATE_TEST_MINBASE at a larger root file system to compare its programs too.
withReal(["MINBASE", "DOCKER_CLASSIC"], "Debian", () => {
  const build = (...layers) =>
    image({ layers: [readFileSync(process.env.IMAGEGATE_TEST_MINBASE), ...layers], compress: (bytes) => bytes });
  const removed = ["libpcre2-8.so.0", "libz.so.1", "libcrypt.so.1"].map((name) =>
    whiteout(`usr/lib/x86_64-linux-gnu/${name}`),
  );

  test.each([
    ["as it is", []],
    ["with three libraries removed", removed],
  ])(
    "every ELF program agrees with ldd -r: %s",
    async (_, changes) => {
      const built = build(changes);
      await docker(ENGINES.classic, ["load"], { input: dockerArchive(built, ["debian:compared"]) });
      const lines = (
        await docker(ENGINES.classic, [
          "run",
          "--rm",
          "--network",
          "none",
          "debian:compared",
          "bash",
          "-c",
          LDD_EVERYTHING,
        ])
      ).split("\n");
      const real = new Map(lines.map((line) => [line.slice(line.indexOf(" ") + 1), line.startsWith("broken")]));

      const { checks, findings } = await check(nameOf(built), { executables: [...real.keys()] });
      const predicted = checks
        .filter(({ name }) => name.startsWith("executable "))
        .map(({ name, status, findings: found }) => [
          name.slice(11),
          status === "failed" || found.some((at) => findings[at].rule === "missing-symbol"),
        ]);
      process.stderr.write(`ldd -r: ${real.size} programs, ${[...real.values()].filter(Boolean).length} broken\n`);
      expect(real.size).toBeGreaterThan(300);
      expect([...real.values()].includes(true)).toBe(changes.length > 0);
      expect(new Map(predicted)).toEqual(real);
    },
    600_000,
  );

  test("its scripts and programs cause no error", async () => {
    const report = await check(build(), { "run-as": "0", executables: ["/usr/bin/*", "/usr/sbin/*"] });
    expect(brief(report).filter((line) => !/^(warning|notice undecided) /.test(line))).toEqual([]);
  });
});
