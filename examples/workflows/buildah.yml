# buildah builds a manifest list, and imagegate replaces redhat-actions/push-to-registry.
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
      - uses: docker/setup-qemu-action@v4
      - id: build
        uses: redhat-actions/buildah-build@v3
        with:
          image: operator
          tags: candidate
          containerfiles: Containerfile
          platforms: linux/amd64,linux/arm64
      - uses: redhat-actions/podman-login@v2
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: containers-storage:${{ steps.build.outputs.image-with-tag }}
          executables: /usr/local/bin/notify.sh
          push: true
          tags: quay.io/example/operator:${{ github.ref_name }}
