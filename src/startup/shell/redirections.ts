import { posix } from "node:path";
import type { Command, Redirected, Redirection } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { UNKNOWN } from "../../domain/unknown.ts";
import type { Want } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { textAt } from "../process/reads.ts";
import { checkWrite, noteOutput } from "../process/writes.ts";
import type { Expander } from "./expand.ts";
import { type Flow, mapStates } from "./flow.ts";
import { failWith, type Scope, type Stream } from "./shell.ts";
import type { State } from "./state.ts";

interface Streams {
  input: string | undefined;
  stdout: Stream;
  stderr: Stream;
  /** The first write that is refused. The command is then not run. */
  refusal?: Fault | undefined;
  /** The first file to read that is missing. The command is not run either, but users may mount the file. */
  absent?: Want | undefined;
}

/** Runs a command with its redirections in place. `onRefusal` handles a redirection that fails. */
export function redirected(
  node: Command | Redirected,
  expander: Expander,
  scope: Scope,
  run: (state: State, scope: Scope) => Flow,
  onRefusal: (failure: Flow) => Flow,
): Flow {
  if (node.redirects.length === 0) return run(expander.state, scope);
  const streams: Streams = { input: undefined, stdout: scope.stdout, stderr: scope.stderr };
  const before = expander.causes.length;
  for (const redirection of node.redirects) apply(redirection, streams, expander, scope);
  const { input, stdout, stderr, refusal, absent } = streams;
  const { state } = expander;
  const causes = expander.causes.slice(before);
  if (absent) return onRefusal({ fail: state, causes: [...causes, absent] });
  if (refusal) {
    const call = { argv: [], state, scope, node, causes };
    return onRefusal(failWith(call, [refusal], scope.isTested));
  }
  const inner = { ...scope, stdout, stderr };
  if (input === undefined) return run(state, inner);
  // The redirections of a bare `exec` stay in place.
  if (node.type === "Command" && node.name?.value === "exec") return run({ ...state, input }, inner);
  const restore = (flow: Flow): Flow => mapStates(flow, (after) => ({ ...after, input: state.input }));
  return mapFlows(scope, () => run({ ...state, input }, inner), restore);
}

/** Changes each flow that leaves a command: at its end, or by `exit`, `return`, `break` or `continue`. */
function mapFlows({ exits, frame, loops }: Scope, run: () => Flow, change: (flow: Flow) => Flow): Flow {
  const lists = [exits ?? [], frame?.returns ?? [], ...loops.flatMap(({ breaks, continues }) => [breaks, continues])];
  const lengths = lists.map(({ length }) => length);
  const flow = run();
  for (const [index, list] of lists.entries()) list.push(...list.splice(lengths[index] as number).map(change));
  return change(flow);
}

function apply(redirection: Redirection, streams: Streams, expander: Expander, scope: Scope): void {
  const { operator, descriptor } = redirection;
  const number = descriptor
    ? descriptor.type === "FileDescriptor"
      ? descriptor.value
      : -1
    : operator.startsWith("<")
      ? 0
      : 1;
  // `<>` creates its file, so it counts as a write.
  if (operator === "<>") {
    if (number === 0) streams.input = UNKNOWN;
  } else if (operator.startsWith("<") || redirection.type === "HereDoc") {
    const text = inputOf(redirection, streams, expander, scope);
    if (number === 0 && text !== undefined) streams.input = text;
    return;
  }
  const target = expander.text(redirection.target);
  const isCopy = operator === ">&" && /^(\d+|-)$/.test(target);
  const copies: Record<string, Stream> = { 1: streams.stdout, 2: streams.stderr, "-": "discarded" };
  const stream = isCopy ? (copies[target] ?? "elsewhere") : target === "/dev/null" ? "discarded" : "elsewhere";
  // A descriptor that was saved earlier may be the captured one.
  if (isCopy && !copies[target]) expander.state = scope.shell.write(expander.state, scope, UNKNOWN);

  if (!isCopy && !target.startsWith("/dev/") && !streams.refusal) {
    const process = scope.shell.at(expander.state);
    const fault = checkWrite(target, "content", process);
    if (fault) streams.refusal = fault;
    else noteOutput(target, process, !operator.endsWith(">>") && operator !== "<>");
  }
  const isBoth = operator.startsWith("&") || (operator === ">&" && !isCopy && !descriptor);
  if (number === 1) streams.stdout = stream;
  if (number === 2 || isBoth) streams.stderr = stream;
}

/** Undefined where the target is standard input itself. */
function inputOf(redirection: Redirection, streams: Streams, expander: Expander, { shell }: Scope): string | undefined {
  if (redirection.type === "HereDoc") {
    const { parts, text } = redirection.body;
    const body = parts ? expander.quoted(parts) : text;
    return redirection.operator === "<<-" ? body.replace(/^\t+/gm, "") : body;
  }
  const [part, ...others] = redirection.target?.parts ?? [];
  if (part?.type === "ProcessSubstitution" && others.length === 0) return expander.outputOf(part);
  const target = expander.text(redirection.target);
  if (redirection.type === "HereString") return `${target}\n`;
  if (/^(<&0|<\/dev\/(stdin|fd\/0))$/.test(redirection.operator + target)) return undefined;
  if (redirection.operator !== "<") return UNKNOWN;
  const process = shell.at(expander.state);
  if (!expander.state.isOpaque) streams.absent ??= wantFor(target, process);
  return textAt(target, process) ?? UNKNOWN;
}

/** The file, if it is certainly missing. Only an exact start knows that: in others, a volume may hold it. */
function wantFor(path: string, process: Process): Want | undefined {
  // The shell expands a pattern here only in some modes, and opens /dev/tcp by itself.
  if (!process.world.premises.isExact || /^$|^\/dev\/|[*?[]/.test(path)) return undefined;
  const lookup = process.view.lookup(path, { cwd: process.cwd });
  const isAbsent = lookup.status === "missing" && !process.mayAppear(lookup.path, false);
  return isAbsent ? { kind: "file", name: posix.normalize(lookup.path) } : undefined;
}
