// Releases that do not work, each with its fix. They are modelled on kinds of fault that projects have reported, and
// use the real BusyBox, Python, Node and kube-scheduler. The choice of cases is model-made, and is no random sample.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { elf } from "./elf.js";
import { file, program, tar } from "./tar.js";
import { busybox, installed } from "./trials.js";

const SERVE = "#!/bin/sh\nexec sleep 60\n";
const SERVE_PYTHON = "\nimport time\ntime.sleep(60)\n";

function pythonFiles() {
  const library = execFileSync("/usr/bin/python3", ["-c", "import os; print(os.path.dirname(os.__file__))"])
    .toString()
    .trim();
  const modules = ["", "encodings", "collections", "re"].flatMap((folder) =>
    readdirSync(join(library, folder))
      .filter((name) => name.endsWith(".py"))
      .map((name) => join(library, folder, name)),
  );
  return [
    ...installed("/usr/bin/python3", "usr/bin/python3"),
    ...modules.map((path) => file(path.slice(1), readFileSync(path))),
  ];
}

/**
 * Each case makes `{ layers, config, container, pod }` for the broken release or for the fixed one.
 * The previous release is the fixed image.
 */
export function brokenReleases() {
  const [shell, files] = [busybox(), pythonFiles()];
  const [python, node, scheduler] = [
    files,
    installed(process.execPath, "usr/bin/node"),
    installed("kube-scheduler"),
  ].map(tar);
  const script = (entries, more) => ({ layers: [shell, entries], config: { Entrypoint: ["/app/run"] }, ...more });
  const service = (code, entries = [], more = {}) => ({
    layers: [shell, python, [file("app/main.py", code + SERVE_PYTHON), ...entries]],
    config: { Entrypoint: ["python3", "/app/main.py"], User: "1000" },
    ...more,
  });
  const run = program("app/run", SERVE);
  const scratch = (mountPath) => ({ volumeMounts: [{ name: "scratch", mountPath }] });
  const pod = { volumes: [{ name: "scratch", emptyDir: {} }] };

  return {
    "a script that the pod calls was left out": (broken) =>
      script([run, ...(broken ? [] : [program("app/notify.sh", SERVE)])], {
        container: { command: ["sh", "-c", "/app/notify.sh"] },
      }),
    "the entrypoint lost its x bit": (broken) => script([{ ...run, mode: broken ? 0o644 : 0o755 }]),
    "the entrypoint has Windows line endings": (broken) =>
      script([program("app/run", broken ? SERVE.replaceAll("\n", "\r\n") : SERVE)]),
    "the new base image has no bash": (broken) =>
      script([program("app/run", broken ? SERVE.replace("sh", "bash") : SERVE)]),
    "the binary was built for another CPU": (broken) =>
      script([broken ? program("app/run", elf({ arch: "arm64" })) : run]),
    "only another user may run the binary": (broken) =>
      script([{ ...run, mode: 0o700, uid: broken ? 999 : 1000 }], {
        container: { securityContext: { runAsUser: 1000 } },
      }),
    "runAsNonRoot meets a user by name": (broken) =>
      script([run], {
        config: { Entrypoint: ["/app/run"], User: broken ? "app" : "1000" },
        container: { securityContext: { runAsNonRoot: true } },
      }),
    "a probe calls a tool that is gone": (broken) =>
      script([run], { container: { livenessProbe: { exec: { command: [broken ? "curl" : "wget", "localhost"] } } } }),
    "a volume hides the program": (broken) => script([run], { container: scratch(broken ? "/app" : "/cache"), pod }),
    "a shared library was not copied": (broken) => {
      const fixed = service("");
      return broken
        ? {
            ...fixed,
            layers: fixed.layers.with(
              1,
              files.filter(({ name }) => !name.includes("libz.")),
            ),
          }
        : fixed;
    },
    "the chart passes a flag that the controller dropped": (broken) => ({
      layers: [scheduler],
      config: { Entrypoint: ["kube-scheduler"], User: "65532" },
      container: { args: ["--leader-elect=false", ...(broken ? ["--address=0.0.0.0"] : [])] },
    }),
    "a subcommand was renamed": (broken) =>
      service(
        `import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument("command", choices=["${broken ? "serve" : "run"}"])\nparser.parse_args()`,
        [],
        { container: { args: ["run"] } },
      ),
    "a new Python dependency was not installed": (broken) => service(broken ? "import requests" : ""),
    "a library no longer has a function": (broken) =>
      service("from words import quote", [file("app/words.py", `def ${broken ? "escape" : "quote"}(): pass`)]),
    "a Node package is only a devDependency": (broken) => ({
      layers: [node, [file("app/main.js", `${broken ? 'require("dotenv");' : ""}setTimeout(() => {}, 60000)`)]],
      config: { Cmd: ["node", "/app/main.js"] },
    }),
    "a cache is written to a read-only root": (broken) =>
      service('open("/tmp/cache", "w")', [], {
        container: { securityContext: { readOnlyRootFilesystem: true }, ...(broken ? {} : scratch("/tmp")) },
        pod,
      }),
    "the user may not write its pid file": (broken) => service(`open("${broken ? "/app" : "/tmp"}/pid", "w")`),
    "the server goes into the background": (broken) => service(broken ? "import os\nif os.fork(): os._exit(0)" : ""),
    "the code crashes while it starts": (broken) =>
      service(`limits = {"cpu": 1}\nlimits["${broken ? "cpus" : "cpu"}"]`),
    "the program needs a variable that the pod does not set": (broken) =>
      service(broken ? 'import os\nos.environ["REGION_NAME"]' : ""),
    "a module is imported only for the first request": (broken) =>
      service(`def handle():\n  import ${broken ? "requests" : "os"}`),
    "it crashes after it has reached its database": (broken) =>
      service(`import socket\nsocket.create_connection(("127.0.0.1", 5432))\n${broken ? "1 / 0" : ""}`),
  };
}
