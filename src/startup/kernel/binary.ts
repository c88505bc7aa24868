import { type Fault, hasError, undecided } from "../../domain/findings.ts";
import type { Named } from "../../filesystem/named.ts";
import { readFile } from "../../filesystem/nodes.ts";
import type { Located } from "../../filesystem/view.ts";
import { platformName } from "../../oci/platform.ts";
import { describeMode } from "../access/permissions.ts";
import { isKnownArchitecture } from "../elf/architectures.ts";
import { cpuLevelOf, goSettingsOf } from "../elf/cpu-level.ts";
import { type Elf, ET, elfOf, guarded, isElf, PF } from "../elf/elf.ts";
import { wasDeleted } from "../files/history.ts";
import { unreadable } from "../loader/binding.ts";
import { dynamicOf } from "../loader/libraries.ts";
import { link } from "../loader/link.ts";
import type { Process } from "../process/process.ts";
import type { Subject } from "../process/subject.ts";
import { openForExec } from "./execve.ts";
import { HEAD_SIZE, identify, notAProgram, parseShebang } from "./formats.ts";
import { checkFileCapabilities, privilegesOf } from "./privileges.ts";

const LOADER_VARIABLES = ["LD_LIBRARY_PATH", "LD_PRELOAD", "LD_BIND_NOW"];

/** All that happens to an ELF program from execve to `main`. */
export function checkBinary(file: Named, process: Process): Fault[] {
  // A script calls the same few programs many times, and linking is the costly part of following it.
  const { world, user, cwd, env } = process;
  const key = JSON.stringify([file.asked, user.uid, user.gid, cwd, LOADER_VARIABLES.map((name) => env.get(name))]);
  const faults = world.checkedBinaries.get(key) ?? examine(file, process);
  if (!hasError(faults)) world.checkedBinaries.set(key, faults);
  return faults;
}

function examine(file: Named, process: Process): Fault[] {
  const elf = elfOf(file.node);
  if (elf instanceof Error) return [unreadable(file.asked, elf)];
  const faults = checkArchitecture(file.asked, elf, process.subject);
  if (hasError(faults)) return faults;
  const rest = guarded(() => checkKind(file.asked, elf) ?? load(file, elf, process));
  return [...faults, ...(rest instanceof Error ? [unreadable(file.asked, rest)] : rest)];
}

/** The checks that hold in any container that a program is copied to: its kind, its x bit and its architecture. */
export function checkPortable({ path, node }: Located, subject: Subject, mayGainX: boolean): Fault[] {
  if (node.type !== "file")
    return [notAProgram(path, { what: "is not a regular file", hint: "copy the program itself" })];
  if ((node.mode & 0o111) === 0 && !mayGainX) {
    const message = `${path} is copied for another container to run, but is not executable (${describeMode(node)})`;
    return [{ rule: "not-executable", severity: "error", path, message, hint: `chmod +x ${path} in the build` }];
  }
  const head = readFile(node, 0, HEAD_SIZE);
  if (!isElf(head))
    return parseShebang(head) || identify(node).kind.endsWith("script") ? [] : [notAProgram(path, identify(node))];
  const elf = elfOf(node);
  return elf instanceof Error ? [unreadable(path, elf)] : checkArchitecture(path, elf, subject);
}

function checkArchitecture(path: string, { architecture: { name } }: Elf, { image: { platform } }: Subject): Fault[] {
  if (name === platform.architecture || (name === "386" && platform.architecture === "amd64")) return [];
  if (!isKnownArchitecture(platform.architecture) && !isKnownArchitecture(name)) {
    return [
      undecided(
        path,
        `imagegate cannot tell whether ${path} is built for ${platform.architecture}`,
        "check the start with trial-start or a smoke test",
      ),
    ];
  }
  const runsOnSome = name === "arm" && platform.architecture === "arm64";
  return [
    {
      rule: "wrong-architecture",
      severity: runsOnSome ? "warning" : "error",
      path,
      subject: name,
      message: `${path} is built for ${name}, but this image is ${platformName(platform)}${runsOnSome ? ": not all such CPUs run it" : ""}`,
      hint: "build or download it for the target: declare ARG TARGETARCH in the stage, and use it (GOARCH=$TARGETARCH)",
    },
  ];
}

