// The outputs follow what the real programs print. The expected verdicts are model-labelled.
import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { describe, expect, test } from "vitest";
import { makeAuthority } from "../../src/containers/certificates.ts";
import { launchOf } from "../../src/containers/launch.ts";
import { FakeCluster } from "../../src/trial/fake-cluster.ts";
import { examine } from "../../src/trial/platform-trial.ts";
import { needsBaseline, verdictOf } from "../../src/trial/verdict.ts";
import { userland } from "../support/bases.js";
import { nameOf, planned } from "../support/gate.js";
import { file } from "../support/tar.js";
import { container, deployment, IMAGE, manifest } from "../support/workloads.js";

const built = nameOf({ layers: [[...userland(), file("app/main")]], Cmd: ["server"], WorkingDir: "/app" });

const cluster = new FakeCluster(await makeAuthority("test"));

/** The last container of a workload, or with null the image's own command. */
function prepared(workload = deployment(), inputs = {}) {
  const given = {
    "trial-start": true,
    ...(workload && { workloads: manifest(workload), "workload-images": IMAGE }),
    ...inputs,
  };
  return planned(built, given, ({ subject, pods: [pod] }) => {
    const last = pod.containers.at(-1);
    const launch = launchOf(pod, last, subject, cluster);
    return { group: { pod, containers: [last] }, subject, launch, config: subject.image.config };
  });
}

/** An ending is the text of stderr, or `{ stderr, stdout, code }`. The code null means that it stays up. */
function tried(setting, ending) {
  const { stderr = "", stdout = "", code = 1 } = typeof ending === "string" ? { stderr: ending } : ending;
  const attempt = {
    exit: code === null ? undefined : { code },
    stderr: { text: stderr },
    stdout: { text: stdout },
    incomplete: [],
  };
  return examine(setting.group, setting.subject, [setting.launch], [attempt])[0];
}

function severityOf(setting, ending, baseline) {
  const now = tried(setting, ending);
  const before = baseline !== undefined && needsBaseline(now) ? tried(setting, baseline) : undefined;
  return verdictOf(now, before, setting.config)?.severity ?? "verified";
}

const UP = { code: null };
const NO_CLUSTER = 'Get "https://127.0.0.1:443/api": dial tcp 127.0.0.1:443: connect: connection refused';
const python = (last, source = "main()") =>
  `Traceback (most recent call last):\n  File "/app/main.py", line 1, in <module>\n    ${source}\n${last}\n`;
const node = (message) =>
  `node:internal/modules/cjs/loader:1210\n  throw err;\n  ^\n\n${message}\n    at Module._load (node:internal/modules/cjs/loader:1038:27) {\n  code: 'X'\n}\n\nNode.js v20.20.2\n`;
const java = (message) => `Exception in thread "main" ${message}\n\tat M.main(M.java:1)\n`;
const go = (message, frame = "main.main()") =>
  `panic: ${message}\n\ngoroutine 1 [running]:\nexample.com/lib.Must(0x1)\n\t/src/lib.go:3 +0x1\n${frame}\n\t/src/main.go:6 +0x7e\n`;
const rust = (message) =>
  `\nthread 'main' (7) panicked at src/main.rs:1:91:\n${message}\nnote: run with \`RUST_BACKTRACE=1\` environment variable to display a backtrace\n`;
const secret = { env: [{ name: "API_KEY", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }] };
const mounting = (mountPath, source, main) =>
  deployment({ volumeMounts: [{ name: "v", mountPath }], ...main }, { volumes: [{ name: "v", ...source }] });
const claim = { persistentVolumeClaim: { claimName: "c" } };

