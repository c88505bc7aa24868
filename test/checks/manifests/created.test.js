import { join } from "node:path";
import { expect, test } from "vitest";
import { brief } from "../../support/gate.js";
import {
  beacon,
  chart,
  deployment,
  goImage,
  IMAGE,
  inputsOf,
  manifests,
  NEEDS,
  object,
  trial,
} from "../../support/operators.js";
import { folder } from "../../support/scratch.js";
import { withReal } from "../../support/services.js";

withReal([...NEEDS, "helm"], "the pods that an operator creates", () => {
  test("must run this release, in a chart that is installed with helm-values", { timeout: 300_000 }, async () => {
    // Reading does not look into a Secret, so only the running operator shows this name.
    const env = [{ name: "AGENT_IMAGE", valueFrom: { secretKeyRef: { name: "agent", key: "image" } } }];
    const secret = object("v1", "Secret", "agent", { stringData: { image: "{{ .Values.agent }}" } });
    const files = folder({
      ...chart(manifests({ deployment: deployment({ env }), secret })),
      "values.yaml": `agent: ${IMAGE}:v0.9`,
    });
    const more = { workloads: join(files, "chart"), "helm-values": join(files, "values.yaml"), tags: `${IMAGE}:v2` };
    const { code, report } = await trial(goImage(), inputsOf({ samples: [beacon()] }, more));
    expect([code, brief(report)]).toEqual([1, [`error workload-image ${IMAGE}:v0.9`]]);
    expect(report.namedImages).toContainEqual(
      expect.objectContaining({ name: "images.example/exporter:v3", place: "created" }),
    );
  });
});
