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
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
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
      - uses: actions/checkout@v5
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
