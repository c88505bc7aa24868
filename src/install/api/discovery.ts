import type { Api } from "./client.ts";
import type { ObjectName } from "./objects.ts";

/** A kind that the API server serves, in one version. */
export interface Served {
  apiVersion: string;
  kind: string;
  resource: string;
  isNamespaced: boolean;
}

interface GroupList {
  items: {
    metadata: { name?: string };
    versions: { version: string; resources?: { resource: string; scope: string; responseKind?: { kind: string } }[] }[];
  }[];
}

const AGGREGATED = { accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" };

/** The kinds that were served when it was last asked. */
export class Discovery {
  served: Served[] = [];

  constructor(private readonly api: Api) {}

  async refresh(): Promise<void> {
    const lists = ["/api", "/apis"].map((path) => this.api.demand<GroupList>("GET", path, undefined, AGGREGATED));
    this.served = (await Promise.all(lists))
      .flatMap(({ items }) => items)
      .flatMap(({ metadata: { name: group }, versions }) =>
        versions.flatMap(({ version, resources = [] }) =>
          resources.map(({ resource, scope, responseKind }) => ({
            apiVersion: group ? `${group}/${version}` : version,
            kind: responseKind?.kind ?? "",
            resource,
            isNamespaced: scope === "Namespaced",
          })),
        ),
      );
  }

  find({ apiVersion, kind }: Pick<ObjectName, "apiVersion" | "kind">): Served | undefined {
    return this.served.find((each) => each.apiVersion === apiVersion && each.kind === kind);
  }

  /** Where objects of this kind and namespace are created. Undefined if the kind is not served. */
  collectionOf(object: Omit<ObjectName, "name">): string | undefined {
    const served = this.find(object);
    if (!served) return undefined;
    const within = served.isNamespaced && object.namespace ? `/namespaces/${encodeURIComponent(object.namespace)}` : "";
    return `${served.apiVersion.includes("/") ? "/apis" : "/api"}/${served.apiVersion}${within}/${served.resource}`;
  }

  pathOf(object: ObjectName): string | undefined {
    const collection = this.collectionOf(object);
    return collection && `${collection}/${encodeURIComponent(object.name)}`;
  }
}
