import { collect } from "../../foundation/bytes.ts";
import { GateError, NotFoundError } from "../../foundation/errors.ts";
import { enforce } from "../../foundation/limits.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Descriptor } from "../../oci/descriptor.ts";
import { repositoryName, tryReference } from "../../oci/reference.ts";
import type { BlobStore } from "../model.ts";
import type { Folder, Member } from "./folder.ts";

// What the two formats of a saved image, the OCI layout and the docker-archive, have in common.

export interface SavedImage {
  root: Descriptor;
  blobs: BlobStore;
}

export async function readSmall(folder: Folder, name: string, limit: "manifestSize" | "configSize"): Promise<Buffer> {
  const member = folder(name);
  if (!member) throw new GateError(`${name} is missing`);
  enforce(limit, member.size, name);
  return collect(member.read(), member.size);
}

export function memberStore(find: (digest: string) => Member | undefined): BlobStore {
  return {
    has: ({ digest }) => find(digest) !== undefined,
    locate: ({ digest }) => find(digest)?.range,
    async *read({ digest }) {
      const member = find(digest);
      if (!member) throw new GateError("the blob is missing");
      yield* member.read();
    },
  };
}

export interface Candidate<T> {
  image: T;
  names: string[];
  /** Candidates with the same ID are one image under several names. */
  id: string;
}

/** Never guesses between images: the wrong one would be checked and pushed. */
export function choose<T>(candidates: Candidate<T>[], ref: string | undefined): T {
  const exact = candidates.filter(({ names, id }) => !ref || names.includes(ref) || id === ref.replace(/^@/, ""));
  const loose = candidates.filter(({ names }, index) => ref === `@${index}` || names.some((n) => meansSame(n, ref)));
  const matching = exact.length > 0 ? exact : loose;
  const [first] = matching;
  if (first && matching.every(({ id }) => id === first.id)) return first.image;

  const listing = (from: Candidate<T>[]): string =>
    someOf(
      from.map(({ names, id }) => names[0] ?? `@${id}`),
      10,
    );
  if (first) throw new GateError(`it holds several images. Add one's name after a colon: ${listing(matching)}`);
  if (candidates.length === 0) throw new NotFoundError("it holds no image");
  throw new NotFoundError(`it holds no image named "${ref}", only ${listing(candidates)}`);
}

/** Tools record a full name, a short name or the tag alone. */
function meansSame(name: string, ref = ""): boolean {
  const full = (text: string): string | undefined => {
    const parsed = tryReference(text.replace(/^localhost\//, ""));
    return parsed && `${repositoryName(parsed)}:${parsed.tag ?? "latest"}`;
  };
  return name.endsWith(`:${ref}`) || (full(name) !== undefined && full(name) === full(ref));
}
