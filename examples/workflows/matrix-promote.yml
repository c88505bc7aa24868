# One job a platform pushes by digest to a staging repository. The merged index is gated, and only then promoted.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

env:
  STAGING: quay.io/example/operator-staging

jobs:
  build:
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - id: build
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/${{ matrix.arch }}
          outputs: type=image,name=${{ env.STAGING }},push-by-digest=true,push=true
      - run: echo "$STAGING@$DIGEST" >"$RUNNER_TEMP/${{ matrix.arch }}.ref"
        env:
          DIGEST: ${{ steps.build.outputs.digest }}
      - uses: actions/upload-artifact@v4
        with:
          name: ref-${{ matrix.arch }}
          path: ${{ runner.temp }}/*.ref

  promote:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: ref-*
          merge-multiple: true
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - run: cat ./*.ref | xargs docker buildx imagetools create --tag "$STAGING:run-$GITHUB_RUN_ID"
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: docker://${{ env.STAGING }}:run-${{ github.run_id }}
          platforms: linux/amd64,linux/arm64
          executables: /usr/local/bin/notify.sh
          push: true
          tags: quay.io/example/operator:${{ github.ref_name }}
