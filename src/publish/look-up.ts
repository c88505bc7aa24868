import type { Answer, Question } from "../checks/manifests/images/existence.ts";
import { GateError, NotFoundError, reasonOf } from "../foundation/errors.ts";
import { NetworkError } from "../registry/http.ts";
import { refusalIn } from "../registry/refusal.ts";
import type { StoredImages } from "./stored-images.ts";

/** Asks registries for images that a release names. It never fails: what it cannot find out is `unknown`. */
export class ImageLookUp {
  /** A registry that cannot be reached is not waited for again. */
  private readonly unreachable = new Map<string, Answer>();

  constructor(private readonly stored: StoredImages) {}

  async ask(question: Question): Promise<Answer> {
    const { host } = question.reference;
    try {
      return this.unreachable.get(host) ?? (await this.find(question));
    } catch (error) {
      if (error instanceof NotFoundError || refusalIn(error)?.isMissing) return { state: "missing" };
      const answer: Answer = { state: "unknown", reason: this.explain(error) };
      if ([error, (error as Error).cause].some((each) => each instanceof NetworkError))
        this.unreachable.set(host, answer);
      return answer;
    }
  }

  private async find({ reference, needsPlatforms }: Question): Promise<Answer> {
    const { stored } = this;
    const name = reference.digest ?? reference.tag ?? "latest";
    const exists = (): Promise<unknown> => stored.registries.client(reference, "pull").headManifest(name);
    if (!needsPlatforms) return { state: (await exists()) ? "present" : "missing" };
    await stored.manifest(reference, name);
    return stored.platformsAt(reference, name).then(
      (platforms) => ({ state: "present", platforms }),
      (error: unknown) => ({ state: "present", unread: this.explain(error) }),
    );
  }

  private explain(error: unknown): string {
    const { context } = this.stored.registries;
    context.signal.throwIfAborted();
    if (!(error instanceof GateError)) throw error;
    return context.redact(reasonOf(error));
  }
}
