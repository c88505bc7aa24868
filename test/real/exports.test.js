import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { startSlowEngine } from "../support/engine-proxy.js";
import { cli } from "../support/gate.js";
import { dockerArchive, image } from "../support/images.js";
import { saved } from "../support/scratch.js";
import { docker, ENGINES, withReal } from "../support/services.js";
import { file } from "../support/tar.js";

for (const [store, host] of Object.entries(ENGINES)) {
  withReal([`DOCKER_${store.toUpperCase()}`], `contents that were not kept, from ${store}`, () => {
    const paths = [0, 1, 2, 3, 4, 5].map((at) => `/m/${at}.bin`);
    const content = { "not-matches": ["SECRET"] };

    test.each([
      ["one glob", ["/m/*.bin"]],
      ["a rule for each file", paths],
    ])("cost one more export for %s, however many layers hold them", async (_, patterns) => {
      const layers = paths.map((path, at) => [
        file(path.slice(1), `\0${randomBytes(9000).toString("hex")}${at === 4 ? "SECRET" : ""}`),
      ]);
      const loaded = await docker(host, ["load", "-qi", saved("image.tar", dockerArchive(image({ layers })))]);
      const [name] = /\S+$/.exec(loaded.trim());
      onTestFinished(() => docker(host, ["rmi", name]));
      const requests = [];
      const engine = await startSlowEngine(host, (request) => !requests.push(request));
      onTestFinished(engine.stop);

      const rules = JSON.stringify({ version: 1, files: patterns.map((path) => ({ path, content })) });
      const { report } = await cli(name, ["--config", saved("rules.json", rules)], {
        env: { DOCKER_HOST: engine.url },
      });
      const exports = requests.filter((request) => /^GET .*\/get/.test(request)).length;
      expect([report.findings.map(({ path }) => path), exports]).toEqual([["/m/4.bin"], 2]);
    });
  });
}