function checkKind(path: string, elf: Elf): Fault[] | undefined {
  const is = (what: string, hint: string): Fault[] => [notAProgram(path, { what: `is ${what}, not a program`, hint })];
  if (elf.type === ET.REL) return is("an object file", "link it: remove -c from the compiler's options");
  if (elf.type !== ET.EXEC && elf.type !== ET.DYN)
    return is("a core dump or other ELF file", "copy the program itself");
  const hasCode = ((elf.segmentAt(elf.entry)?.flags ?? 0) & PF.X) !== 0 || elf.architecture.name === "ppc64";
  if (elf.type === ET.DYN && elf.entry === 0) return is("a shared library", "name the program that loads it");
  if (!hasCode)
    return is(
      "damaged, or has only debug symbols: it is an ELF file with no code at its entry point",
      "copy the program itself",
    );
  const dynamic = elf.interpreter === undefined ? dynamicOf(elf.file) : undefined;
  const isLibrary = dynamic && !(dynamic instanceof Error) && dynamic.needed.length > 0;
  return isLibrary ? is("a shared library", "name the program that loads it") : undefined;
}

function load(file: Named, elf: Elf, process: Process): Fault[] {
  const faults = [...checkFileCapabilities(file, process), ...checkCpuLevel(file.asked, elf, process, true)];
  const { interpreter } = elf;
  if (interpreter === undefined) return faults;
  const loader = openForExec(interpreter, process.view.lookup(interpreter, { cwd: process.cwd }), process);
  if (!loader) return faults;
  if ("rule" in loader)
    return [
      ...faults,
      loader.rule === "not-found" ? missingLoader(file, loader, process) : { ...loader, chain: [file.asked] },
    ];

  const loaderElf = elfOf(loader.node);
  if (loaderElf instanceof Error || loaderElf.architecture.name !== elf.architecture.name) {
    const problem = loaderElf instanceof Error ? loaderElf.message : `is built for ${loaderElf.architecture.name}`;
    const fault = notAProgram(interpreter, { what: problem, hint: "" });
    return [...faults, missingLoader(file, fault, process)];
  }
  const { user, isSecure } = privilegesOf(file.node, process);
  const linked = link(process.with({ user }), file, loader, isSecure);
  const levels = linked.libraries.flatMap(({ path, dynamic }) => checkCpuLevel(path, dynamic.elf, process, false));
  return [...faults, ...linked.faults, ...levels];
}

function missingLoader({ asked, node }: Named, cause: Fault, { view, subject }: Process): Fault {
  const wantsMusl = cause.path.includes("musl");
  const has = (pattern: RegExp): boolean =>
    ["/lib", "/lib64"]
      .map((path) => view.lookup(path))
      .some(
        (found) =>
          found.status === "found" &&
          found.node.type === "directory" &&
          [...found.node.children.keys()].some((name) => pattern.test(name)),
      );
  const mismatch = has(wantsMusl ? /^ld(-linux|64)/ : /^ld-musl/)
    ? `it was built for ${wantsMusl ? "musl" : "glibc"}, and this image has ${wantsMusl ? "glibc" : "musl"}: `
    : "";
  const statically = goSettingsOf(node)
    ? "build with CGO_ENABLED=0"
    : "link it statically (for Go, build with CGO_ENABLED=0)";
  const wasLost = wasDeleted(view, view.lookup(cause.path));
  return {
    rule: "missing-interpreter",
    severity: "error",
    path: asked,
    subject: cause.path,
    message: `${asked} is dynamically linked and needs its loader, but ${cause.message}`,
    hint: wasLost
      ? cause.hint
      : `${mismatch}${statically}, or use a base image with ${wantsMusl ? "musl" : "glibc"} for ${subject.image.platform.architecture}`,
    evidence: cause.evidence ?? [],
  };
}

/** x86-64-v2 is assumed: several distributions require it of every program. */
function checkCpuLevel(path: string, elf: Elf, { subject }: Process, mayBeGo: boolean): Fault[] {
  const { platform } = subject.image;
  const needed = elf.architecture.name === platform.architecture ? cpuLevelOf(elf, mayBeGo) : undefined;
  const promised = Math.max(Number(platform.variant.slice(1)) || 0, 2);
  const tuned = Number(/\/glibc-hwcaps\/x86-64-v(\d)\//.exec(path)?.[1] ?? 0);
  if (!needed || Math.max(needed.level, tuned) <= promised) return [];
  const name = tuned > needed.level ? `x86-64-v${tuned}` : needed.name;
  return [
    {
      rule: "cpu-level",
      severity: "warning",
      path,
      subject: name,
      message: `${path} needs ${name}, but ${platformName(platform)} is also pulled on older CPUs, where it crashes`,
      hint: `lower ${needed.setting} in the build, or keep a plain build and add this one as ${platform.os}/${platform.architecture}/v${Math.max(needed.level, tuned)}`,
    },
  ];
}
