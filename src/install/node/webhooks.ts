// Nothing routes Services here, so imagegate listens on each webhook's address and passes the calls to its pod.

import type { Duplex } from "node:stream";
import type { Certificates } from "../add-ons/certificates.ts";
import { type ApiObject, type ClientConfig, type Service, selects, type WebhookConfiguration } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import type { ControlPlane } from "../control-plane/control-plane.ts";
import { forward } from "../control-plane/loopback.ts";
import type { TrialNode } from "./node.ts";

/** Unlike a changed failurePolicy, an added condition is no conflict for the next helm upgrade. */
const NEVER = { name: "imagegate-left-out", expression: "false" };

export interface UnservedWebhook {
  owner: ApiObject;
  name: string;
  /** What would have served it. */
  image: string;
  /** "name.namespace", or its URL. */
  service: string;
}

export class Webhooks {
  readonly unserved = new Map<string, UnservedWebhook>();
  private readonly listening = new Set<string>();

  constructor(
    private readonly state: ClusterState,
    private readonly plane: ControlPlane,
    private readonly node: TrialNode,
    private readonly certificates: Certificates,
  ) {
    state.onChange(() => this.reconcile());
  }

  /** Whether every webhook of this image takes connections. One that may fail is skipped in silence until then. */
  async areUp(): Promise<boolean> {
    for (const { owner, config } of this.all()) {
      if (this.otherServerOf(config)) continue;
      if (this.certificates.bundleFor(owner) && !config.caBundle) return false;
      const socket = await this.open(config).catch(() => undefined);
      if (!socket) return false;
      socket.destroy();
    }
    return true;
  }

  private all(): { owner: ApiObject; name: string; config: ClientConfig }[] {
    const { webhooks, definitions } = this.state;
    return [
      ...webhooks
        .flatMap(({ all }) => all)
        .flatMap((owner) => (owner.webhooks ?? []).map(({ name, clientConfig: config }) => ({ owner, name, config }))),
      ...definitions.all.flatMap((owner) => {
        const config = owner.spec.conversion?.webhook?.clientConfig;
        return config ? { owner, name: `for ${owner.metadata.name}`, config } : [];
      }),
    ];
  }

  private async reconcile(): Promise<void> {
    for (const { owner, name, config } of this.all()) {
      const [image, { service: named, url = "" }] = [this.otherServerOf(config), config];
      if (image)
        this.unserved.set(name, { owner, name, image, service: named ? `${named.name}.${named.namespace}` : url });
      const host = this.serviceOf(config)?.spec.clusterIP;
      if (!named || !host?.startsWith("127.") || this.listening.has(`${host}:${named.port}`)) continue;
      this.listening.add(`${host}:${named.port}`);
      await this.plane.sandbox.relay.listen({ host, port: named.port }, (socket) =>
        forward(socket, () => this.open(config)),
      );
    }
    for (const mirror of this.state.webhooks) {
      for (const each of mirror.all) {
        const webhooks = each.webhooks?.map((hook) => this.leftOutIfUnserved(hook));
        if (webhooks?.every((hook, index) => hook === each.webhooks?.[index]) ?? true) continue;
        await this.state.api.send("PATCH", mirror.pathOf(each), {
          metadata: { resourceVersion: each.metadata.resourceVersion },
          webhooks,
        });
      }
    }
  }

  private leftOutIfUnserved<T extends NonNullable<WebhookConfiguration["webhooks"]>[number]>(hook: T): T {
    const { clientConfig, matchConditions = [] } = hook;
    const isDone = !this.otherServerOf(clientConfig) || matchConditions.some(({ name }) => name === NEVER.name);
    return isDone ? hook : { ...hook, matchConditions: [...matchConditions, NEVER] };
  }

  private serviceOf({ service }: ClientConfig): Service | undefined {
    return service && this.state.services.get(service.namespace, service.name);
  }

  /** The image or the URL that serves a webhook, if it is not this image. */
  private otherServerOf(config: ClientConfig): string | undefined {
    const service = this.serviceOf(config);
    const pods = service ? this.state.pods.all.filter((pod) => selects(service, pod)) : [];
    return config.url ?? (pods.some((pod) => this.node.runs(pod)) ? undefined : pods[0]?.spec.containers[0]?.image);
  }

  private async open(config: ClientConfig): Promise<Duplex> {
    const service = this.serviceOf(config);
    const target = service?.spec.ports?.find(({ port }) => port === config.service?.port)?.targetPort;
    const isTaken = service?.spec.publishNotReadyAddresses;
    const worker =
      service && this.node.workers.findLast((each) => each.isServing(isTaken) && selects(service, each.object));
    const named = worker?.object.spec.containers.flatMap(({ ports = [] }) => ports).find(({ name }) => name === target);
    const port = typeof target === "number" ? target : named?.containerPort;
    if (!worker || !port) throw new Error("the Service has no endpoint");
    return worker.connect(port);
  }
}
