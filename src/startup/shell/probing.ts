import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { findProgram } from "../kernel/search-path.ts";
import { isBuiltin } from "./dialect.ts";
import { either, type Flow } from "./flow.ts";
import { type Call, failWith } from "./shell.ts";

/** What is printed of a name: its `path`, its `kind` as `type -t` gives it, or a sentence. */
type Answer = "path" | "kind" | "text";

/** `command -v`, `type` and `hash`: the script asks whether it could run a command. */
export function probe(call: Call, names: string[], answer: Answer, programsOnly = false): Flow {
  const { state, scope } = call;
  const { shell } = scope;
  const [name = ""] = names;
  const unknown = either(shell.write(state, scope, UNKNOWN));
  const found = (path: string, kind: string): Flow => ({
    ok: shell.write(state, scope, `${{ path, kind, text: UNKNOWN }[answer]}\n`),
  });
  for (const each of names) shell.probed.add(each);
  if (names.length !== 1 || !isKnown(name) || state.functions.get(name)?.includes("unknown")) return unknown;
  if (name === "") return { fail: state, causes: call.causes };
  if (!programsOnly && state.functions.has(name)) return found(name, "function");
  if (!programsOnly && isBuiltin(shell.dialect, name)) return found(name, "builtin");

  const program = findProgram(name, shell.child(state));
  if (typeof program === "string") return found(program, "file");
  const mayExist = !program || state.isOpaque || shell.dialect.applets?.names.has(name);
  return mayExist ? unknown : failWith(call, [program], true);
}
