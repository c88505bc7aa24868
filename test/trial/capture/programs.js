// Real programs, each made to fail in one way. A row is [program, what the output means, shell command].
// The meaning is the kind of a known failure with what it names, "network", or "crash" for a failure of no known kind.

const python = (code) => `python3 -c '${code}'`;
const node = (code, file = "main.js") => `cat >${file} <<'END'\n${code}\nEND\nnode ${file}`;
const ruby = (code) => `ruby -e '${code}'`;
const java = (body) =>
  `echo 'public class M { public static void main(String[] a) throws Exception { ${body} } }' >M.java; javac M.java; java M`;
const go = (fault, args = "") => `FAULT=${fault} "$GO_PROGRAM" ${args}`;
const c = (compiler, library, flags = "") =>
  `echo '${library}' >a.c; ${compiler} -shared -fPIC ${flags} -o liba.so a.c; echo 'int f(); int main() { return f(); }' >m.c; ${compiler} m.c -L. -la -o m`;
const argparse = (setup, args) =>
  `${python(`import argparse; p = argparse.ArgumentParser(); ${setup}; p.parse_args()`)} ${args}`;
const click = (args) => `${python('import click; click.Group(commands=[click.Command("run")])()')} ${args}`;
const supervisord = (section, own = "") =>
  `printf '[supervisord]\\nnodaemon=true\\nlogfile=log\\npidfile=pid\\n${own}\\n[program:web]\\n${section}\\n' >s.conf; timeout 9 supervisord -c s.conf | sed '/SIGTERM/,$d'`;
const nginx = (line) => `echo 'pid pid; ${line}' >n.conf; nginx -e stderr -p . -c n.conf`;

export const GO_PROGRAM = `package main

import ("flag"; "log"; "net"; "net/http"; "os"; "os/exec")

func must(err error) { if err != nil { log.Fatal(err) } }

func init() { if os.Getenv("FAULT") == "init" { http.HandleFunc("/", func(http.ResponseWriter, *http.Request) {}); http.Handle("/", http.NotFoundHandler()) } }

func main() {
	flag.Int("port", 0, "the port; it fails if the connection is refused")
	flag.Parse()
	var err error
	switch os.Getenv("FAULT") {
	case "nil": var p *int; print(*p)
	case "open": _, err = os.Open("/app/ui.html"); panic(err)
	case "socket": _, err = net.Listen("unix", "/etc/admin.sock")
	case "port": _, err = net.Listen("tcp", ":80")
	case "exec": err = exec.Command("jq2").Run()
	case "fork": err = exec.Command("/app/tool").Run()
	case "api": _, err = http.Get("https://127.0.0.1:443/version")
	case "unix": _, err = net.Dial("unix", "/run/csi.sock")
	}
	must(err)
}`;

export const RUST_PROGRAM = 'fn main() { std::net::TcpStream::connect("127.0.0.1:1").unwrap(); }';

