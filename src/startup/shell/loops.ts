import type { ArithmeticFor, CompoundList, For, Select, While } from "unbash";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Expander } from "./expand.ts";
import { either, type Flow, merge, negate, settle } from "./flow.ts";
import type { Scope } from "./shell.ts";
import { assign, join, type State } from "./state.ts";

/** Rounds that are followed one by one while all is known. After that, a round stands for all later ones. */
const MOST_EXACT_ROUNDS = 24;

/** Decides whether round `round` takes place: `ok` enters it, `fail` leaves the loop. */
type Gate = (state: State, round: number, scope: Scope) => Flow;

function runLoop(gate: Gate, exactRounds: number, body: CompoundList, entry: State, outer: Scope): Flow {
  const { shell } = outer;
  const loop = { breaks: [] as Flow[], continues: [] as Flow[] };
  let scope: Scope = { ...outer, isLast: false, loops: [loop, ...outer.loops] };
  const ends: (State | undefined)[] = [];
  let isOpen = false;

  for (let round = 0, state: State | undefined = entry; state; round++) {
    const { ok, fail } = gate(state, round, { ...scope, isTested: true });
    ends.push(fail);
    if (!ok) break;
    if (fail && scope.doubt === outer.doubt) scope = { ...scope, doubt: scope.doubt + 1 };
    const end = shell.run(body, ok, scope);
    shell.parked -= loop.continues.length;
    const next = settle(merge([end, ...loop.continues.splice(0)]));
    isOpen ||= fail !== undefined || round >= exactRounds;
    // Joining only ever loses knowledge, so this comes to rest.
    const widened: State | undefined = isOpen && next ? join(state, next) : next;
    if (widened === state && round >= (isOpen ? 0 : exactRounds)) break;
    state = widened;
  }

  shell.parked -= loop.breaks.length;
  const after = [...ends, ...loop.breaks.map(({ ok }) => ok)].reduce(join, undefined);
  // A loop that never ends is a service that runs, and so a way for the script to do well.
  if (!after && isOpen) shell.leave(outer, { ok: entry });
  return after ? either(after) : {};
}

export function runWhile({ kind, clause, body }: While, entry: State, outer: Scope): Flow {
  const gate: Gate = (state, round, scope) => {
    const test = outer.shell.run(clause, state, scope);
    // A script waits for a file, or for a program to succeed, because it expects that to change.
    const mayChange = round > 0 && (test.absent?.length || test.causes?.length);
    for (const path of round > 0 ? (test.absent ?? []) : []) outer.shell.process.world.forget(path);
    const flow = mayChange ? either(join(test.ok, test.fail) ?? state) : test;
    return kind === "until" ? negate(flow) : flow;
  };
  const isEndless = /^(true|:)$/.test(outer.script.text.slice(clause.pos, clause.end).replace(/[;\s]/g, ""));
  return runLoop(gate, isEndless ? 0 : MOST_EXACT_ROUNDS, body, entry, outer);
}

export function runFor(node: For | Select | ArithmeticFor, entry: State, scope: Scope): Flow {
  const expander = new Expander(entry, scope);
  if (node.type === "ArithmeticFor") {
    expander.arithmetic(scope.script.text.slice(node.pos, node.body.pos));
    return runLoop(either, 0, node.body, expander.state, scope);
  }
  const name = node.name.value;
  const words = node.wordlist ? expander.fields(node.wordlist) : entry.args;
  const known = node.type === "Select" ? [] : words.slice(0, MOST_EXACT_ROUNDS);
  const items = known.includes(UNKNOWN_WORDS) ? known.slice(0, known.indexOf(UNKNOWN_WORDS)) : known;
  const gate: Gate = (state, round) => {
    const item = items[round];
    if (item !== undefined) return { ok: assign(state, name, [item]) };
    return items.length === words.length ? { fail: state } : { ok: assign(state, name, [UNKNOWN]), fail: state };
  };
  return runLoop(gate, items.length, node.body, expander.state, scope);
}
