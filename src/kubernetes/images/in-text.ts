// Image names in free text, such as a variable's value. Much else has their shape: redis:6379, nvidia.com/gpu:1.

import { isKnown } from "../../domain/unknown.ts";
import { DOCKER_HUB, type Reference, repositoryName, tryReference } from "../../oci/reference.ts";
import { hasPlaceholder } from "./containers.ts";

const PUBLIC_REGISTRY =
  /^(quay\.io|ghcr\.io|([\w-]+\.)?gcr\.io|[\w-]+\.pkg\.dev|registry\.k8s\.io|public\.ecr\.aws|[\w.-]+\.ecr\.[\w.-]+\.amazonaws\.com|\w+\.azurecr\.io|mcr\.microsoft\.com|nvcr\.io|registry\.([\w.]+\.)?redhat\.(io|com)|registry\.gitlab\.com)$/;

/** A name, a tag and a digest together. */
const LONGEST = 520;

/** A word that is only there to be replaced. Other words in capitals, such as NONE, may be meant. */
const FILL_ME = /^(?=[A-Z\d_-]+$)(.*[_-])?(IMG|IMAGE|TAG|VERSION|REPLACE|PLACEHOLDER|CHANGE_?ME|TODO)/;
const SHELL_OR_MAKE = /\$[{(]?\w|<[\w .-]+>|%\w+%|@[A-Z_]+@|__\w+__/;

export interface Found {
  text: string;
  /** `unfilled` has a placeholder. `invalid` is certainly meant as an image, and cannot be one. */
  form: "valid" | "unfilled" | "invalid";
}

/** Tells image names from other text by the key that they stand under, or by their likeness to names that are known. */
export class ImageFinder {
  private readonly owners: Set<string>;

  /** `known` are the images of containers, and the tags of the release. */
  constructor(known: Reference[]) {
    this.owners = new Set(known.map(ownerOf));
  }

  /** `key` is the name of the variable, flag or field. A value may be a list, a script, or a whole file. */
  find(key: string, value: string): Found[] {
    const text = value.trim();
    const whole = namesAnImage(key) && text.length <= LONGEST ? asWhole(key, text) : undefined;
    return whole ? [whole] : text.split("\n").flatMap((line) => this.inLine(key, line));
  }

  private inLine(key: string, line: string): Found[] {
    const bare = line.replace(/(^|\s)#.*/, "").replace(/:\/\/[^\s,"']*/g, " ");
    const words = bare.split(/[\s,;="'[\]]+|(?<!\$)\{(?=")/).filter(Boolean);
    const isImage = (word: string, at: number): boolean => {
      const reference =
        word.length <= LONGEST && /[:@]/.test(word) && !hasPlaceholder(word) ? tryReference(word) : undefined;
      if (!reference || isUnfilled(word)) return false;
      const label = words[at - (words[at - 1] === ":" ? 2 : 1)] ?? "";
      if ([key, label].some(namesAnImage)) return !isAddress(word);
      if (reference.digest) return true;
      const hasHost = reference.host !== DOCKER_HUB || word.startsWith(`${DOCKER_HUB}/`);
      return this.owners.has(ownerOf(reference)) || (hasHost && isPublic(reference)) || isUnderImageKey(key, word);
    };
    return words.filter(isImage).map((text) => ({ text, form: "valid" }));
  }
}

/** A value that is one name. */
function asWhole(key: string, text: string): Found | undefined {
  if (!isKnown(text) || !/^[^\s,;="']+$/.test(text.replace("<no value>", "_")) || text.includes("://"))
    return undefined;
  if (isUnfilled(text) && !/<(nil|no value)>/.test(text)) return { text, form: "unfilled" };
  const reference = tryReference(text);
  // Without a tag it is usually a repository, to which the program adds one. OLM's convention is the whole name.
  if (reference) return key.startsWith("RELATED_IMAGE_") && text.includes("/") ? { text, form: "valid" } : undefined;
  // %s and {version} are for the program to fill in, and a path is a file.
  const isMeant = /^\w[\w.:-]*\/[\w./-]*[:@]([\w.:@+-]|<nil>|<no value>)*$/.test(text);
  return isMeant ? { text, form: "invalid" } : undefined;
}

export function isUnfilled(text: string): boolean {
  return SHELL_OR_MAKE.test(text) || text.split(/[:@]/).some((part) => FILL_ME.test(part));
}

function wordsOf(key: string): string[] {
  return (
    key
      .replace(/([a-z\d])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  );
}

/** RELATED_IMAGE_AGENT, --sidecar-image and imageName do. IMAGE_PULL_POLICY and IMAGE_SERVICE do not. */
function namesAnImage(key: string): boolean {
  return /^related image |(^| )(images?|img)( name| ref| reference)?$/.test(wordsOf(key).join(" "));
}

/** IMAGE_AGENT=team/agent:v1 */
function isUnderImageKey(key: string, word: string): boolean {
  return word.includes("/") && wordsOf(key).some((each) => /^(images?|img)$/.test(each));
}

/** host:port */
function isAddress(word: string): boolean {
  return /^[^/]*:\d{4,5}$|^([^/]*\.[^/]*|localhost):\d+$/.test(word);
}

function isPublic({ host }: Reference): boolean {
  return host === DOCKER_HUB || PUBLIC_REGISTRY.test(host);
}

/** A registry, or on Docker Hub an account. Its official images share none: redis:6379 is a service. */
function ownerOf(reference: Reference): string {
  const { host, path, tag = "" } = reference;
  if (host !== DOCKER_HUB) return host;
  if (!path.startsWith("library/")) return `${host}/${path.split("/")[0]}`;
  return `${repositoryName(reference)}${/^\d+$/.test(tag) ? `:${tag}` : ""}`;
}
