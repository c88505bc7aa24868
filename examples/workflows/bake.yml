# docker buildx bake builds two targets into archives. Each is checked, and then both are pushed, or neither.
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
      - uses: docker/setup-buildx-action@v4
      - uses: docker/bake-action@v7
        with:
          source: .
          targets: manager,agent
          allow: fs.write=${{ runner.temp }}
          set: |
            manager.output=type=oci,dest=${{ runner.temp }}/manager.tar
            agent.output=type=oci,dest=${{ runner.temp }}/agent.tar
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: ${{ runner.temp }}/manager.tar
          tags: quay.io/example/manager:${{ github.ref_name }}
          reports: json=manager.json
      - uses: OWNER/imagegate@main
        with:
          image: ${{ runner.temp }}/agent.tar
          tags: quay.io/example/agent:${{ github.ref_name }}
          reports: json=agent.json
      - uses: docker/login-action@v4
        with:
          registry: quay.io
          username: ${{ secrets.QUAY_ROBOT }}
          password: ${{ secrets.QUAY_TOKEN }}
      - uses: OWNER/imagegate@main
        with:
          push-reports: manager.json, agent.json
