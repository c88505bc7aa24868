# Where the build and the push cannot be split, as in one Make target or a reusable workflow: let it push a candidate tag.
# imagegate checks the candidate where it is, and then gives it the real tags, with its signatures and SBOMs.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  candidate:
    uses: OWNER/workflows/.github/workflows/build-and-push.yml@main # stands for your own
    with:
      image: quay.io/example/operator-staging:${{ github.sha }}
    secrets: inherit

  promote:
    needs: candidate
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: docker://quay.io/example/operator-staging:${{ github.sha }}
          platforms: linux/amd64,linux/arm64
          workloads: charts/operator
          push: true
          copy-referrers: true
          tags: quay.io/example/operator:${{ github.ref_name }}
