import type { Unpacker } from "../filesystem/unpacker.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError, NotFoundError } from "../foundation/errors.ts";
import { type Image, samePlatformIn } from "../image/model.ts";
import { openImage } from "../image/open.ts";
import { appliesTo } from "./lists.ts";
import type { Baseline, RequirementSource } from "./model.ts";
import type { Plan } from "./plan.ts";

/** The previous release as a source of requirements: what it held, this one should hold. */
export async function readBaseline(
  context: RunContext,
  plan: Plan,
  image: Image,
  unpacker: Unpacker,
): Promise<Baseline | undefined> {
  const { baseline: name, baselineOptional, insecureRegistries, skipPlatforms } = plan.options;
  if (!name) return undefined;
  const need = { by: `baseline ${name.text}` };

  let release: Image;
  try {
    release = await openImage(context, name, { insecureRegistries, skipPlatforms, sink: unpacker.baselineSink });
  } catch (error) {
    if (!(error instanceof NotFoundError)) throw failure("baseline", error);
    if (!baselineOptional)
      throw new GateError(`baseline: ${error.message}. For a first release, set baseline-optional`);
    return { need, sources: [], name: name.text, notFound: error.message };
  }

  const shared = release.platforms.filter((each) => samePlatformIn(image, each));
  const trees = await unpacker.unpackBaseline(release, shared).catch((error: unknown) => {
    throw failure(`baseline: cannot read ${name.text}`, error);
  });
  const source: RequirementSource = (current, container) => {
    const previous = samePlatformIn(release, current);
    const tree = previous && trees.get(previous);
    if (!previous || !tree) return [];
    const absent = plan.items
      .filter(({ list, platforms }) => list === "absent" && appliesTo(platforms, current.platform))
      .map(({ pattern }) => pattern);
    return [{ kind: "baseline", name: "baseline", need, release, previous, tree, container, absent }];
  };
  return { need, sources: [source], release };
}
