// The plain check: from each source, and as the job grows.
import { writeOneFile, writeWorkloads } from "../images.js";
import { FEW_ROUNDS, ROUNDS, ratio, run, seconds } from "../timing.js";
import {
  check,
  ENGINES,
  floorOf,
  fourPlatforms,
  gate,
  NODE,
  operator,
  previous,
  publish,
  scratch,
  service,
  sizeOfOperator,
  tenfold,
} from "../workspace.js";

export const reading = {
  layout() {
    ratio(`OCI layout (${sizeOfOperator()})`, "the floor", seconds([gate(operator()), floorOf(operator())]));
  },

  registry() {
    const name = publish(operator(), "v1");
    ratio("Registry", "`crane export`", seconds([gate(`docker://${name}`), ["crane", "export", name, "-"]]));
  },

  docker() {
    const name = publish(operator(), "v1");
    for (const [store, DOCKER_HOST] of Object.entries(ENGINES)) {
      run("docker", "-H", DOCKER_HOST, "pull", "--quiet", name);
      const times = seconds([gate(`docker-daemon:${name}`), ["docker", "save", name]], { env: { DOCKER_HOST } });
      ratio(`Docker, ${store} store`, "`docker save`", times);
      run("docker", "-H", DOCKER_HOST, "rmi", name);
    }
  },

  platforms() {
    const times = seconds([gate(fourPlatforms()), floorOf(fourPlatforms())], { rounds: FEW_ROUNDS });
    ratio("Four platforms, no shared layer", "the floor", times);
  },

  baseline() {
    const workloads = ["--workload", writeWorkloads(scratch("workloads.yaml")), "--workload-image", "operator"];
    const times = seconds([gate(operator(), "--baseline", previous(), ...workloads), gate(operator())]);
    ratio("With a baseline and workloads", "the image alone", times);
  },

  paths() {
    const paths = run("tar", "-tf", service("MINBASE"), "./usr/bin")
      .split("\n")
      .slice(1, 198)
      .flatMap((path) => ["--file", path.slice(1)]);
    ratio("200 required paths", "3 paths", seconds([gate(operator(), ...paths), gate(operator())]));
  },

  tenfold() {
    ratio("Ten times the image", "the image", seconds([gate(tenfold()), gate(operator())], { rounds: FEW_ROUNDS }));
  },

  tiny() {
    const commands = [check(writeOneFile(scratch("tiny"), 0)), [NODE, "--eval", ""]];

    ratio("A tiny image", "an empty Node program", seconds(commands, { rounds: ROUNDS * 3 }));
  },
};
