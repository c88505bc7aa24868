# A check on every pull request. It pushes nothing and needs no secret, so it also runs for forks.
name: Image
on: pull_request
permissions:
  contents: read

jobs:
  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build --tag quay.io/example/operator:candidate .
      - uses: OWNER/imagegate@main # OWNER is a placeholder
        with:
          image: quay.io/example/operator:candidate
          workloads: charts/operator
          trial-install: true
          samples: config/samples
