import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";

/** A program's options. Each list has their names without dashes, with spaces between them. */
export interface Syntax {
  /** These take a value, in the same word or in the next. */
  valued?: string;
  /** These take none from the next word. A name that ends in `*` stands for all that start with it. */
  flags?: string;
  /** These letters take the rest of their word, which may be empty, as in `sed -i.bak`. */
  attached?: string;
  /** A word such as `-5` is the value of this option. */
  number?: string;
  /** The first operand ends the options, because a command follows them. */
  inOrder?: boolean;
  /** So do these options, as in `python -m`. */
  last?: string;
  /** A long option cannot be shortened, as getopt_long allows. */
  isExact?: boolean;
}

const namesIn = (list = ""): string[] => list.split(/\s+/).filter(Boolean);

const isIn = (list: string | undefined, name: string): boolean =>
  namesIn(list).some((each) => (each.endsWith("*") ? name.startsWith(each.slice(0, -1)) : each === name));

/** The arguments of a program that reads them as getopt_long does. */
export class Arguments {
  readonly operands: string[] = [];
  /** Some of them are not known, and may be any options. */
  readonly isOpen: boolean;
  /** Options that the syntax does not list, as they were written. Such a one may have taken the next word. */
  readonly unlisted: string[] = [];
  /** The long options, as they were written, without dashes and values. */
  readonly longNames: string[] = [];
  /** A `--` ended the options. */
  readonly hasDashes: boolean = false;
  private readonly options: [name: string, value: string][] = [];

  constructor(
    args: string[],
    private readonly syntax: Syntax = {},
  ) {
    const rest = args.toReversed();
    this.isOpen = args.some(
      (arg) => arg.includes(UNKNOWN_WORDS) || (arg.startsWith("-") && !isKnown(arg.split("=")[0] ?? "")),
    );
    for (let arg = rest.pop(); arg !== undefined; arg = rest.pop()) {
      this.hasDashes = arg === "--";
      if (this.hasDashes) break;
      const isOption = /^-./s.test(arg);
      if (!isOption) this.operands.push(arg);
      else if (syntax.number && /^-[-+]?\d+$/.test(arg)) this.options.push([syntax.number, arg.slice(1)]);
      else if (arg.startsWith("--")) this.readName(arg, rest);
      else this.readLetters(arg, rest);
      if (isOption ? isIn(syntax.last, this.options.at(-1)?.[0] ?? "") : syntax.inOrder) break;
    }
    this.operands.push(...rest.reverse());
  }

  /** The operands, unless an option that is not listed leaves it open where they start. */
  get sureOperands(): string[] | undefined {
    return this.unlisted.length === 0 ? this.operands : undefined;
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
    return !this.isOpen && this.options.every(([name]) => isIn(names, name));
  }

  isListed(longName: string): boolean {
    return [this.syntax.valued, this.syntax.flags].some((list) => isIn(list, this.inFull(longName)));
  }

  private readName(arg: string, rest: string[]): void {
    const [, written = "", value] = /^--([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
    const name = this.inFull(written);
    this.longNames.push(written);
    if (value === undefined && !this.isListed(written)) this.unlisted.push(arg);
    this.options.push([name, value ?? (isIn(this.syntax.valued, name) ? (rest.pop() ?? "") : "")]);
  }

  private inFull(written: string): string {
    const { valued, flags, isExact } = this.syntax;
    const names = isExact ? [] : [...namesIn(valued), ...namesIn(flags)].filter((name) => name.startsWith(written));
    return names.length === 1 ? (names[0] as string) : written;
  }

  private readLetters(arg: string, rest: string[]): void {
    const { valued, flags, attached } = this.syntax;
    for (let at = 1; at < arg.length; at++) {
      const letter = arg.charAt(at);
      if (isIn(valued, letter) || isIn(attached, letter)) {
        this.options.push([letter, arg.slice(at + 1) || (isIn(valued, letter) ? (rest.pop() ?? "") : "")]);
        return;
      }
      if (!isIn(flags, letter)) this.unlisted.push(`-${letter}`);
      this.options.push([letter, ""]);
    }
  }
}
