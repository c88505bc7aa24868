// Debian's own launchers, each with what it really runs, as an engine showed it.
import { directory, file, program } from "./tar.js";

const LIB = "usr/lib/x86_64-linux-gnu";
const JRE = "usr/lib/jvm/java-17-openjdk-amd64";

const NGINX = { port: 80, server: "usr/sbin/nginx", library: `${LIB}/libcrypt.so.1` };
const MEMCACHED = { port: 11211, server: "usr/bin/memcached", library: `${LIB}/libevent-2.1.so.7` };
// redis-server is a link to this file.
const REDIS = { port: 6379, server: "usr/bin/redis-check-rdb", library: `${LIB}/liblzf.so.1` };
const POSTGRES = { port: 5432, server: "usr/lib/postgresql/15/bin/postgres", library: `${LIB}/libxml2.so.2` };

const service = (command) => [
  directory("srv/services"),
  directory("srv/services/cache"),
  program("srv/services/cache/run", `#!/bin/sh\nexec 2>&1\nexec ${command}\n`),
];

/**
 * `server` listens on `port`, and needs `library`. `parts` are the other files that the start cannot do without.
 * `files` are what the image's author adds.
 */
export const LAUNCHERS = {
  "init script": {
    ...REDIS,
    command: ["sh", "-c", "service redis-server start && exec tail -f /dev/null"],
    parts: ["usr/sbin/start-stop-daemon", "etc/init.d/redis-server"],
  },
  apachectl: {
    port: 80,
    server: "usr/sbin/apache2",
    library: `${LIB}/libapr-1.so.0`,
    command: ["apachectl", "-D", "FOREGROUND"],
    parts: ["etc/apache2/envvars", "usr/lib/apache2/modules/mod_mpm_event.so"],
  },
  supervisord: {
    ...NGINX,
    command: ["supervisord", "-n"],
    files: [file("etc/supervisor/conf.d/web.conf", '[program:web]\ncommand=nginx -g "daemon off;"\n')],
    parts: ["usr/bin/python3.11", "etc/supervisor/conf.d/web.conf"],
  },
  runsvdir: {
    ...MEMCACHED,
    command: ["runsvdir", "-P", "/srv/services"],
    files: service("chpst -u memcache memcached"),
    parts: ["usr/bin/runsv", "usr/bin/chpst"],
  },
  "s6-svscan": {
    ...REDIS,
    command: ["s6-svscan", "/srv/services"],
    files: service("s6-setuidgid redis redis-server --dir /var/lib/redis"),
    parts: ["usr/bin/s6-supervise", "srv/services/cache/run"],
  },
  "catalina.sh": {
    port: 8080,
    server: `${JRE}/bin/java`,
    library: `${JRE}/lib/libjli.so`,
    command: ["/usr/share/tomcat10/bin/catalina.sh", "run"],
    env: ["CATALINA_BASE=/var/lib/tomcat10", "CATALINA_TMPDIR=/tmp"],
    parts: ["usr/share/tomcat10/bin/bootstrap.jar", "usr/share/tomcat10/bin/setclasspath.sh"],
  },
  pg_ctlcluster: {
    ...POSTGRES,
    command: ["pg_ctlcluster", "--foreground", "15", "main", "start"],
    parts: ["usr/bin/perl"],
  },
  "run-parts and runuser": {
    ...POSTGRES,
    command: ["run-parts", "--exit-on-error", "/etc/start.d"],
    files: [
      directory("etc/start.d"),
      program("etc/start.d/10-folders", "#!/bin/sh\ninstall -d -o postgres /run/postgresql\n"),
      program(
        "etc/start.d/20-server",
        `#!/bin/sh\nexec runuser -u postgres -- /${POSTGRES.server} -D /etc/postgresql/15/main\n`,
      ),
    ],
    parts: ["usr/sbin/runuser", "usr/bin/install"],
  },
  "setsid and su": {
    ...MEMCACHED,
    command: ["setsid", "--wait", "su", "-s", "/bin/sh", "-c", "exec memcached -m 16", "memcache"],
    parts: ["usr/bin/su", `${LIB}/libpam.so.0`],
  },
  "python3 -m": {
    port: 8000,
    server: "usr/bin/python3.11",
    library: `${LIB}/libexpat.so.1`,
    command: ["python3", "-m", "http.server", "--bind", "127.0.0.1"],
    parts: ["usr/lib/python3.11/http/server.py", "usr/lib/python3.11/socketserver.py"],
  },
};
