import type { Pattern, TextExpectation } from "../requirements/model.ts";

export function matches({ compiled }: Pattern, text: string): boolean {
  return compiled?.test(text) ?? false;
}

/** One phrase for each expectation that the text does not meet. A pattern that does not compile is never met. */
export function unmetPatterns(text: string, expectation: TextExpectation): string[] {
  const unmet = (pattern: Pattern, wanted: boolean): string[] => {
    if (!pattern.compiled) return [`cannot be matched: /${pattern.text}/ is not a valid RE2 pattern`];
    if (matches(pattern, text) === wanted) return [];
    return [wanted ? `does not match /${pattern.text}/` : `matches /${pattern.text}/, and must not`];
  };
  return [
    ...expectation.matches.flatMap((pattern) => unmet(pattern, true)),
    ...expectation.notMatches.flatMap((pattern) => unmet(pattern, false)),
  ];
}
