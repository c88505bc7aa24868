name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # .ci/run needs Debian 12, and starts Docker engines of its own.
    container:
      image: node:20-bookworm
      options: --privileged --init --cgroupns=private
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      # On cgroup v2, a group that holds processes cannot hand its controllers down. So the job's processes move to a
      # group of their own, and the engines' containers can then have limits. Later steps join the group of process 1.
      - name: Allow nested cgroups
        shell: bash
        working-directory: /sys/fs/cgroup
        run: |
          [ -e cgroup.controllers ] || exit 0
          mkdir -p job
          mapfile -t pids <cgroup.procs
          for pid in "${pids[@]}"; do echo "$pid" >job/cgroup.procs || [ ! -e "/proc/$pid" ]; done
          read -ra controllers <cgroup.controllers
          echo "${controllers[@]/#/+}" >cgroup.subtree_control
      # overlayfs cannot be stacked on the container's own, so the engines keep their data on the runner's disk.
      - run: TMPDIR="$RUNNER_TEMP" .ci/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    services:
      registry:
        image: registry:2
        ports: ["5000:5000"]
    steps:
      - uses: actions/checkout@v7
      - name: Build a broken and a fixed image
        run: |
          printf 'FROM busybox\n' | docker build --tag operator:broken -
          printf 'FROM busybox\nRUN printf "#!/bin/sh\\ndate\\n" >/notify.sh && chmod +x /notify.sh\n' | docker build --tag operator:fixed -
      - id: broken
        continue-on-error: true
        uses: ./
        with:
          image: operator:broken
          executables: /notify.sh
          push: true
          tags: localhost:5000/operator:broken
      - id: fixed
        uses: ./
        with:
          image: operator:fixed
          executables: /notify.sh
          push: true
          tags: localhost:5000/operator:fixed
      - name: Only the fixed one is in the registry
        env:
          BROKEN: ${{ steps.broken.outputs.result }}
          DIGEST: ${{ steps.fixed.outputs.digest }}
        run: |
          test "$BROKEN" = failed
          curl --fail --silent localhost:5000/v2/operator/tags/list | jq --exit-status '.tags == ["fixed"]'
          docker pull "localhost:5000/operator@$DIGEST"
