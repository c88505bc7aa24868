import type { Tag } from "../oci/reference.ts";

/** Called for each tag as it happens, so that a later failure or a signal loses nothing. */
export interface Journal {
  /** From now on the tag may have been written. */
  sending(tag: Tag): void;
  /** It certainly was not written. */
  refused(tag: Tag): void;
  written(tag: Tag, digest: string): void;
}
