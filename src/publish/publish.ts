import type { Answer, Question } from "../checks/manifests/images/existence.ts";
import type { TagPlatforms } from "../checks/platforms.ts";
import type { EnginePush } from "../engine/push.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError, reasonOf } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import { repositoryName, type Tag } from "../oci/reference.ts";
import { Registries } from "../registry/registries.ts";
import type { Journal } from "./destination.ts";
import { moveTag, stage } from "./direct.ts";
import type { PreviousRelease } from "./donors.ts";
import { ImageLookUp } from "./look-up.ts";
import { type Cargo, pack } from "./pack.ts";
import type { Shipment } from "./shipment.ts";
import { StoredImages } from "./stored-images.ts";
import { readTagPlatforms } from "./tag-platforms.ts";
import { askEngineForPlatforms, obstacleTo, pushThroughEngine } from "./through-engine.ts";

/** Refuses an image that could not be pushed as checked. Call it before the checks, to save their time. */
export function assertPublishable({ absent }: Image): void {
  if (absent.length === 0) return;
  throw new GateError(
    "the image's index lists content that is not available locally, so the whole image cannot be checked and pushed. " +
      "If you pulled it, give it as docker://… with its digest. If you built it, build to an OCI archive",
  );
}

export interface Packed extends Cargo {
  /** These tags are in none of its shipments. */
  leftToEngine: Tag[];
}

/** Reads and writes the destinations of one push. Make it only after the checks have passed. */
export class Publisher {
  private readonly registries: Registries;
  private readonly stored: StoredImages;
  private readonly obstacles = new Map<string, Promise<string | undefined>>();

  /** `engine` pushes to a registry that this process cannot use. */
  constructor(
    private readonly context: RunContext,
    insecureRegistries: string[],
    private readonly engine?: EnginePush,
  ) {
    this.registries = new Registries(context, insecureRegistries, engine?.logins);
    this.stored = new StoredImages(this.registries);
  }

  /** What each tag has now. `known` are images that have been read already. */
  async platformsOf(tags: Tag[], known: Image[]): Promise<Map<Tag, TagPlatforms>> {
    const read = (tag: Tag): Promise<TagPlatforms> =>
      this.viaEngine(tag, (engine) => askEngineForPlatforms(engine, tag, this.registries.insecure)).then(
        (found) => found ?? readTagPlatforms(this.stored, tag, known),
      );
    const found = await mapLimited(tags, 4, async (tag): Promise<[Tag, TagPlatforms]> => {
      try {
        return [tag, await read(tag)];
      } catch (error) {
        throw new GateError(
          `cannot tell whether ${tag.text} would lose a platform: ${reasonOf(error)}. No tag was written. ` +
            "The tag is not read if `platforms` lists all the platforms that it must have",
          { cause: error },
        );
      }
    });
    return new Map(found);
  }

  /** Whether these images exist. `tags` are those of the push: only their repositories may be left to the engine. */
  lookUp(questions: Question[], tags: Tag[]): Promise<Answer[]> {
    const direct = new ImageLookUp(this.stored);
    return mapLimited(questions, 8, async (question): Promise<Answer> => {
      const { tag = "latest", digest } = question.reference;
      const own = tags.find((each) => repositoryName(each) === repositoryName(question.reference));
      if (!own || digest) return direct.ask(question);
      const asked = { ...own, tag, text: `${repositoryName(own)}:${tag}` };
      const found = await this.viaEngine(asked, (engine) => engine.look(asked, this.registries.insecure)).catch(
        (error: unknown) => ({ state: "forbidden", reason: this.context.redact(reasonOf(error)) }) as const,
      );
      if (!found) return direct.ask(question);
      return found.state === "forbidden" ? { state: "unknown", reason: found.reason } : { state: found.state };
    });
  }

  /** Decides the bytes that each tag will hold, and only reads. */
  async pack(shipments: Shipment[], baselines: PreviousRelease[]): Promise<Packed> {
    const tags = shipments.flatMap((shipment) => shipment.tags);
    const obstacles = await mapLimited(tags, 4, (tag) => this.obstacleTo(tag));
    const leftToEngine = tags.filter((_, at) => obstacles[at]);
    const direct = shipments
      .map((shipment) => ({ ...shipment, tags: shipment.tags.filter((tag) => !leftToEngine.includes(tag)) }))
      .filter((shipment) => shipment.tags.length > 0);
    return { ...(await pack(this.stored, direct, baselines)), leftToEngine };
  }

  /** All content that is pushed directly reaches its repository before the first tag moves. */
  async push({ leftToEngine, ...cargo }: Packed, journal: Journal): Promise<void> {
    const { context, registries } = this;
    const staged = await stage(registries, cargo);

    // These can still fail in their upload, so they go first.
    for (const tag of leftToEngine) {
      const push = (engine: EnginePush): Promise<void> => pushThroughEngine(engine, tag, registries.insecure, journal);
      await this.viaEngine(tag, push).catch((error: unknown) => {
        throw failure(`cannot push ${tag.text}`, error);
      });
    }
    for (const each of staged) await moveTag(context, each, journal);
  }

  /** Undefined, and `use` is not called, where this process can do the work itself. */
  private async viaEngine<T>(tag: Tag, use: (engine: EnginePush) => Promise<T>): Promise<T | undefined> {
    const { engine } = this;
    const obstacle = await this.obstacleTo(tag);
    if (!engine || !obstacle) return undefined;
    return use(engine).catch((error: unknown) => {
      const message = `${reasonOf(error)}. ${engine.name} was asked because imagegate cannot use the registry: ${obstacle}`;
      throw new GateError(message, { cause: error });
    });
  }

  private obstacleTo(tag: Tag): Promise<string | undefined> {
    const { engine, context } = this;
    const name = repositoryName(tag);
    const find = async (): Promise<string | undefined> => {
      const obstacle = engine && (await obstacleTo(this.registries, tag));
      if (obstacle) {
        context.log.info(
          `The push to ${name} is left to the engine (${engine.name}), one tag at a time, because imagegate cannot use the registry: ${obstacle}`,
        );
      }
      return obstacle;
    };
    const finding = this.obstacles.get(name) ?? find();
    this.obstacles.set(name, finding);
    return finding;
  }
}
