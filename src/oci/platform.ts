import { GateError } from "../foundation/errors.ts";

export interface Platform {
  os: string;
  architecture: string;
  /** Empty for an architecture's base level, so that arm64 equals arm64/v8. */
  variant: string;
}

const ALIASES = new Map<string, [architecture: string, variant?: string]>([
  ["x86_64", ["amd64"]],
  ["x86-64", ["amd64"]],
  ["aarch64", ["arm64"]],
  ["i386", ["386"]],
  ["i686", ["386"]],
  ["armhf", ["arm", "v7"]],
  ["armel", ["arm", "v6"]],
  ["ppc64el", ["ppc64le"]],
]);

const BASE_VARIANT = /^(amd64\/v1|arm64\/v8(\.0)?)$/;

export function normalizePlatform(os: string, architecture: string, variant = ""): Platform {
  const [name, implied = ""] = ALIASES.get(architecture.toLowerCase()) ?? [architecture.toLowerCase()];
  const level = (variant.toLowerCase() || implied || (name === "arm" ? "v7" : "")).replace(/^(?=\d)/, "v");
  return { os: os.toLowerCase(), architecture: name, variant: BASE_VARIANT.test(`${name}/${level}`) ? "" : level };
}

/** `os/architecture[/variant]`; the os may be left out. */
export function parsePlatform(text: string): Platform {
  const parts = text.split("/");
  if (parts.length === 1 || /^v?\d(\.\d)?$/.test(parts[1] ?? "")) parts.unshift("linux");
  const [os, architecture, variant] = parts;
  if (!os || !architecture || parts.length > 3 || architecture === os || !parts.every((p) => /^[\w.-]+$/.test(p))) {
    throw new GateError(`"${text}" is not a platform such as linux/amd64 or linux/arm/v7`);
  }
  return normalizePlatform(os, architecture, variant);
}

export function platformName({ os, architecture, variant }: Platform): string {
  return [os, architecture, variant].filter(Boolean).join("/");
}

export function samePlatform(one: Platform, other: Platform): boolean {
  return platformName(one) === platformName(other);
}

/** Whether a name such as app:v1-aarch64 includes the platform's architecture, or one of its aliases. */
export function mentionsArchitecture(name: string, platform: Platform): boolean {
  return spellingsOf(platform).some((each) => name.toLowerCase().includes(each));
}

/** 1.2.0 for 1.2.0-arm64, linux-arm64-1.2.0 and 1.2.0-armv7. */
export function withoutArchitecture(name: string, platform: Platform): string {
  const spellings = spellingsOf(platform).sort((a, b) => b.length - a.length);
  const words = spellings.map((each) => each.replace(/\W/g, "."));
  const mention = `(linux[-_./])?(${words.join("|")})(32)?([-_./]?v\\d(?![\\d.]))?`;
  return name.replace(new RegExp(`[-_.+]${mention}(?![a-z\\d])|^${mention}[-_.]`, "i"), "");
}

function spellingsOf({ architecture }: Platform): string[] {
  return [architecture, ...[...ALIASES].flatMap(([alias, [meaning]]) => (meaning === architecture ? [alias] : []))];
}
