# A signed candidate is checked where it is, and then copied to the public repository with its signatures and SBOMs.
name: Promote
on:
  workflow_dispatch:
    inputs:
      version:
        description: The candidate's tag
        required: true
permissions:
  contents: read

jobs:
  promote:
    runs-on: ubuntu-latest
    steps:
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: docker://quay.io/example/operator-staging:${{ inputs.version }}
          platforms: linux/amd64,linux/arm64
          executables: /usr/local/bin/notify.sh
          push: true
          copy-referrers: true
          tags: quay.io/example/operator:${{ inputs.version }}
