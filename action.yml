name: imagegate
description: Check that an image starts, and that an operator installs and upgrades. Then push exactly that image, or nothing.
branding:
  icon: shield
  color: green

# Lists take one item per line, or commas; blank lines and # comments are skipped. An empty input is an unset one.
inputs:
  image:
    description: A local image's name, a path to an archive or OCI layout, or docker://REFERENCE. Give either this or push-reports.
  push-reports:
    description: Paths or globs of the JSON reports of earlier checks. Their images are pushed, all of them or none.
  executables:
    description: Programs that must be able to start, as absolute paths, globs, or names on the image's PATH.
  files:
    description: Paths or globs that must exist and be readable by the container's user.
  absent:
    description: Paths or globs that must not be in the image.
  writable:
    description: Paths that the container's user must be able to write, or to create.
  provided:
    description: Paths, globs, library names or $VARIABLES that are provided at run time. They are not reported as missing.
  run-as:
    description: The user[:group] to check as, instead of the image's USER.
  platforms:
    description: Platforms that must be present, such as linux/amd64,linux/arm64. All platforms of the image are checked, listed or not.
  skip-platforms:
    description: Entries of an index to push unchecked, such as windows/amd64. They are always reported.
  workloads:
    description: Kubernetes files, folders, globs, Helm charts or kustomizations whose commands must start, or an OLM bundle image with a prefix such as docker://.
  workload-images:
    description: The name of this image in the workloads. By default, the repositories of image and tags. With its tag, it says that the workflow sets that tag later.
  helm-values:
    description: Values files for the charts in workloads. Later ones win.
  check-images:
    description: Set to true to ask their registries for the other images that the workloads name. Each must exist, for the platforms of its pod.
  baseline:
    description: The previous release's image, as a path or with a prefix such as docker://.
  baseline-optional:
    description: Set to true if the baseline may not exist yet.
  baseline-workloads:
    description: The previous release's workloads. With trial-install and baseline, the upgrade from them is tried.
  baseline-samples:
    description: The previous release's samples. By default, the same as samples.
  baseline-ref:
    description: A git ref such as v1.4.0. The previous release's workloads and samples are the same paths as they were there.
  upgrade-crds:
    description: Set to true if users are told to apply a chart's CRDs before they upgrade.
  structure-tests:
    description: container-structure-test files to run.
  trial-start:
    description: Set to true to start each pod, and wait until it is ready. Needs a Docker or Podman engine.
  trial-install:
    description: Set to true to install the workloads on a throw-away control plane, and run this image's pods against it.
  samples:
    description: Custom resources to apply once the operator runs. By default, a bundle's alm-examples.
  prerequisites:
    description: Manifests of what the cluster already has, such as another project's CRDs, or a Secret.
  control-plane:
    description: A Kubernetes version, a mirror such as mirror.example/k8s:v1.34.3, or a folder with etcd, kube-apiserver and kube-controller-manager.
  config:
    description: The path of a rules file. The other inputs add to it.
  ignore:
    description: Findings to accept, each as RULE or RULE GLOB.
  fail-on:
    description: The lowest severity that blocks. It must be error (the default), warning, notice or never.
  push:
    description: Set to true to push the image if it passes. Needs tags. The default, auto, is false for a check and true with push-reports, where false makes a dry run.
    default: auto
  tags:
    description: The tags to push, such as quay.io/team/app:v1, separated by new lines or commas. The output of docker/metadata-action fits.
  copy-referrers:
    description: Set to true to also copy the signatures, attestations and SBOMs of an image that comes from a registry.
  insecure-registries:
    description: Registry hosts that may use plain HTTP or an unverified TLS certificate.
  reports:
    description: Reports to write, each as FORMAT=PATH. The formats are text, json, junit, sarif and markdown.

outputs:
  result:
    description: passed, failed or error.
  digest:
    description: The sha256:… digest of what was pushed. Empty if nothing was, or if the tags have different digests.
  digests:
    description: A JSON object that maps each pushed tag to its digest.
  checked-digest:
    description: The digest of what was checked, whether or not it was pushed. For an image in an engine, its ID.
  registry-paths:
    description: A JSON array of the tags that were pushed.
  report-path:
    description: The path of the JSON report.
  created-workloads:
    description: After a trial install, the path of a YAML file with the workloads that the operator created.

runs:
  using: node24
  main: dist/index.js
