import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";

/**
 * What follows a program's own options, for a program whose options are not all listed here. One that is not listed may
 * take a value, so the result is then undefined.
 */
export function afterOptions(args: string[], flags: RegExp, valued: RegExp = /^$/): string[] | undefined {
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    if (arg === "--") return args.slice(index + 1);
    if (!arg.startsWith("-")) return args.slice(index);
    if (valued.test(arg)) index++;
    else if (!flags.test(arg)) return undefined;
  }
  return [];
}

/** The arguments of a program that reads them as getopt_long does. */
export class Arguments {
  readonly operands: string[] = [];
  /** Some of them are not known, and may be any options. */
  readonly isOpen: boolean;
  private readonly options: [name: string, value: string][] = [];

  /** `valued` has the options that take a value, without dashes. With `stopsAtOperand`, a command follows them. */
  constructor(args: string[], valued = "", stopsAtOperand = false) {
    const takesValue = new Set(valued.split(" "));
    const rest = args.toReversed();
    this.isOpen = args.some(
      (arg) => arg.includes(UNKNOWN_WORDS) || (arg.startsWith("-") && !isKnown(arg.split("=")[0] ?? "")),
    );
    for (let arg = rest.pop(); arg !== undefined && arg !== "--"; arg = rest.pop()) {
      const [, long, attached] = /^--([^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
      if (long) this.options.push([long, attached ?? (takesValue.has(long) ? (rest.pop() ?? "") : "")]);
      else if (/^-./s.test(arg)) {
        const letters = [...arg.slice(1)];
        const at = letters.findIndex((letter) => takesValue.has(letter));
        for (const letter of at < 0 ? letters : letters.slice(0, at)) this.options.push([letter, ""]);
        if (at >= 0) this.options.push([letters[at] as string, letters.slice(at + 1).join("") || (rest.pop() ?? "")]);
      } else if (this.operands.push(arg) && stopsAtOperand) break;
    }
    this.operands.push(...rest.reverse());
  }

  has(names: string): boolean {
    return this.get(names) !== undefined;
  }

  /** The value of the first of these options that was given. */
  get(names: string): string | undefined {
    return names
      .split(" ")
      .map((name) => this.all(name).at(-1))
      .find((value) => value !== undefined);
  }

  /** The values of an option that may be repeated. */
  all(name: string): string[] {
    return this.options.flatMap(([each, value]) => (each === name ? value : []));
  }

  /** Whether these are the only options that may have been given. */
  hasOnly(names: string): boolean {
    return !this.isOpen && this.options.every(([name]) => names.split(" ").includes(name));
  }
}
