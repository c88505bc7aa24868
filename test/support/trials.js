// Real programs of this machine as image layers, and a trial start of them.
import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { findProgram } from "../../src/foundation/programs.ts";
import { accounts, GLIBC_LOADER } from "./bases.js";
import { image } from "./images.js";
import { saved } from "./scratch.js";
import { directory, program, symlink, tar } from "./tar.js";
import { IMAGE, manifest } from "./workloads.js";

/** Layers stay uncompressed, which saves seconds on large programs. */
export const plain = (layers, config) => image({ layers, compress: (bytes) => bytes, ...config });

export const busybox = () =>
  tar([
    ...accounts,
    directory("tmp", { mode: 0o1777 }),
    program("bin/busybox", readFileSync("/bin/busybox")),
    ..."sh cat cp env grep id ls mkdir nc sleep touch tr wget"
      .split(" ")
      .map((name) => symlink(`bin/${name}`, "busybox")),
  ]);

/** A program at `path`, with the libraries that it loads. */
export function installed(name, path = `usr/bin/${name}`) {
  const source = realpathSync(name.startsWith("/") ? name : findProgram(name));
  const listing = execFileSync("sh", ["-c", 'ldd "$0" 2>/dev/null || true', source], { encoding: "utf8" });
  // ldd does not list the loader of a program that needs no library.
  const libraries = [...new Set([GLIBC_LOADER, ...Array.from(listing.matchAll(/=> (\/\S+)/g), ([, each]) => each)])];
  // A library of a conda environment goes where the loader looks by default.
  const placeOf = (library) =>
    /^\/(usr\/)?lib/.test(library) ? library.slice(1) : `usr/lib/${library.split("/").at(-1)}`;
  return [program(path, readFileSync(source)), ...libraries.map((each) => program(placeOf(each), readFileSync(each)))];
}

/** The flags for a trial start of these workloads that waits `seconds`. */
export const trialFlags = (documents = [], seconds = 1) => [
  "--config",
  saved("rules.yaml", `version: 1\ntrial-start: true\ntrial-start-wait: ${seconds}\n`),
  ...(documents.length > 0 ? ["--workload", manifest(...documents), "--workload-image", IMAGE] : []),
];

export const trialChecks = ({ checks }) => checks.filter(({ name }) => name.startsWith("trial start"));

export const evidenceOf = ({ evidence = [] }, wanted) =>
  evidence.flatMap(({ label, text }) => (label === wanted ? text : [])).join("\n");
