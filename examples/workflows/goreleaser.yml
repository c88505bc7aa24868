# GoReleaser builds the images of `dockers` into Docker, one for each platform. imagegate joins and pushes them.
# The second run then publishes everything else.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      IMAGE: quay.io/example/operator:${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          args: release --clean --skip=publish,sign
      - id: amd64
        uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: ${{ env.IMAGE }}-amd64 # as in image_templates
          workloads: charts/operator
          trial-start: true
          tags: ${{ env.IMAGE }}
      - id: arm64
        uses: OWNER/imagegate@main
        with:
          image: ${{ env.IMAGE }}-arm64
          workloads: charts/operator
          tags: ${{ env.IMAGE }}
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main
        with:
          push-reports: |
            ${{ steps.amd64.outputs.report-path }}
            ${{ steps.arm64.outputs.report-path }}
          platforms: linux/amd64,linux/arm64
      - uses: goreleaser/goreleaser-action@v6
        with:
          args: release --clean --skip=docker
        env:
          GITHUB_TOKEN: ${{ github.token }}
