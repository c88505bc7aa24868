// Images with a history, written as the steps of a build.
import { userland } from "./bases.js";
import { elf } from "./elf.js";
import { brief, check, nameOf } from "./gate.js";
import { image } from "./images.js";
import { file, program } from "./tar.js";

/** A step is `[created_by, entries, created]`. One without entries makes no layer. */
export function build(steps, config) {
  return image({
    layers: steps.flatMap(([, entries]) => (entries ? [entries] : [])),
    history: steps.map(([created_by, entries, created]) => ({ created_by, created, empty_layer: !entries })),
    Entrypoint: ["/app"],
    ...config,
  });
}

export const tool = (path, text = "") => program(path, elf({ text }));
export const rootfs = (...more) => [
  ...userland(),
  file("etc/os-release", "ID=debian\n"),
  file("var/lib/dpkg/status", " ".repeat(100_000)),
  ...more,
];
export const debian = (...more) => [["ADD rootfs.tar.xz / # buildkit", rootfs(...more)], ['CMD ["bash"]']];
export const copy = (...entries) => ["COPY out/ / # buildkit", entries];
export const run = (command, ...entries) => [`RUN /bin/sh -c ${command} # buildkit`, entries];

/** Debian, with a program at /app and these entries copied in. */
export const release = (entries, config) => build([...debian(), copy(tool("app"), ...entries)], config);

export const since = (before, now, inputs) => check(now, { baseline: nameOf(before), ...inputs });
export const compare = async (...args) => brief(await since(...args));
export const removed = (severity, ...paths) => paths.map((path) => `${severity} removed-since-baseline ${path}`);
