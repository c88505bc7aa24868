const VALUE_START = /^(\s*(?:- +)*(?:(?:[^\s"'#[{][^#]*?|"[^"]*"|'[^']*'): +)?(?:[&!]\S+ +)*)(["'[{|>])/;

/**
 * Go's YAML parser, which Kubernetes tools use, lets a flow collection or a quoted string continue at any indent, and
 * a comment follow it without a space. This rewrites both into standard YAML, and keeps every line in its place.
 */
export function standardise(text: string): string {
  let blockIndent: number | undefined;
  let open: Open | undefined;
  const rewrite = (line: string): string => {
    const indent = line.search(/\S|$/);
    if (blockIndent !== undefined && (indent > blockIndent || indent === line.length)) return line;
    blockIndent = undefined;
    if (/^(---|\.\.\.)(\s|$)/.test(line)) open = undefined;
    const [, prefix, first] = open ? [] : (VALUE_START.exec(line.slice(0, 1000)) ?? []);
    if (first === "|" || first === ">") blockIndent = prefix?.endsWith(": ") ? line.search(/[^\s-]/) : indent;
    else if (prefix !== undefined) open = { indent: prefix.length + 1, depth: 0, quote: undefined };
    if (!open) return line;

    const padding = prefix === undefined ? " ".repeat(open.indent) : "";
    const end = scan(line, prefix?.length ?? 0, open);
    if (end === undefined) return padding + line;
    open = undefined;
    return padding + line.slice(0, end) + line.slice(end).replace(/^#/, " #");
  };
  return text.split("\n").map(rewrite).join("\n");
}

interface Open {
  indent: number;
  depth: number;
  quote: string | undefined;
}

/** Where the open value ends in this line, if it does. */
function scan(line: string, from: number, open: Open): number | undefined {
  for (let at = from; at < line.length; at++) {
    const [previous, character] = [line[at - 1] ?? " ", line.charAt(at)];
    if (open.quote) {
      const isEscape = open.quote === '"' ? character === "\\" : character === "'" && line[at + 1] === "'";
      if (isEscape) at++;
      else if (character === open.quote) open.quote = undefined;
    } else if (character === "#" && /\s/.test(previous)) return undefined;
    else if (/["']/.test(character) && /[\s[{,:]/.test(previous)) open.quote = character;
    else if ("[{".includes(character)) open.depth++;
    else if ("]}".includes(character)) open.depth--;
    if (!open.quote && open.depth === 0) return at + 1;
  }
  return undefined;
}
