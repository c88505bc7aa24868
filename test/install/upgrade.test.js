// Upgrades of the Go operator on a real control plane.
import { describe, test } from "vitest";
import { brief } from "../support/gate.js";
import {
  beacon,
  chart,
  checkNamed,
  crd,
  csv,
  deployment,
  goImage,
  inputsOf,
  manifests,
  NEEDS,
  trial,
  webhookParts,
  yaml,
} from "../support/operators.js";
import { repository } from "../support/repositories.js";
import { ENGINES, withReal } from "../support/services.js";
import { evidenceOf } from "../support/trials.js";

withReal([...NEEDS, "helm", "git"], "a trial upgrade", () => {
  describe.concurrent("on a real control plane", { timeout: 400_000 }, () => {
    const old = () => manifests({ deployment: deployment({ tag: "v1" }) });

    test("helm leaves out a new CRD, and the last release comes from git", async ({ expect }) => {
      const files = await repository(
        { ...chart(old(), "1.0.0"), "sample.yaml": yaml([beacon()]) },
        "v1.0.0",
        chart(manifests({ lens: crd("Lens") })),
      );
      const inputs = inputsOf(
        {},
        { workloads: "chart", samples: "sample.yaml", baseline: goImage(), "baseline-ref": "v1.0.0" },
      );
      const { code, report } = await trial(goImage("lenses"), inputs, ENGINES.classic, files);
      expect([code, brief(report).filter((each) => !each.includes("changed-since-baseline"))]).toEqual([
        1,
        ["error upgrade-failed lenses.lights.example"],
      ]);
      expect(report.findings[0]).toMatchObject({
        message: "helm upgrade does not apply the CRD lenses.lights.example",
        hint: expect.stringMatching(/pre-upgrade hook.*upgrade-crds/),
        source: { file: "chart/crds/all.yaml" },
      });
      expect(evidenceOf(report.findings[0], "fresh")).toBe("a fresh install works");
    });

    test("an old resource crashes the new operator", async ({ expect }) => {
      const lists = {
        workloads: manifests(),
        samples: [beacon({ flash: { seconds: 2 } })],
        "baseline-workloads": old(),
        "baseline-samples": [beacon()],
      };
      const { code, report } = await trial(goImage("flash"), inputsOf(lists, { baseline: goImage() }));
      const errors = report.findings.filter(({ severity }) => severity === "error");
      expect([code, errors]).toMatchObject([
        1,
        [{ rule: "upgrade-failed", path: "Deployment manager, container manager" }],
      ]);
      expect(evidenceOf(errors[0], "cause")).toContain("nil pointer dereference");
      expect(checkNamed(report, "trial install")).toMatchObject({ status: "passed", verified: true });
    });

    test("a good upgrade passes, with one image name for both, a webhook, and a warning of what is no longer created", async ({
      expect,
    }) => {
      const same = manifests(webhookParts());
      const lists = {
        workloads: same,
        samples: [beacon(), beacon({}, "cape")],
        "baseline-workloads": same,
        "baseline-samples": [beacon()],
      };
      const { code, report } = await trial(
        goImage("webhook"),
        inputsOf(lists, { baseline: goImage("webhook settings") }),
      );
      expect([
        code,
        report.findings.filter(({ path }) => !path.includes("FEATURES")).map(({ message }) => message),
      ]).toEqual([0, ["for Beacon harbour, the last release created ConfigMap harbour, and this one does not"]]);
      expect(checkNamed(report, "trial upgrade")).toMatchObject({
        verified: true,
        saw: [
          expect.stringMatching(
            /^installed the last release with 1 sample; after the upgrade, Deployment manager ready/,
          ),
        ],
      });
    });

    test("a bundle is replaced, and a stored resource is no longer valid", async ({ expect }) => {
      const strict = crd("Beacon", {
        "x-kubernetes-validations": [{ rule: "has(self.flash)", message: "flash must be set" }],
      });
      const lists = {
        workloads: [csv("v2", [beacon({ flash: { seconds: 2 } }, "cape")]), strict],
        "baseline-workloads": [csv("v1"), crd()],
      };
      const { code, report } = await trial(goImage("webhook"), inputsOf(lists, { baseline: goImage("webhook") }));
      expect([code, brief(report)]).toEqual([1, ["error upgrade-failed Beacon harbour"]]);
      expect(evidenceOf(report.findings[0], "refusal")).toContain("flash must be set");
    });
  });
});
