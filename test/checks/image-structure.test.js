import { expect, test } from "vitest";
import { brief, cli } from "../support/gate.js";
import { dockerArchive, image } from "../support/images.js";
import { docker, ENGINES, withReal } from "../support/services.js";
import { file, hardlink } from "../support/tar.js";
import { zstdFrame } from "../support/zstd.js";

const stacked = (depth) => image({ layers: Array.from({ length: depth }, (_, at) => [file("a", `${depth} ${at}`)]) });
const findings = async (target) => brief((await cli(target, ["--file", "/a"])).report);

test("ignoring not-found does not let through a layer that cannot be unpacked", async () => {
  const layers = [[file("a")], [hardlink("b", "a")]];
  const { code, report } = await cli({ layers }, ["--file", "/a", "--ignore", "not-found"]);
  expect([code, brief(report)]).toEqual([1, ["error broken-layer /b"]]);
});

test("more than 125 layers are a warning", async () => {
  expect(await findings(stacked(125))).toEqual([]);
  expect(await findings(stacked(126))).toEqual(["warning broken-layer layers depth"]);
});

withReal(["DOCKER_CLASSIC"], "Docker's classic store", () => {
  test("takes 125 layers, and refuses 126", async () => {
    const load = (depth) => docker(ENGINES.classic, ["load"], { input: dockerArchive(stacked(depth), ["deep:v1"]) });
    await load(125);
    await docker(ENGINES.classic, ["rmi", "deep:v1"]);
    await expect(load(126)).rejects.toThrow("max depth exceeded");
  });
});

test("zstd layers are one notice", async () => {
  const layers = [[file("a")], [file("b")]];
  expect(await findings({ layers, compress: zstdFrame })).toEqual(["notice unportable-layer layers zstd"]);
});