describe("a failure that lies in the image or its workload", async () => {
  const setting = await prepared(deployment({ command: ["server", "sync", "--old=1"], ...secret }));
  test.each([
    [
      "option -old",
      "flag provided but not defined: -old\nUsage of server:\n  -kubeconfig string\n    \tOnly required if out-of-cluster",
    ],
    [
      "option --old",
      "Error: unknown flag: --old\nUsage:\n  server [flags]\n\nFlags:\n  --timeout   fails with an error once it has timed out",
    ],
    ["option --old", "server: error: unknown long flag '--old', try --help"],
    ["option --old", "usage: main.py [-h]\nmain.py: error: unrecognized arguments: --old=1"],
    ["option --old", "Usage: main [OPTIONS]\nTry 'main --help' for help.\n\nError: No such option: --old"],
    ["option --old", "error: unknown option '--old=1'"],
    ["option --old", "node: bad option: --old"],
    [
      "option --old",
      "error: unexpected argument '--old' found\n\nUsage: server [OPTIONS]\n\nFor more information, try '--help'.",
    ],
    ["option --old", "main.rb:1:in '<main>': invalid option: --old=1 (OptionParser::InvalidOption)"],
    ["option --old", "server: unrecognized option '--old=1'\nTry 'server --help' for more information."],
    [
      "option UseConcMarkSweepGC",
      "Unrecognized VM option 'UseConcMarkSweepGC'\nError: Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit.",
    ],
    ["option -o", "/run.sh: 1: set: Illegal option -o pipefail"],
    ["subcommand sync", 'Error: unknown command "sync" for "server"\nRun \'server --help\' for usage.'],
    ["subcommand sync", "main.py: error: argument command: invalid choice: 'sync' (choose from 'run')"],
    ["subcommand start", 'npm error Missing script: "start"\nnpm error\nnpm error To see a list of scripts, run:'],
    ["value of -old", 'invalid value "1" for flag -old: parse error\nUsage of server:'],
    ["load yaml", python("ModuleNotFoundError: No module named 'yaml'")],
    [
      "load ConnectionError",
      python("ImportError: cannot import name 'ConnectionError' from 'x' (/app/x.py)", "from x import ConnectionError"),
    ],
    ["load float", python("AttributeError: module 'numpy' has no attribute 'float'")],
    [
      "load yaml",
      {
        stderr: python("ModuleNotFoundError: No module named 'yaml'"),
        stdout: "key imagegate-placeholder\nStarting\n",
      },
    ],
    ["code cannot", "  File \"/app/main.py\", line 1\n    match x\n           ^\nSyntaxError: expected ':'"],
    ["load left-pad", node("Error: Cannot find module 'left-pad'\nRequire stack:\n- /app/errors.js")],
    ["load ms", node("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'ms' imported from /app/main.js")],
    ["load libc.so", node("Error: libc.so: cannot open shared object file: No such file or directory")],
    ["code cannot", node("SyntaxError: Unexpected token '??='")],
    ["load Main", "Error: Could not find or load main class Main\nCaused by: java.lang.ClassNotFoundException: Main"],
    [
      "load a/Main",
      "Error: LinkageError occurred while loading main class a.Main\n\tjava.lang.UnsupportedClassVersionError: a/Main has been compiled by a more recent version",
    ],
    [
      "load a.B",
      `${java("java.lang.NoClassDefFoundError: a/B")}Caused by: java.lang.ClassNotFoundException: a.B\n\t... 1 more`,
    ],
    [
      "load /a.jar",
      "Error opening zip file or JAR manifest missing : /a.jar\nError occurred during initialization of VM\nagent library failed to init: instrument",
    ],
    [
      "load sinatra",
      "app.rb:1:in 'Kernel#require': cannot load such file -- sinatra (LoadError)\n\tfrom app.rb:1:in '<main>'",
    ],
    ["load Foo", "app.rb:1:in '<main>': uninitialized constant Foo (NameError)"],
    ["code cannot", "app.rb: app.rb:1: syntax errors found (SyntaxError)\n> 1 | def x(\n    | ^~~ expected an `end`"],
    [
      "load Foo/Bar.pm",
      "Can't locate Foo/Bar.pm in @INC (you may need to install the Foo::Bar module)\nBEGIN failed--compilation aborted at -e line 1.",
    ],
    [
      "load libz.so.1",
      {
        code: 127,
        stderr:
          "server: error while loading shared libraries: libz.so.1: cannot open shared object file: No such file or directory",
      },
    ],
    ["run jq", { code: 127, stderr: "/run.sh: line 3: jq: command not found" }],
    ["run jq", { code: 0, stderr: "/run.sh: 3: jq: not found" }],
    ["run git", 'Error: exec: "git": executable file not found in $PATH'],
    ["was not found", { code: 127 }],
    ["cannot be executed", { code: 126 }],
    ["instruction", { code: 132 }],
    ["initialises", go("proto: file already registered", "example.com/api.init.0()")],
    ["initialises", go("duplicate metrics collector registration attempted", "main.init()")],
    ["/app/ui.html does not", go("open /app/ui.html: no such file or directory")],
    [
      "/app/ui.html does not",
      '{"level":"error","caller":"cmd/main.go:3","error":"open /app/ui.html: no such file or directory"}',
    ],
    ["ui.html does not", python("FileNotFoundError: [Errno 2] No such file or directory: 'ui.html'")],
    ["/app/x does not", node("Error: ENOENT: no such file or directory, open '/app/x'")],
    ["/app/x does not", java("java.io.FileNotFoundException: /app/x (No such file or directory)")],
    ["/app/x does not", "app.rb:1:in 'IO.read': No such file or directory @ rb_sysopen - /app/x (Errno::ENOENT)"],
    ["/srv does not", "/run.sh: 1: cd: can't cd to /srv"],
    ["permission for ./admin.sock", "listen unix ./admin.sock: bind: permission denied"],
    ["permission for /var/cache/x", 'nginx: [emerg] mkdir() "/var/cache/x" failed (13: Permission denied)'],
    ["permission for /var/log/x", "/run.sh: line 2: /var/log/x: Permission denied"],
    ["/tmp/x is on a read-only", "mkdir: cannot create directory ‘/tmp/x’: Read-only file system"],
    ["writes is on a read-only", "Error: cannot save the state\n\nCaused by:\n    Read-only file system (os error 30)"],
    ["owner or the mode of /app", "chown: changing ownership of '/app': Operation not permitted"],
    ["change its user", 'error: failed switching to "app": operation not permitted'],
    ["supervisor", { code: null, stdout: "2026-01-01 10:00:00,790 WARN exited: web (exit status 127; not expected)" }],
  ])("%s: %j", (says, ending) => {
    expect(tried(setting, ending).diagnosis).toMatchObject({ kind: "broken", says: expect.stringContaining(says) });
  });
});

