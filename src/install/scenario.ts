// One control plane, and the releases that are installed on it, one after the other.

import { Certificates } from "./add-ons/certificates.ts";
import { groupOf } from "./api/objects.ts";
import { ClusterState } from "./api/state.ts";
import { Installer } from "./apply/installer.ts";
import type { ControlPlane } from "./control-plane/control-plane.ts";
import { TrialNode } from "./node/node.ts";
import { Webhooks } from "./node/webhooks.ts";
import type { ObjectManifest } from "./release/manifest.ts";
import type { Release } from "./release/release.ts";

export class Scenario {
  readonly node: TrialNode;
  readonly webhooks: Webhooks;
  readonly installer: Installer;
  /** The API groups of Kubernetes itself. */
  readonly builtIn: string[];

  private constructor(
    readonly plane: ControlPlane,
    readonly state: ClusterState,
    readonly prerequisites: ObjectManifest[],
  ) {
    this.builtIn = [...new Set(state.discovery.served.map(({ apiVersion }) => groupOf(apiVersion)))];
    this.node = new TrialNode(state, plane);
    this.webhooks = new Webhooks(state, plane, this.node, new Certificates(state, plane.authority));
    this.installer = new Installer(state, plane, this.builtIn);
  }

  /** A cluster with one node and the prerequisites. `release` is the first that will be installed. */
  static async on(
    plane: ControlPlane,
    architecture: string,
    prerequisites: ObjectManifest[],
    release: Release,
  ): Promise<Scenario> {
    const state = new ClusterState(plane.api);
    await state.discovery.refresh();
    const scenario = new Scenario(plane, state, prerequisites);
    const { gitVersion } = await plane.api.demand<{ gitVersion: string }>("GET", "/version");
    await scenario.node.register(architecture, gitVersion);
    await scenario.installer.addPrerequisites(prerequisites, release);
    return scenario;
  }

  async stop(): Promise<void> {
    await Promise.all([this.node.stop(), this.plane.stop()]);
  }
}
