import { folder } from "./scratch.js";

export const basic = (user, password) => Buffer.from(`${user}:${password}`).toString("base64");

/** A DOCKER_CONFIG folder. */
export const dockerConfig = (config) => folder({ "config.json": JSON.stringify(config) });

export const loggedIn = (host, user, password) => ({
  DOCKER_CONFIG: dockerConfig({ auths: { [host]: { auth: basic(user, password) } } }),
});

/** A PATH with `docker-credential-test` on it, which knows one server. */
export function pathWithHelper(server, Username, Secret) {
  const script = `#!/bin/sh
[ "$1" = get ] && [ "$(cat)" = '${server}' ] && exec echo '${JSON.stringify({ Username, Secret })}'
echo 'credentials not found in native keychain'; exit 1
`;
  return `${folder({ "docker-credential-test": script })}:${process.env.PATH}`;
}
