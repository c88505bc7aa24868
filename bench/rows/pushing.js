// A check and a push, against the tools that would push alone.
import { cpSync, rmSync } from "node:fs";
import { ratio, run, seconds } from "../timing.js";
import { base, copy, floorOf, gate, operator, publish, REGISTRY, STORAGE, scratch } from "../workspace.js";

const TARGET = `${REGISTRY}/operator:v1`;
const emptyRegistry = () => rmSync(STORAGE, { recursive: true, force: true });

export const pushing = {
  /** Each push finds the registry empty, so that nothing can be skipped or mounted. */
  "push-layout"() {
    const pushes = [gate(operator(), "--push", "--tag", TARGET), copy(`oci:${operator()}`, `docker://${TARGET}`)];
    const afresh = (command) => () => {
      emptyRegistry();
      return command;
    };
    ratio("Push of a layout", "`skopeo copy` and the floor", seconds([...pushes.map(afresh), floorOf(operator())]));
  },

  /** Each push finds only the base in the registry. Docker has pulled it from there, as a build would. */
  "push-docker"() {
    emptyRegistry();
    const baseName = publish(base(), "base");
    cpSync(STORAGE, scratch("base-only"), { recursive: true });
    run("docker", "pull", "--quiet", baseName);
    run(...copy(`oci:${operator()}`, `docker-archive:${scratch("built.tar")}:${TARGET}`));
    run("docker", "load", "--quiet", "--input", scratch("built.tar"));
    const overBase = (command) => () => {
      emptyRegistry();
      cpSync(scratch("base-only"), STORAGE, { recursive: true });
      return command;
    };
    const times = seconds([
      overBase(gate(`docker-daemon:${TARGET}`, "--push", "--tag", TARGET)),
      ["docker", "save", TARGET],
      overBase(["docker", "push", TARGET]),
    ]);
    ratio("Push from Docker's classic store, base already there", "`docker save` and `docker push`", times);
    run("docker", "rmi", TARGET, baseName);
  },
};
