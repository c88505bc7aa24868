import { setTimeout as sleep } from "node:timers/promises";
import type { Api } from "./client.ts";
import type { ApiObject } from "./objects.ts";

const REOPEN_MS = 500;

/** All objects of one collection, kept up to date by a watch for as long as the API is open. */
export class Mirror<T extends ApiObject> {
  private readonly objects = new Map<string, T>();

  constructor(
    api: Api,
    readonly collection: string,
    onChange: () => void,
  ) {
    const follow = async (): Promise<void> => {
      for await (const { type, object } of api.watch<T>(collection)) {
        if (type === "ERROR") continue;
        const key = `${object.metadata.namespace ?? ""}/${object.metadata.name}`;
        if (type === "DELETED") this.objects.delete(key);
        else this.objects.set(key, object);
        onChange();
      }
    };
    const keepFollowing = async (): Promise<never> => {
      // The server ends a watch when its CRD changes. If the server itself has ended, the control plane reports that.
      for (;;)
        await follow()
          .catch(() => {})
          .then(() => sleep(REOPEN_MS, undefined, { signal: api.signal }));
    };
    keepFollowing().catch(() => {});
  }

  get all(): T[] {
    return [...this.objects.values()];
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.objects.get(`${namespace ?? ""}/${name}`);
  }

  pathOf({ metadata: { namespace, name } }: T): string {
    const collection = namespace ? this.collection.replace(/\/\w+$/, `/namespaces/${namespace}$&`) : this.collection;
    return `${collection}/${encodeURIComponent(name)}`;
  }
}
