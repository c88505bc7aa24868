import type { ParameterExpansionPart, SyntaxNode } from "unbash";
import type { Applets } from "../process/process.ts";

export interface Dialect {
  kind: "bash" | "dash" | "ash";
  /** As it was called, such as /bin/sh. */
  path: string;
  /** In POSIX mode, a failed `.` or `set` ends the script. Bash is in that mode only when it is called as sh. */
  isPosix: boolean;
  hasPipefail: boolean;
  usesGlibc: boolean;
  applets: Applets | undefined;
}

const COMMON = `. : [ alias bg break cd command continue echo eval exec exit export false fg getopts hash jobs kill local
  printf pwd read readonly return set shift test times trap true type ulimit umask unalias unset wait`;

const BUILTINS = {
  dash: new Set(`${COMMON} chdir`.split(/\s+/)),
  ash: new Set(`${COMMON} chdir [[ help history let source`.split(/\s+/)),
  bash: new Set(
    `${COMMON} bind builtin caller compgen complete compopt declare dirs disown enable fc help history let logout mapfile
    popd pushd readarray shopt source suspend typeset`.split(/\s+/),
  ),
};

export function isBuiltin({ kind }: Pick<Dialect, "kind">, name: string): boolean {
  return BUILTINS[kind].has(name);
}

export function describeShell({ kind, path }: Dialect): string {
  const name = kind === "ash" ? "BusyBox ash" : kind;
  return path.endsWith(`/${kind}`) ? name : `${name} (${path})`;
}

export const USE_BASH = "use #!/bin/bash, with bash installed, or write it in POSIX shell";

/** The parser reads bash. This names the construct if a simpler shell stops at it while parsing. */
export function foreignSyntax({ kind }: Dialect, node: SyntaxNode, text: string): string | undefined {
  if (kind === "bash") return undefined;
  switch (node.type) {
    case "ArrayValue":
      return "an array";
    case "HereString":
      return "<<<";
    case "ArithmeticFor":
      return "for ((…))";
    case "Select":
      return "select";
    case "ExtendedGlob":
      return `the pattern ${node.operator}(…)`;
    case "CaseItem":
      return node.terminator === ";&" || node.terminator === ";;&" ? node.terminator : undefined;
    case "Pipeline":
      return node.operators.includes("|&") ? "|&" : undefined;
    case "ProcessSubstitution":
      return kind === "dash" ? `${node.operator}(…)` : undefined;
    case "TestCommand": {
      const bare = text.slice(node.pos, node.end).replace(/\\.|'[^']*'|"[^"]*"/gs, "");
      return kind === "dash" && bare.includes("(") && !/\$[({]|`/.test(bare) ? "a parenthesis in [[ ]]" : undefined;
    }
    case "Function":
      if (kind !== "dash") return undefined;
      if (node.name.pos > node.pos && text.startsWith("function", node.pos)) return "the keyword function";
      return /^[A-Za-z_]\w*$/.test(node.name.text) ? undefined : `the function name ${node.name.text}`;
    default:
      return undefined;
  }
}

/** These parse everywhere, and end a simpler shell with "bad substitution" once they are reached. */
export function isForeignExpansion(
  { kind }: Dialect,
  { index, prefix, operation, parameter }: ParameterExpansionPart,
): boolean {
  if (kind === "bash") return false;
  const types = ["CaseModification", "Transform", "Names", ...(kind === "dash" ? ["Replace", "Slice"] : [])];
  return index !== undefined || (prefix === "!" && parameter !== "") || types.includes(operation?.type ?? "");
}
