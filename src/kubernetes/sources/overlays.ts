// Which of the kustomizations that a folder or a glob holds are rendered.

import { basename, relative, resolve } from "node:path";
import { someOf } from "../../foundation/wording.ts";
import type { Kustomization } from "./kustomization.ts";
import type { Omission } from "./omissions.ts";

export const FOR_TESTS =
  /(^|[-_./\\])(tests?|testing|testdata|e2e|chainsaw|kuttl|molecule|tilt|local-development)($|[-_./\\])/;

/** Picks the ones that a user would install: no base of another, no test overlay, and nothing that needs the network. */
export function chooseOverlays(
  root: string,
  found: Kustomization[],
): { chosen: Kustomization[]; omissions: Omission[] } {
  const candidates = found.filter((each) => !each.isComponent && mayHoldWorkloads(each));
  const forTests = candidates.filter(({ folder }) => FOR_TESTS.test(relative(root, folder)));
  const remote = candidates.filter((each) => !forTests.includes(each) && each.remotes.length > 0);
  const usable = candidates.filter((each) => !forTests.includes(each) && !remote.includes(each));
  // Kubebuilder's config/default is installed as it is, and is also the base of config/manifests.
  const chosen = usable.filter(
    ({ folder }) => basename(folder) === "default" || !usable.some(({ included }) => included.has(resolve(folder))),
  );

  const omissions: Omission[] = remote.map(({ folder, file, remotes }) => ({
    what: `kustomization ${folder}`,
    path: folder,
    why: `the kustomization ${folder} was not rendered, because that would download ${someOf(remotes, 2)}`,
    remedy: `to allow the download, add ${folder} to workloads`,
    source: { file, line: 1 },
  }));
  const left = forTests.filter(({ folder }) => !chosen.some(({ included }) => included.has(resolve(folder))));
  if (left.length > 0) {
    const why = `they are rendered only if workloads names them: ${someOf(left.map(({ folder }) => folder))}`;
    omissions.push({ what: `test overlays in ${root}`, path: root, why });
  }
  return { chosen, omissions };
}

/** Parts such as Kubebuilder's config/certmanager hold no pod, and often cannot be rendered alone. */
function mayHoldWorkloads({ files, remotes }: Kustomization): boolean {
  return (
    remotes.length > 0 ||
    [...files.values()].some((text) => /containers|ConfigMap|configMapGenerator|helmCharts/.test(text))
  );
}
