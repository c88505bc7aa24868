# Two images, each built and checked in one job per architecture. The last job pushes all of them or none, and signs.
# No staging repository is needed, and only the last job has the login.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        image: [manager, agent]
        arch: [amd64, arm64]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    env:
      # Each job's files have their own names, so that all of them can be downloaded into one folder.
      PART: ${{ matrix.image }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v7
      - uses: docker/setup-buildx-action@v4
      - id: meta
        uses: docker/metadata-action@v6
        with:
          images: quay.io/example/${{ matrix.image }}
      - uses: docker/build-push-action@v7
        with:
          context: .
          target: ${{ matrix.image }}
          platforms: linux/${{ matrix.arch }}
          labels: ${{ steps.meta.outputs.labels }}
          outputs: type=oci,dest=${{ runner.temp }}/${{ env.PART }}.tar
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: oci-archive:${{ runner.temp }}/${{ env.PART }}.tar
          # This job builds only one platform, although the baseline has two.
          platforms: linux/${{ matrix.arch }}
          # For a patch release on an older branch, name that branch's last release, such as :v1.4, and not :latest.
          baseline: docker://quay.io/example/${{ matrix.image }}:latest
          tags: ${{ steps.meta.outputs.tags }}
          reports: json=${{ runner.temp }}/${{ env.PART }}.json
      - uses: actions/upload-artifact@v7
        with:
          name: checked-${{ env.PART }}
          path: |
            ${{ runner.temp }}/${{ env.PART }}.tar
            ${{ runner.temp }}/${{ env.PART }}.json
          retention-days: 7

  push:
    needs: build
    runs-on: ubuntu-latest
    environment: release # An approval can be required here.
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: checked-*
          path: checked
          merge-multiple: true
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - id: push
        uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          # One line per image: a glob that matches nothing stops the release.
          push-reports: |
            checked/manager-*.json
            checked/agent-*.json
          platforms: linux/amd64,linux/arm64
      - uses: sigstore/cosign-installer@v4.1.2 # It has no v4 tag.
      - run: jq -r 'to_entries[] | "\(.key | sub(":[^:]*$"; ""))@\(.value)"' <<<"$DIGESTS" | sort -u | xargs cosign sign --yes
        env:
          DIGESTS: ${{ steps.push.outputs.digests }}
