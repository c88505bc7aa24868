# yaml-language-server: $schema=../schema/rules.schema.json
version: 1

executables:
  - /usr/local/bin/notify.sh
  - { path: /usr/local/bin/gpu-probe, platforms: [linux/amd64] }

files:
  - /etc/ssl/certs/ca-certificates.crt
  - path: /templates/*.yaml
    mode: 0644
    owner: 0:0
    min-size: 1KiB
    content:
      matches: ["kind: DaemonSet"]
      not-matches: [":latest"]

absent:
  - /**/.git
  - /**/id_rsa

image-config:
  entrypoint: [/manager]
  user: 65532:65532
  env: { GITHUB_TOKEN: null }
  labels:
    org.opencontainers.image.version: { matches: '^v\d+\.' }

smoke-tests:
  - name: the bootstrap subcommand exists
    command: [/manager, bootstrap, --help]
    stdout: { matches: [Usage] }

ignore:
  - rule: missing-capability
    path: /usr/sbin/keepalived
    reason: The DaemonSet is privileged.
