import { expandBraces, globMatcher } from "../foundation/glob.ts";

/** A tree of texts, one character a level. */
interface Branch {
  next: Map<string, Branch>;
  matchers: ((path: string) => boolean)[];
}

/** The folders on the way to a file are asked about again and again. */
const MOST_REMEMBERED = 10_000;
const MOST_BRACES = 3;

const newBranch = (): Branch => ({ next: new Map(), matchers: [] });

/**
 * Tells whether a path matches any of many globs, without trying each. A glob is filed under one of its plain pieces,
 * and is tried only on paths that contain that piece.
 */
export class GlobSet {
  private readonly root = newBranch();
  private readonly answers = new Map<string, boolean>();

  add(glob: string): void {
    const matches = globMatcher(glob);
    // A glob also matches its own text.
    this.file([glob], matches);
    const isFew = glob.split("{").length - 1 <= MOST_BRACES;
    for (const alternative of isFew ? expandBraces(glob) : [glob]) this.file(plainPieces(alternative), matches);
  }

  /** Adds every path that starts with this text. */
  addPrefix(start: string): void {
    this.file([start], (path) => path.startsWith(start));
  }

  matches(path: string): boolean {
    if (this.answers.size >= MOST_REMEMBERED) this.answers.clear();
    const answer = this.answers.get(path) ?? this.search(path);
    this.answers.set(path, answer);
    return answer;
  }

  /** The piece with the fewest globs so far sets this one apart best. Of equal ones, the longest is the rarest. */
  private file(pieces: string[], matches: (path: string) => boolean): void {
    const [best = this.root] = pieces
      .sort((a, b) => b.length - a.length)
      .map((piece) => this.branchOf(piece))
      .sort((a, b) => a.matchers.length - b.matchers.length);
    best.matchers.push(matches);
    this.answers.clear();
  }

  private search(path: string): boolean {
    // A piece may occur many times in one path.
    const candidates = new Set([this.root]);
    for (let start = 0; start < path.length; start++) {
      let branch = this.root.next.get(path.charAt(start));
      for (let at = start + 1; branch; branch = branch.next.get(path.charAt(at++)))
        if (branch.matchers.length > 0) candidates.add(branch);
    }
    return [...candidates].some(({ matchers }) => matchers.some((matches) => matches(path)));
  }

  private branchOf(text: string): Branch {
    return text.split("").reduce((branch, character) => {
      const next = branch.next.get(character) ?? newBranch();
      branch.next.set(character, next);
      return next;
    }, this.root);
  }
}

/** Texts that every match of the glob contains. */
function plainPieces(glob: string): string[] {
  return glob.split(/[[{\\].*[\]}]|[[{\\].*|[/*?]/s).filter(Boolean);
}
