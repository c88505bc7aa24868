import type { ArithmeticFor, CompoundList, For, Select, While } from "unbash";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { leave } from "./endings.ts";
import { Expander } from "./expand.ts";
import { decided, either, type Flow, isFailure, merge, negate, nextState } from "./flow.ts";
import { join, widen } from "./join.ts";
import { inBranch, type Scope } from "./shell.ts";
import { assign, type State, withCauses, withInputUsed } from "./state.ts";

/** How many rounds are unrolled while the loop's test is decided. After that, one round stands for all later ones. */
const MOST_EXACT_ROUNDS = 200;
/** A loop that sleeps, or that may `break` and may go on, is a retry. Its later rounds show nothing new. */
const MOST_RETRIES = 3;

/** Decides whether round `round` takes place: `ok` enters it, `fail` leaves the loop. */
type Gate = (state: State, round: number, scope: Scope) => Flow;

/** How many rounds to unroll. `mayBreak`: an earlier round may have left the loop. */
type Unrolling = (mayBreak: boolean) => number;

function runLoop(gate: Gate, exactRounds: Unrolling, body: CompoundList, entry: State, outer: Scope): Flow {
  const { shell } = outer;
  const loop = { breaks: [] as Flow[], continues: [] as Flow[] };
  const scope: Scope = { ...outer, isLast: false, loops: [loop, ...outer.loops] };
  const ends: (State | undefined)[] = [];
  let isWidening = false;
  let last: Flow = {};

  for (let round = 0, state: State | undefined = entry; state; round++) {
    last = gate(state, round, { ...scope, isTested: true });
    const { ok, fail } = last;
    ends.push(fail);
    if (!ok) break;
    const isReadLoop = !fail && ok.input !== state.input && isKnown(ok.input);
    const inner = isReadLoop ? { ...scope, loopInput: ok.input } : scope;
    const end = shell.run(body, ok, fail ? inBranch(inner, { isOpen: true, causes: [] }) : inner);
    const next = nextState(merge([end, ...loop.continues.splice(0)]));
    if (!next) last = {};
    isWidening ||= fail !== undefined || round >= exactRounds(loop.breaks.length > 0);
    // Joining only ever loses knowledge, so this reaches a fixed point.
    const widened: State | undefined = isWidening && next ? widen(state, next) : next;
    if (widened === state && isWidening) break;
    state = widened;
  }

  const after = [...ends, ...loop.breaks.map(({ ok }) => ok)].reduce(join, undefined);
  if (after) return either(after);
  if (!last.ok) return {};
  // A loop that never ends is a service that runs, unless it waits for a program that cannot start.
  const causes = last.causes?.filter(isFailure) ?? [];
  return leave(outer, body.pos, causes.length > 0 ? { fail: last.ok, causes } : { ok: last.ok });
}

export function runWhile({ kind, clause, body }: While, entry: State, outer: Scope): Flow {
  const { world } = outer.shell.process;
  let before: Flow | undefined;
  const gate: Gate = (state, _, scope) => {
    const test = outer.shell.run(clause, state, scope);
    const flow = kind === "until" ? negate(test) : test;
    // A script that waits for a file expects it to appear.
    const awaited = (each: Flow | undefined): string[] =>
      (each?.ok ? (each.causes ?? []) : []).flatMap((cause) => {
        if (!isFailure(cause)) return cause.kind === "file" ? cause.name : [];
        return cause.isGuarded ? cause.faults.flatMap(({ file }) => file ?? []) : [];
      });
    const files = awaited(flow).filter((path) => awaited(before).includes(path));
    before = flow;
    for (const path of files) world.forget(path);
    return files.length > 0 ? either(join(flow.ok, flow.fail) ?? state) : flow;
  };
  const text = outer.script.text.slice(clause.pos, clause.end);
  const isEndless = /^(true|:)$/.test(text.replace(/[;\s]/g, ""));
  const waits = /\bsleep\b/.test(outer.script.text.slice(body.pos, body.end));
  const most = isEndless ? 24 : MOST_EXACT_ROUNDS;
  return runLoop(gate, (mayBreak) => (waits || mayBreak ? MOST_RETRIES : most), body, entry, outer);
}

export function runFor(node: For | Select | ArithmeticFor, entry: State, scope: Scope): Flow {
  if (node.type === "ArithmeticFor") return runArithmeticFor(node, entry, scope);
  const expander = new Expander(entry, scope);
  const name = node.name.value;
  const words = node.wordlist ? expander.fields(node.wordlist) : entry.args;
  const stopped = expander.stop(node);
  if (stopped) return stopped;
  const known = node.type === "Select" ? [] : words;
  const items = known.includes(UNKNOWN_WORDS) ? known.slice(0, known.indexOf(UNKNOWN_WORDS)) : known;
  const gate: Gate = (state, round) => {
    const item = items[round];
    if (item !== undefined) return { ok: assign(state, name, withCauses([item], expander.causes)) };
    return items.length === words.length ? { fail: state } : { ok: assign(state, name, [UNKNOWN]), fail: state };
  };
  const first = node.type === "Select" ? withInputUsed(expander.state) : expander.state;
  return runLoop(gate, () => items.length, node.body, first, scope);
}

function runArithmeticFor({ initialize, test, update, body }: ArithmeticFor, entry: State, outer: Scope): Flow {
  const gate: Gate = (state, round, scope) => {
    const expander = new Expander(state, scope);
    const [, value] = [round === 0 ? initialize : update, test].map((part) =>
      part ? expander.arithmetic(scope.script.text.slice(part.pos, part.end), part.pos) : 1,
    );
    return decided(expander.state, value === undefined ? undefined : value !== 0);
  };
  // Offsets within rewritten text do not lead to the loop's own text.
  return runLoop(outer.position === undefined ? gate : either, () => MOST_EXACT_ROUNDS, body, entry, outer);
}