describe("what needs something outside is no error, even where the baseline stays up", () => {
  const plain = deployment();
  test.each([
    [
      "a refused connection as a panic",
      plain,
      go("dial tcp 127.0.0.1:5432: connect: connection refused", "main.init.0()"),
    ],
    ["as a traceback", plain, python("socket.gaierror: [Errno -3] Temporary failure in name resolution")],
    ["as a cause", plain, `${node("TypeError: fetch failed")}  [cause]: Error: getaddrinfo EAI_AGAIN db`],
    [
      "in Java",
      plain,
      `${java("java.lang.NoClassDefFoundError: Could not initialize class Db")}Caused by: java.net.ConnectException`,
    ],
    [
      "in Ruby",
      plain,
      "db.rb:1:in 'TCPSocket#initialize': Connection refused - connect(2) for \"db\" port 1 (Errno::ECONNREFUSED)",
    ],
    [
      "in Rust",
      plain,
      rust(
        'called `Result::unwrap()` on an `Err` value: Os { code: 111, kind: ConnectionRefused, message: "Connection refused" }',
      ),
    ],
    ["in a script's own words", plain, { stdout: "The database is not ready, giving up" }],
    [
      "a tool that could not be downloaded",
      plain,
      { code: 127, stderr: "wget: bad address 'example.com'\nsh: /tmp/tool: not found" },
    ],
    ["a socket of the node", plain, "dial unix /run/containerd.sock: connect: no such file or directory"],
    ["a check that says nothing", plain, { code: 1 }],
    [
      "a supervisor's child that logs to a file",
      plain,
      { code: null, stdout: "WARN exited: web (exit status 1; not expected)\n".repeat(2) },
    ],
    ["an empty claim", mounting("/data", claim), python("IndexError: list index out of range")],
    [
      "the pod's address",
      deployment({ env: [{ name: "IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }] }),
      python("AssertionError"),
    ],
    ["a device", plain, "open /dev/net/tun: no such file or directory"],
    ["a privilege", plain, "mount: /x: operation not permitted"],
    ["the trial's limits", plain, "runtime/cgo: pthread_create failed: Resource temporarily unavailable"],
    ["a service link", plain, python("KeyError: 'REDIS_SERVICE_HOST'")],
    [
      "a placeholder, by its text",
      deployment(secret),
      go('strconv.Atoi: parsing "imagegate-placeholder": invalid syntax', "main.init.0()"),
    ],
    ["a placeholder, by its name", deployment(secret), "API_KEY must have 32 characters"],
    ["a placeholder, in an init function", deployment(secret), go("crypto/aes: invalid key size 21", "main.init.0()")],
    [
      "a placeholder, as JSON",
      deployment(secret),
      node("SyntaxError: Unexpected token 'i', \"imagegate-\"... is not valid JSON"),
    ],
    ["a placeholder, without a word", deployment(secret), { code: 139 }],
    ["a Secret's file", mounting("/keys", { secret: { secretName: "s" } }), "open /keys/db: no such file or directory"],
    [
      "a claim's file",
      mounting("/data", claim),
      python("FileNotFoundError: [Errno 2] No such file or directory: '/data/index'"),
    ],
    [
      "code on a volume",
      mounting("/x", claim, { env: [{ name: "PYTHONPATH", value: "/x" }] }),
      python("ModuleNotFoundError: No module named 'dags'"),
    ],
    [
      "a program of the node",
      mounting("/usr/local/bin", { hostPath: { path: "/bin" } }),
      { code: 127, stderr: "sh: 1: crictl: not found" },
    ],
    [
      "a default that a Secret would replace",
      deployment({ envFrom: [{ secretRef: { name: "s" } }] }),
      "open /app/db.sqlite: read-only file system",
    ],
    ["the node's network", deployment({}, { hostNetwork: true }), "no address on eno1"],
    [
      "a file from another image",
      deployment(
        { volumeMounts: [{ name: "v", mountPath: "/w" }] },
        {
          volumes: [{ name: "v" }],
          initContainers: [container({ image: "other", volumeMounts: [{ name: "v", mountPath: "/w" }] })],
        },
      ),
      "open /w/x: no such file or directory",
    ],
    [
      "a subcommand that a template writes",
      `kind: Pod\nspec:\n  containers:\n  - image: ${IMAGE}\n    args:\n    - run\n    - {{ .mode }}\n    - --old`,
      "unknown flag: --old",
    ],
    ["a variable, with no workload", null, rust("DB_URL: NotPresent")],
    ["a config file, with no workload", null, "open /etc/app/config.yaml: no such file or directory"],
    ["arguments, with no workload", null, "main.py: error: the following arguments are required: input"],
  ])("%s", async (_, workload, ending) => {
    const setting = await prepared(workload);
    expect([severityOf(setting, ending), severityOf(setting, ending, UP)]).toEqual(["notice", "warning"]);
  });

  test("what the user says is provided", async () => {
    const setting = await prepared(plain, { provided: "libcuda.so*\n/opt/tools" });
    expect(severityOf(setting, python("OSError: libcuda.so.1: cannot open shared object file"))).toBe("notice");
    expect(severityOf(setting, { code: 127, stderr: "sh: /opt/tools/x: not found" })).toBe("notice");
  });
});

test.each([
  ["a missing file that it survived", "cat: /etc/motd: No such file or directory\nSomething went wrong"],
  ["a missing module that it warned of", "WARNING: No module named 'uvloop', falling back\nbye"],
  ["an option that it ignored", "warning: unknown option --old ignored"],
  [
    "a complaint on the other stream",
    { stderr: "ls: /opt/x: No such file or directory", stdout: "Please accept the terms" },
  ],
  ["a panic in main", go("index out of range")],
])("%s is no known reason", async (_, ending) => {
  expect(tried(await prepared(deployment({ args: ["server", "--old"] })), ending).diagnosis.kind).toBe("unexplained");
});

test.each([
  ["a crash, alone", {}, "boom", undefined, "notice"],
  ["a crash, where the baseline stays up", {}, "boom", UP, "error"],
  ["a crash, where the baseline asks for its cluster", {}, go("nil map"), NO_CLUSTER, "error"],
  ["a crash, as with the baseline", {}, "boom", "boom", "notice"],
  ["a variable that the pod lacks", {}, "NODE_ADDRESS is required", UP, "error"],
  ["the same, with no baseline", {}, "NODE_ADDRESS is required", undefined, "warning"],
  ["the same, beside a withheld privilege", { hostPID: true }, python("KeyError: 'REGION'"), UP, "error"],
  ["a silent crash", {}, { code: 139 }, UP, "error"],
  ["npm's silent failure", { containers: [container({ args: ["npm", "start"] })] }, { code: 243 }, undefined, "error"],
  ["asking for the cluster", {}, go(NO_CLUSTER), UP, "notice"],
  ["a Deployment that ends at once", {}, { code: 0 }, undefined, "error"],
  ["one that also did before", {}, { code: 0 }, { code: 0 }, "warning"],
  ["one that ends for lack of its cluster", {}, { code: 0, stderr: NO_CLUSTER }, undefined, "notice"],
  ["a Job that ends", { restartPolicy: "Never" }, { code: 0 }, UP, "verified"],
  ["a low port, alone", {}, "listen tcp :80: bind: permission denied", undefined, "warning"],
  ["a low port that the baseline could use", {}, "listen tcp :80: bind: permission denied", UP, "error"],
  ["a low port of the node", { hostNetwork: true }, "listen tcp :80: bind: permission denied", undefined, "error"],
  ["no workload: it ends", null, { code: 0 }, undefined, "verified"],
  ["no workload: it ends, and the baseline stays up", null, { code: 0 }, UP, "warning"],
  ["no workload: a missing file", null, "open /app/ui.html: no such file or directory", undefined, "warning"],
  ["no workload: a file that is newly missed", null, "open /app/ui.html: no such file or directory", UP, "error"],
  ["no workload: a closed folder", null, "open /app/pid: permission denied", undefined, "error"],
  [
    "no workload: one that was always closed",
    null,
    "open /app/pid: permission denied",
    "open /app/pid: permission denied",
    "warning",
  ],
  [
    "no workload: a call that no longer fits",
    null,
    python("TypeError: f() got an unexpected keyword argument 'config'"),
    UP,
    "error",
  ],
])("%s", async (_, spec, ending, baseline, severity) => {
  expect(severityOf(await prepared(spec && deployment({}, spec)), ending, baseline)).toBe(severity);
});

test("a flood of output is judged quickly", async () => {
  const setting = await prepared();
  const began = performance.now();
  for (const unit of ["a/", "a ", "'", "A_", "(", "\n", "error: x\n", "open /"])
    tried(setting, `${unit.repeat(500)}\n`.repeat(4000));
  expect(performance.now() - began).toBeLessThan(20_000);
});

test("placeholders are well-formed", async () => {
  const env = [{ name: "LIMIT", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1Mi" } } }];
  const { launch } = await prepared(
    mounting("/tls", { secret: { secretName: "s" } }, { env, args: ["--limit=$(LIMIT)"] }),
  );
  const [account, tls] = launch.mounts.map(({ files }) =>
    Object.fromEntries(files.flatMap(({ path, text, type }) => (type ? [] : [[path.split("/").at(-1), text]]))),
  );
  expect(launch.argv).toEqual(["--limit=2048"]);
  expect(() => createSecureContext({ cert: tls["tls.crt"], key: tls["tls.key"] })).not.toThrow();
  const authority = new X509Certificate(account["ca.crt"]);
  expect([authority.ca, authority.verify(authority.publicKey)]).toEqual([true, true]);
  expect(JSON.parse(Buffer.from(account.token.split(".")[1], "base64url")).sub).toBe(
    "system:serviceaccount:default:default",
  );
});
