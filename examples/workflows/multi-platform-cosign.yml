# Several platforms: build into an OCI archive, push exactly those bytes, and sign the digest.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
  id-token: write

env:
  IMAGE: quay.io/example/operator
  PLATFORMS: linux/amd64,linux/arm64,linux/ppc64le,linux/s390x

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - id: meta
        uses: docker/metadata-action@v6
        with:
          images: ${{ env.IMAGE }}
      - uses: docker/build-push-action@v7
        with:
          context: .
          platforms: ${{ env.PLATFORMS }}
          labels: ${{ steps.meta.outputs.labels }}
          outputs: type=oci,dest=${{ runner.temp }}/image.tar
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - id: gate
        uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: oci-archive:${{ runner.temp }}/image.tar
          platforms: ${{ env.PLATFORMS }}
          executables: /usr/local/bin/notify.sh
          # For a patch release on an older branch, name that branch's last release, such as :v1.4, and not :latest.
          baseline: docker://${{ env.IMAGE }}:latest
          push: true
          tags: ${{ steps.meta.outputs.tags }}
      - uses: sigstore/cosign-installer@v4.1.2 # It has no v4 tag.
      - run: cosign sign --yes "$IMAGE@$DIGEST"
        env:
          DIGEST: ${{ steps.gate.outputs.digest }}
