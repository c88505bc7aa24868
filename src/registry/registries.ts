import type { RunContext } from "../foundation/context.ts";
import { type Repository, repositoryName } from "../oci/reference.ts";
import { RepositoryClient } from "./client.ts";
import type { LoginOrder } from "./credentials.ts";

/** The clients of one push. Each repository has one for reading and one for writing, so each token is fetched once. */
export class Registries {
  private readonly clients = new Map<string, RepositoryClient>();

  constructor(
    readonly context: RunContext,
    readonly insecure: string[],
    private readonly logins?: LoginOrder,
  ) {}

  client(repository: Repository, access: "pull" | "push"): RepositoryClient {
    const key = `${access} ${repositoryName(repository)}`;
    const client =
      this.clients.get(key) ?? new RepositoryClient(this.context, repository, access, this.insecure, this.logins);
    this.clients.set(key, client);
    return client;
  }
}
