import { dirname } from "node:path";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { someOf } from "../foundation/wording.ts";
import { allPlatforms, type Image } from "../image/model.ts";
import { reopenImage } from "../image/reopen.ts";
import { platformName } from "../oci/platform.ts";
import type { ReleaseOptions } from "../options/release-options.ts";
import { assertPublishable } from "../publish/publish.ts";
import type { ReleasedImage } from "../report/model.ts";
import type { CheckReport, PassedCheck } from "./check-report.ts";

/** An image of the release, with the tags of all the reports that name it. */
export interface ReleaseMember {
  image: Image;
  /** The first of those reports. */
  report: string;
  passes: PassedCheck[];
}

/** Two reports of one image give one member. An image that is gone or has changed is marked in its report's entry. */
export async function reopenAll(
  context: RunContext,
  options: ReleaseOptions,
  checked: CheckReport[],
): Promise<ReleaseMember[]> {
  const members = new Map<string, ReleaseMember>();
  for (const { entry, pass } of checked) {
    if (!pass) continue;
    context.log.phase(`Finding ${entry.image} (${entry.report})`);
    try {
      const settings = { folder: dirname(entry.report), insecureRegistries: options.insecureRegistries };
      const known = members.get(pass.identity.checkedDigest);
      const image = known?.image ?? (await reopenImage(context, pass.identity, settings));
      assertPublishable(image);
      refuseUnchecked(image, entry);
      const member = known ?? { image, report: entry.report, passes: [] };
      member.passes.push(pass);
      members.set(pass.identity.checkedDigest, member);
    } catch (error) {
      context.signal.throwIfAborted();
      if (!(error instanceof GateError)) throw error;
      Object.assign(entry, { result: "error", note: context.redact(error.message) });
    }
  }
  return [...members.values()];
}

/** An index keeps its digest when an engine pulls more of its platforms, so the digest alone does not prove this. */
function refuseUnchecked(image: Image, { platforms, skippedPlatforms }: ReleasedImage): void {
  const known = new Set([...platforms, ...skippedPlatforms]);
  const unchecked = [...new Set(allPlatforms(image).map(platformName))].filter((name) => !known.has(name));
  if (unchecked.length === 0) return;
  throw new GateError(`the image now has ${someOf(unchecked)}, which was not checked. Check it again`);
}
