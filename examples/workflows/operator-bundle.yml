# An operator and its OLM bundle. The operator is checked against the bundle's pods, and both are pushed, or neither.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

env:
  IMG: quay.io/example/operator:${{ github.ref_name }}
  BUNDLE_IMG: quay.io/example/operator-bundle:${{ github.ref_name }}
  PLATFORMS: linux/amd64,linux/arm64

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - run: make bundle VERSION="${GITHUB_REF_NAME#v}"
      - uses: docker/build-push-action@v7
        with:
          context: .
          platforms: ${{ env.PLATFORMS }}
          outputs: type=oci,dest=${{ runner.temp }}/operator.tar
      - uses: docker/build-push-action@v7
        with:
          context: .
          file: bundle.Dockerfile
          provenance: false
          outputs: type=oci,dest=${{ runner.temp }}/bundle.tar
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: oci-archive:${{ runner.temp }}/operator.tar
          workloads: oci-archive:${{ runner.temp }}/bundle.tar
          # For a patch release on an older branch, name that branch's last release, such as :v1.4, and not :latest.
          baseline: docker://quay.io/example/operator:latest
          tags: ${{ env.IMG }}
          reports: json=operator.json
      - uses: OWNER/imagegate@main
        with:
          image: oci-archive:${{ runner.temp }}/bundle.tar
          tags: ${{ env.BUNDLE_IMG }}
          reports: json=bundle.json
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main
        with:
          # Tags move in this order, so the bundle never names an operator that is not there yet.
          push-reports: operator.json, bundle.json
          platforms: ${{ env.PLATFORMS }}
