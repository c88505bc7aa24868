import { undecided } from "../domain/findings.ts";
import type { CheckResult } from "../domain/results.ts";
import { count } from "../foundation/wording.ts";
import { type Repository, repositoryName } from "../oci/reference.ts";

/** Signatures and other referrers that a push leaves in the repository that an image comes from. */
export interface LeftReferrers {
  repository: Repository;
  /** For each of them, the digest that it is attached to. */
  subjects: string[];
}

/** With `copyReferrers`, only those of an index that a release replaces are left. */
export function checkLeftReferrers({ repository, subjects }: LeftReferrers, copyReferrers: boolean): CheckResult {
  const name = repositoryName(repository);
  const what = count(subjects.length, "signature, attestation or SBOM", "signatures, attestations or SBOMs");
  const message = `the push does not copy ${what} from ${name}`;
  const fault = copyReferrers
    ? undecided(name, `${message}: the signed index is replaced by a new one`, "sign the new index")
    : undecided(name, message, "set copy-referrers, or sign the image after the push");
  return { name: `referrers in ${name}`, need: { by: "push" }, faults: [{ ...fault, subject: subjects[0] ?? "" }] };
}
