# Kubebuilder or Operator SDK: keep `make docker-build`, and put imagegate in the place of `make docker-push`.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the last release's manifests
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make docker-build IMG=controller:latest # the name that config/default uses
      - id: last
        run: echo "tag=$(git describe --tags --abbrev=0 --match 'v*' HEAD^)" >>"$GITHUB_OUTPUT"
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: controller:latest
          workloads: config/default
          trial-install: true
          samples: config/samples
          # For the first release, leave these two out.
          baseline: docker://quay.io/example/operator:${{ steps.last.outputs.tag }}
          baseline-ref: ${{ steps.last.outputs.tag }}
          push: true
          tags: quay.io/example/operator:${{ github.ref_name }}
