# ko builds into an OCI layout and pushes nothing. Other steps can run between the check and the push.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

env:
  KO_DOCKER_REPO: quay.io/example/operator
  PLATFORMS: linux/amd64,linux/arm64

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ko-build/setup-ko@v0.10
      - run: ko build ./cmd/manager --bare --push=false --platform="$PLATFORMS" --oci-layout-path="$RUNNER_TEMP/manager"
      - id: check
        uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: oci:${{ runner.temp }}/manager
          platforms: ${{ env.PLATFORMS }}
          tags: ${{ env.KO_DOCKER_REPO }}:${{ github.ref_name }}
      - run: make test-e2e
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main
        with:
          push-reports: ${{ steps.check.outputs.report-path }}
