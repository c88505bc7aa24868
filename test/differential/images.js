// Each generator starts from an image that works, and changes it at random.
import { elf } from "../support/elf.js";
import { capability, directory, file, hardlink, opaque, program, symlink, whiteout } from "../support/tar.js";

const userOf = ({ pick }) => pick("", "", "app", "1000", "1000:0", "app:staff", "4242", "1000680000:0");

const attributesOf = ({ pick }) => ({
  mode: pick(0o755, 0o755, 0o755, 0o750, 0o700, 0o711, 0o644, 0o055, 0o705, 0o010),
  uid: pick(0, 0, 1000, 1000680000),
  gid: pick(0, 50, 1000),
});

/** Layers, links, modes and users. */
export function layered(random, { plain }) {
  const { pick, some, chance } = random;
  const first = [
    ...["srv", "srv/a", "srv/b"].map((name) => directory(name, chance(0.15) ? attributesOf(random) : {})),
    program("srv/a/run", plain),
    program("srv/b/run", plain),
    symlink("srv/current", pick("a", "/srv/b", "../srv/a", "b/../a")),
    symlink("srv/run", pick("current/run", "/srv/a/run", "current/../b/run")),
  ];
  const change = () => {
    const place = pick("srv/a", "srv/b", "srv/current");
    const parent = chance(0.5) ? [directory(place)] : [];
    return pick(
      () => [...parent, program(`${place}/run`, plain, attributesOf(random))],
      () => [...parent, file(`${place}/notes`, "text")],
      () => [...parent, whiteout(`${place}/run`)],
      () => [whiteout(place)],
      () => pick([...parent, opaque(place)], [...parent, program(`${place}/run`, plain), opaque(place)]),
      () => [directory(place, attributesOf(random))],
      () => [symlink(place, pick("a", "b", "/srv/a", "gone", "current"))],
      () => [file(place, "text")],
      () => [
        ...parent,
        program(`${place}/real`, plain),
        hardlink(`${place}/run`, `${place}/real`, attributesOf(random)),
      ],
      () => [...parent, symlink(`${place}/run`, pick("../a/run", "../b/run", "/usr/local/bin/server", "run"))],
      () => [whiteout(place), directory(place), file(`${place}/notes`, "text")],
    )();
  };
  const command = pick("/srv/run", "/srv/a/run", "/srv/current/run", "run", "./current/run");
  return {
    layers: [first, ...some(0, 2, change)],
    Entrypoint: [command],
    WorkingDir: command.startsWith(".") ? "/srv" : "/",
    User: userOf(random),
    Env: ["PATH=/srv/current:/srv/b"],
  };
}

/** Library layouts, under glibc and musl. */
export function linked(random, parts) {
  const { pick, chance, some } = random;
  const compiler = pick("gcc", "gcc", "musl-gcc");
  const pathsOf = () =>
    pick([], [`-Wl,--${pick("enable", "disable")}-new-dtags,-rpath,${pick("$ORIGIN/../lib", "/opt/x/lib")}`]);
  const home = pick("usr/lib", "usr/lib/x86_64-linux-gnu", "usr/local/lib", "opt/x/lib", "opt/x/lib");
  const place = () => (chance(0.8) ? home : pick("usr/lib", "usr/local/lib", "opt/x/lib", "usr/lib64"));
  const versions = pick(undefined, undefined, "v1", "v2");
  const shipped = {
    source: chance(0.12) ? "other.c" : "greet.c",
    versions: versions && pick(versions, versions, "v1"),
    paths: pathsOf(),
  };
  const decoy = () =>
    file(
      `${place()}/libgreet.so.1`,
      compiler === "gcc" ? pick(elf({ arch: "arm64", soname: "libgreet.so.1" }), "INPUT(libgreet.so.1.0)") : "text",
    );
  const libraries = [
    ...some(0, chance(0.3) ? 1 : 0, decoy),
    file(`${place()}/libgreet.so.1`, parts.greet(compiler, shipped), { mode: chance(0.1) ? 0o600 : 0o644 }),
    ...(chance(0.92) ? [file(`${place()}/libinner.so.2`, parts.inner(compiler))] : []),
  ];
  const unique = [...new Map(libraries.map((entry) => [entry.name, entry])).values()];
  const settings = [
    ...(chance(0.4) ? [file("etc/ld.so.cache", parts.cacheFor(unique, [`/${home}`], pick("new", "compat")))] : []),
    ...(chance(0.3)
      ? [file("etc/ld.so.conf", `/${home}\n`), file("etc/ld-musl-x86_64.path", pick(`/${home}\n`, "/lib:/opt/x/lib"))]
      : []),
  ];
  const privileges = pick({}, {}, {}, {}, { mode: 0o4755 }, { pax: capability(10) });
  const app = parts.app(compiler, { versions, paths: pathsOf(), binding: pick("now", "lazy") });
  return {
    layers: [
      [program("opt/x/bin/app", app, privileges), symlink("usr/bin/app", "/opt/x/bin/app"), ...unique, ...settings],
    ],
    Entrypoint: [pick("app", "/opt/x/bin/app")],
    User: pick("", "app"),
    Env: chance(0.4) ? [`LD_LIBRARY_PATH=/nowhere:/${place()}`] : [],
  };
}

/** How the kernel reads a file's first bytes, directly and through wrappers. */
export function formatted(random, { plain }) {
  const { pick, chance } = random;
  const line = pick(
    "/bin/sh",
    " /bin/sh -e",
    "/bin/bash -eu",
    "/bin/bash -e -u",
    "/usr/bin/env bash",
    "/usr/bin/env bash -e",
    "/usr/bin/env -S bash -e -u",
    "/usr/bin/env zsh",
    "/bin/zsh",
    "/opt/relay",
    "/opt",
    "/etc/passwd",
  );
  const script = `#!${line}\necho started\n`;
  const content = pick(
    script,
    script,
    script,
    script,
    script.replaceAll("\n", "\r\n"),
    `\uFEFF${script}`,
    "echo started\n",
    plain,
    plain.subarray(0, 2000),
    elf({ arch: "s390x" }),
    "<html><body>404</body></html>\n",
  );
  const wrapper = pick(
    [],
    [],
    [],
    ["env", "A=1"],
    ["timeout", "-s", "KILL", "20"],
    ["nohup"],
    ["sh", "-c"],
    ["bash", "-c"],
  );
  return {
    layers: [
      [
        symlink("usr/bin/sh", pick("dash", "bash")),
        program("opt/relay", '#!/bin/sh\nexec sh "$@"\n'),
        program("opt/app", content, chance(0.3) ? attributesOf(random) : {}),
      ],
    ],
    Entrypoint: [...wrapper, "/opt/app"],
    User: userOf(random),
  };
}
