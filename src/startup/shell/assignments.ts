import type { Assignment, CommandArgument, Word } from "unbash";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { emptied, entryOf, keysOf, keysVariable, withEntry } from "./associative.ts";
import { type Expander, partsOf } from "./expand.ts";
import { decided, type Flow } from "./flow.ts";
import { ANY_VALUE, assign, forgetVariables, scalar, type Value, variableIn, withCauses, withItem } from "./state.ts";

export const DECLARERS = ["export", "readonly", "local", "declare", "typeset"];

export const nameIn = (text: string): string => text.split(/\+?=|\[/, 1)[0] ?? "";

/** To a command that declares nothing, `a=b` is a word like any other. */
export function asWord(argument: CommandArgument): Word {
  if (argument.type === "Word") return argument;
  const { pos, end, text, name, value } = argument;
  const head = { type: "Literal", pos, end, text: `${name}=`, value: `${name}=` } as const;
  const tail = value.type === "Word" ? partsOf(value) : [{ ...head, value: UNKNOWN }];
  return { type: "Word", pos, end, text, value: text, parts: [head, ...tail] };
}

/** An entry in the options, for a variable whose attributes change what is assigned to it. */
const converts = (name: string): string => `converts ${name}`;

function assignEntries({ name, value, append, index }: Assignment, expander: Expander): void {
  const set = (key: string, text: string): void => {
    expander.state = withEntry(expander.state, name, key, text);
  };
  if (value.type === "Word") {
    const key = index ? expander.text(index) : "0";
    set(key, (append ? scalar(entryOf(expander.state, name, key)) : "") + expander.text(value));
    return;
  }
  if (!append) expander.state = emptied(expander.state, name);
  for (const element of value.elements) {
    const [, key = UNKNOWN] = /^\[["']?([\w./:@ -]+)["']?\]=/.exec(element.text) ?? [];
    const text = expander.text(element);
    set(key, text.includes("]=") ? text.slice(text.indexOf("]=") + 2) : text.slice(text.indexOf("=") + 1));
  }
}

export function applyAssignment(assignment: Assignment, expander: Expander): void {
  const { name, value, append, index } = assignment;
  if (keysOf(expander.state, name)) {
    assignEntries(assignment, expander);
    return;
  }
  // `LD_LIBRARY_PATH=/opt/lib:$LD_LIBRARY_PATH` should be as well known as the loader takes that variable to be.
  if (name === "LD_LIBRARY_PATH" && !expander.state.variables.has(name))
    expander.state = assign(expander.state, name, []);
  const before = expander.causes.length;
  const given = value.type === "Word" ? [expander.text(value)] : expander.fields(value.elements);
  const causes = expander.causes.slice(before);
  const isConverted = expander.state.options.has(converts(name));
  const at = index && !isConverted ? expander.arithmetic(index.text, index.pos) : 0;
  const old = variableIn(expander.state, name);

  const result = (): Value => {
    if (isConverted) return ANY_VALUE;
    if (value.type === "ArrayValue")
      return value.elements.some(({ text }) => text.startsWith("[")) ? ANY_VALUE : [...(append ? old : []), ...given];
    // Arrays with gaps are not followed.
    const isPlaced = at !== undefined && at >= 0 && at <= old.length && (!index || !old.includes(UNKNOWN_WORDS));
    if (!isPlaced || value.text.includes(":~")) return ANY_VALUE;
    return old.toSpliced(at, 1, (append ? scalar(old.slice(at)) : "") + given[0]);
  };
  expander.state = assign(
    expander.state,
    name,
    withCauses(result(), [...(append ? (old.causes ?? []) : []), ...causes]),
  );
}

/** `export`, `local` and similar builtins. Returns a flow only for a query, such as `declare -F`. */
export function declare(builtin: string, args: readonly CommandArgument[], expander: Expander): Flow | undefined {
  const { scope } = expander;
  const flags = args.map(({ text }) => (text.startsWith("-") ? text : "")).join("");
  const operands = args.filter(({ text }) => !/^[-+]/.test(text));
  if (/[pF]/.test(flags) || (flags.includes("f") && !/export|readonly/.test(builtin) && !flags.includes("x"))) {
    const names = expander.fields(operands.map(asWord));
    const { functions, isOpaque } = expander.state;
    const isDecided = !flags.includes("p") && names.length > 0 && names.every(isKnown) && !isOpaque;
    const state = scope.shell.write(expander.state, scope, UNKNOWN);
    return decided(state, isDecided ? names.every((name) => functions.has(name)) : undefined);
  }
  const isLocal = builtin !== "export" && builtin !== "readonly" && !flags.includes("g") && scope.frame !== undefined;
  const isExported = builtin === "export" ? !flags.includes("n") : flags.includes("x");
  const forget = (name: string): void => {
    expander.state = forgetVariables(expander.state, [name]);
  };
  const note = (name: string): void => {
    // Bash hands exported functions to its children under such names.
    const variable = flags.includes("f") ? `BASH_FUNC_${name}%%` : name;
    const isConverted = /[ilun]/.test(flags) && builtin !== "export";
    if (isLocal) scope.frame?.locals.add(variable).add(keysVariable(variable));
    if (!isKnown(name) || isConverted || variable !== name) forget(variable);
    // An assignment through a reference changes an unknown variable.
    if (flags.includes("n") && builtin !== "export") forget(UNKNOWN);
    const { exported, options } = expander.state;
    expander.state = {
      ...expander.state,
      exported: isExported && isKnown(name) ? withItem(exported, variable) : exported,
      options: isConverted || isLocal ? withItem(options, converts(name), isConverted) : options,
    };
  };

  for (const argument of operands) {
    const declared = nameIn(argument.text);
    const isNew = isLocal || !keysOf(expander.state, declared);
    if (flags.includes("A") && isNew) expander.state = emptied(expander.state, declared);
    else if (isLocal && keysOf(expander.state, declared))
      expander.state = assign(expander.state, keysVariable(declared), undefined);
    if (argument.type === "Assignment") {
      if (isLocal)
        expander.state = {
          ...expander.state,
          options: withItem(expander.state.options, converts(argument.name), false),
        };
      applyAssignment(argument, expander);
      note(argument.name);
      continue;
    }
    const before = expander.causes.length;
    for (const field of expander.fieldsOf(argument)) {
      const name = nameIn(field);
      const set = (value: Value): void => {
        expander.state = assign(expander.state, name, withCauses(value, expander.causes.slice(before)));
      };
      if (isKnown(name) && field.startsWith(`${name}=`)) set([field.slice(name.length + 1)]);
      else if (field !== name) forget(name);
      // A bare `local` starts out unset in bash and ash, and with the outer value in dash.
      else if (isLocal && isKnown(name) && !scope.frame?.locals.has(name) && scope.shell.dialect.kind !== "dash")
        set([]);
      note(name);
    }
  }
  return undefined;
}