export const PROGRAMS = [
  ["go", "option -old", go("", "-old=1")],
  ["go", "argument x", go("", "-port=x")],
  ["go", "code", go("init")],
  ["go", "crash", go("nil")],
  ["go", "missing-path /app/ui.html", go("open")],
  ["go", "closed-path /etc/admin.sock", go("socket")],
  ["go", "low port", go("port")],
  ["go", "program jq2", go("exec")],
  ["go", "program /app/tool", go("fork")],
  ["go", "network", go("api")],
  ["go", "network", go("unix")],
  ["helm", "option --old", "helm list --old"],
  ["helm", "option -Z", "helm list -Z"],
  ["helm", "argument sync", "helm sync"],
  ["helm", "argument x", "helm list --max=x"],
  ["prometheus-node-exporter", "option --old", "prometheus-node-exporter --old"],
  ["rg", "option --old", "rg --old"],
  ["ls", "option --old", "ls --old"],

  ["python3", "option --old", argparse("pass", "--old=1")],
  ["python3", "argument sync", argparse('p.add_argument("command", choices=["run"])', "sync")],
  ["python3", "argument", argparse('p.add_argument("--port", type=int)', "--port=")],
  ["python3", "option --old", click("--old")],
  ["python3", "argument sync", click("sync")],
  ["python3", "code yaml2", python('print("Starting"); import yaml2')],
  ["python3", "code ConnectionError", python("from os import ConnectionError")],
  ["python3", "code float", python("import math; math.float")],
  ["python3", "code /app/main.py", "python3 /app/main.py"],
  ["python3", "code", python("def (")],
  ["python3", "code libq.so.1", python('import ctypes; ctypes.CDLL("libq.so.1")')],
  ["python3", "missing-path /app/ui.html", python('open("/app/ui.html")')],
  ["python3", "closed-path /etc/pid", python('open("/etc/pid", "w")')],
  ["python3", "closed-path /mnt/x", python('open("/mnt/x", "w")')],
  [
    "python3",
    "closed-path /mnt",
    python('import tempfile; tempfile._candidate_tempdir_list = lambda: ["/mnt"]; tempfile.mkstemp()'),
  ],
  ["python3", "network", python('import socket; socket.create_connection(("127.0.0.1", 5432))')],
  ["python3", "network", python('import socket; socket.create_connection(("db", 5432))')],
  ["python3", "crash", python('import os; os.environ["REGION_NAME"]')],
  ["python3", "crash", python("print(config=1)")],

  ["node", "option --old", "node --old"],
  ["node", "code left-pad", node('require("left-pad")')],
  ["node", "code ms", node('import "ms"', "main.mjs")],
  ["node", "code gone", node('import { gone } from "node:fs"', "main.mjs")],
  ["node", "code", node("let let = ;")],
  [
    "node",
    "code ./v4",
    `mkdir -p node_modules/id; echo '{"exports":"./i.js"}' >node_modules/id/package.json; ${node('require("id/v4")')}`,
  ],
  ["node", "program jq2", node('require("child_process").spawn("jq2")')],
  ["node", "missing-path /app/x", node('require("fs").readFileSync("/app/x")')],
  ["node", "closed-path /etc/x", node('require("fs").mkdirSync("/etc/x")')],
  ["node", "closed-path /mnt/x", node('require("fs").mkdirSync("/mnt/x")')],
  ["node", "low port", node('require("net").createServer().listen(80)')],
  ["node", "network", node('fetch("http://db")')],
  ["node", "network", node('require("net").connect(5432, "127.0.0.1")')],
  ["node", "crash", node('throw new Error("no language chosen")')],
  ["npm", "argument serve", "echo {} >package.json; npm run serve"],

  ["java", "option UseConcMarkSweepGC", "java -XX:+UseConcMarkSweepGC M"],
  ["java", "code M", "java M"],
  ["java", "code /app.jar", "java -jar /app.jar"],
  ["java", "code /a.jar", "java -javaagent:/a.jar M"],
  ["java", "code M", `${java("")}; printf '\\177' | dd of=M.class bs=1 seek=7 conv=notrunc status=none; java M`],
  [
    "java",
    "code 'void A.f()'",
    `echo 'class A { static void f() {} }' >A.java; ${java("A.f();")}; echo 'class A {}' >A.java; javac A.java; java M`,
  ],
  ["java", "program jq2", java('new ProcessBuilder("jq2").start();')],
  ["java", "missing-path /app/x", java('new java.io.FileReader("/app/x");')],
  ["java", "missing-path /app/x", java('java.nio.file.Files.size(java.nio.file.Path.of("/app/x"));')],
  ["java", "closed-path /etc/x", java('java.nio.file.Files.createFile(java.nio.file.Path.of("/etc/x"));')],
  ["java", "closed-path /etc/x", java('new java.io.FileWriter("/etc/x");')],
  ["java", "closed-path /mnt/x", java('new java.io.FileWriter("/mnt/x");')],
  ["java", "network", java('new java.net.Socket("db", 1);')],
  ["java", "crash", java("a[0].length();")],

  ["ruby", "option --old", `${ruby('require "optparse"; OptionParser.new.parse!')} -- --old`],
  ["ruby", "code sinatra", ruby('require "sinatra"')],
  ["ruby", "missing-path /app/x", ruby('File.read("/app/x")')],
  ["ruby", "closed-path /etc/x", ruby('File.write("/etc/x", "")')],
  ["ruby", "closed-path /mnt/x", ruby('File.write("/mnt/x", "")')],
  ["ruby", "network", ruby('require "socket"; TCPSocket.new("127.0.0.1", 1)')],
  ["perl", "code Foo/Bar.pm", "perl -e 'use Foo::Bar'"],
  ["php", "code vendor/autoload.php", `php -r 'require "vendor/autoload.php";'`],
  ["rust", "network", '"$RUST_PROGRAM"'],

  ["gcc", "code liba.so", `${c("gcc", "int f() {}")}; ./m`],
  ["gcc", "code f", `${c("gcc", "int f() {}")}; gcc -shared -o liba.so -xc /dev/null; LD_LIBRARY_PATH=. ./m`],
  ["gcc", "code ./liba.so", `${c("gcc", "int f() {}")}; seq 999 >liba.so; LD_LIBRARY_PATH=. ./m`],
  [
    "gcc",
    "code V2",
    `echo 'V2 { *; };' >v; ${c("gcc", "int f() {}", "-Wl,--version-script=v")}; echo 'V1 { *; };' >v; gcc -shared -Wl,--version-script=v -o liba.so a.c; LD_LIBRARY_PATH=. ./m`,
  ],
  ["musl-gcc", "code liba.so", `${c("musl-gcc", "int f() {}")}; ./m 2>&1 | head -1 >&2; exit 127`],

  ["dash", "option -o", "dash -c 'set -o pipefail'"],
  ["dash", "program jq2", "dash -c jq2"],
  ["dash", "code", "dash -c 'a=(1)'"],
  ["dash", "missing-path /srv/x", "dash -c 'cd /srv/x'"],
  ["dash", "missing-path /app/log", "dash -c ': >/app/log'"],
  ["dash", "closed-path /mnt/x", "dash -c ': >/mnt/x'"],
  ["bash", "program jq2", "bash -c jq2"],
  ["bash", "closed-path /etc/x", "bash -c ': >/etc/x'"],
  ["bash", "closed-path /mnt/x", "bash -c ': >/mnt/x'"],
  ["bash", "full disk", "bash -c 'echo >/dev/full'"],
  ["busybox", "program jq2", "busybox sh -c jq2"],
  ["busybox", "network", "unshare -rn busybox nc 127.0.0.1 1"],
  ["busybox", "network", "busybox wget http://db"],
  ["env", "program node2", "env node2"],
  ["cat", "missing-path /app/x", "cat /app/x"],
  ["ls", "missing-path /app/x", "ls /app/x"],
  ["mkdir", "closed-path /etc/x", "mkdir /etc/x"],
  ["mkdir", "closed-path /mnt/x", "mkdir /mnt/x"],
  ["chown", "closed-path /etc", "chown 1 /etc"],
  ["curl", "network", "curl -sS http://127.0.0.1:1"],
  ["psql", "network", "psql -h db"],
  ["tini", "program /app/run", "tini -s /app/run"],
  ["gosu", "user", "gosu root id"],
  ["nginx", "missing-path /app/x.conf", nginx("include /app/x.conf;")],
  ["nginx", "closed-path /etc/x", nginx("error_log /etc/x; events {}")],
  ["nginx", "closed-path /mnt/x", nginx("error_log /mnt/x; events {}")],
  ["supervisord", "program /app/web", supervisord("command=/app/web")],
  ["supervisord", "dead service", supervisord("command=false")],
  [
    "supervisord",
    "missing-path /app/x",
    supervisord("command=true\\ndirectory=/app/x\\nstderr_logfile=/dev/stdout\\nstderr_logfile_maxbytes=0"),
  ],
  ["supervisord", "user", supervisord("command=true", "user=root")],
];
