// No test may see the developer's own logins, engine or proxy.
import { join } from "node:path";
import { folder } from "./scratch.js";

const empty = folder({ "config.json": "{}" });
for (const name of Object.keys(process.env)) {
  if (/^(DOCKER_|REGISTRY_|CONTAINER|GITHUB_|INPUT_|RUNNER_|(HTTPS?|NO)_PROXY$|(NO|FORCE)_COLOR$)/i.test(name))
    delete process.env[name];
}
process.env.DOCKER_CONFIG = empty;
process.env.DOCKER_HOST = `unix://${join(empty, "no-engine.sock")}`;
