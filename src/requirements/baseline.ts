import { type Fault, undecided } from "../domain/findings.ts";
import type { Unpacker } from "../filesystem/unpacker.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError, NotFoundError } from "../foundation/errors.ts";
import type { Image, PlatformImage } from "../image/model.ts";
import { openImage } from "../image/open.ts";
import { platformName, samePlatform } from "../oci/platform.ts";
import { appliesTo } from "./lists.ts";
import type { Outcome, RequirementSource } from "./model.ts";
import type { Plan } from "./plan.ts";

/** The previous release as a source of requirements: what it held, this one should hold. */
export async function readBaseline(
  context: RunContext,
  plan: Plan,
  image: Image,
  unpacker: Unpacker,
): Promise<{ sources: RequirementSource[]; outcomes: Outcome[] }> {
  const { baseline: name, baselineOptional, insecureRegistries, skipPlatforms } = plan.options;
  if (!name) return { sources: [], outcomes: [] };
  const need = { by: `baseline ${name.text}` };
  const outcome = (faults: Fault[]): Outcome => ({ name: "baseline", need, faults });

  let previous: Image;
  try {
    previous = await openImage(context, name, { insecureRegistries, skipPlatforms, sink: unpacker.baselineSink });
  } catch (error) {
    if (!(error instanceof NotFoundError)) throw failure("baseline", error);
    if (!baselineOptional)
      throw new GateError(`baseline: ${error.message}. For a first release, set baseline-optional`);
    const notice = undecided(
      name.text,
      `there is no baseline yet: ${error.message}`,
      "check the name, unless this is the first release",
    );
    return { sources: [], outcomes: [outcome([notice])] };
  }

  const counterpart = ({ platform }: PlatformImage, among: Image): PlatformImage | undefined =>
    among.platforms.find((each) => samePlatform(each.platform, platform));
  const trees = await unpacker
    .unpackBaseline(
      previous,
      previous.platforms.filter((each) => counterpart(each, image)),
    )
    .catch((error: unknown) => {
      throw failure(`baseline: cannot read ${name.text}`, error);
    });
  const source: RequirementSource = (current, container) => {
    const before = counterpart(current, previous);
    const tree = before && trees.get(before);
    const absent = plan.items.filter(
      ({ list, platforms }) => list === "absent" && appliesTo(platforms, current.platform),
    );
    return before && tree
      ? [
          {
            kind: "baseline",
            name: "baseline",
            need,
            release: previous,
            previous: before,
            tree,
            container,
            absent: absent.map(({ pattern }) => pattern),
          },
        ]
      : [];
  };

  const added = image.platforms
    .filter((each) => !counterpart(each, previous))
    .map(({ platform }) => platformName(platform));
  const dropped =
    isIndex(image) && isIndex(previous) ? previous.platforms.filter((each) => !counterpart(each, image)) : [];
  // With `platforms` the user says which are expected, and its own check reports any that is missing.
  const faults = [
    ...added.map((platform) => undecided(platform, `the baseline has no ${platform} to compare with`, "")),
    ...(plan.platforms.length > 0 ? [] : dropped.map(({ platform }) => droppedPlatform(platformName(platform)))),
  ];
  return { sources: [source], outcomes: faults.length > 0 ? [{ ...outcome(faults), name: "baseline platforms" }] : [] };
}

/** Whether it was built as an index. */
function isIndex({ root, origin, platforms, skipped }: Image): boolean {
  return root.children.length > 0 && (!origin.wrapsInIndex || platforms.length + skipped.length > 1);
}

function droppedPlatform(platform: string): Fault {
  return {
    rule: "removed-since-baseline",
    severity: "error",
    path: platform,
    subject: platform,
    message: `the previous release was also built for ${platform}, and this one is not`,
    hint: "add it to the build. If this is intended, list the expected platforms in `platforms`",
  };
}
