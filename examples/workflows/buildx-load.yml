# One platform: build into the runner's Docker, and let imagegate push it.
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
      - uses: docker/setup-buildx-action@v4
      - id: meta
        uses: docker/metadata-action@v6
        with:
          images: quay.io/example/operator
      - uses: docker/build-push-action@v7
        with:
          context: .
          load: true
          tags: operator:candidate
          labels: ${{ steps.meta.outputs.labels }}
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: operator:candidate
          executables: /usr/local/bin/notify.sh
          push: true
          tags: ${{ steps.meta.outputs.tags }}
