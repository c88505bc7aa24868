// What real runs of the test operators showed, saved so that the verdict's rules can be tested in milliseconds.
// With RECORD=1, each case is run again on a real control plane, and its file is rewritten.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { RunContext } from "../../src/foundation/context.ts";
import { AuditLog, now } from "../../src/install/control-plane/audit.ts";
import { readInputs } from "../../src/install/inputs.ts";
import { objectsOf } from "../../src/install/release/release.ts";
import { Rollout } from "../../src/install/rollout.ts";
import { judge } from "../../src/install/verdict/judge.ts";
import { parseOptions } from "../../src/options/options.ts";
import { makePlan } from "../../src/requirements/plan.ts";
import { brief, check, silentLog } from "../support/gate.js";
import { inputsOf } from "../support/operators.js";
import { ENGINES } from "../support/services.js";

const fileOf = (name) => join(import.meta.dirname, "recorded", `${name}.jsonl`);

/** The trial's inputs, as it reads them from these lists of objects. */
export async function inputsFor(given) {
  const raw = Object.entries({ image: "oci:none", ...given, "control-plane": "" }).map(([key, value]) => [
    key,
    [value].flat().map(String),
  ]);
  const context = new RunContext(silentLog);
  try {
    return await readInputs(context, await makePlan(context, parseOptions(Object.fromEntries(raw))));
  } finally {
    await context.close();
  }
}

/** The verdict on a recording. `image` makes the image, which is only needed to record. `edit` varies its text. */
export async function replay(name, image, lists, edit = undefined) {
  if (process.env.RECORD && !edit) await record(name, image(), inputsOf(lists));
  const [seen, ...events] = (edit ?? String)(readFileSync(fileOf(name), "utf8"))
    .trim()
    .split("\n")
    .map(JSON.parse);
  const audit = new AuditLog();
  for (const [at, event] of events) audit.add(event, at);
  const { release, prerequisites } = await inputsFor(inputsOf(lists));
  const all = [...objectsOf(release), ...release.samples];
  const restore = (named) => ({
    ...all.find(({ kind, name }) => kind === named.kind && name === named.name),
    ...named,
  });
  const applied = (list) => list.map((each) => ({ ...each, manifest: restore(each.manifest) }));
  for (const container of seen.pods.flatMap(({ containers }) => containers))
    container.lacks = (path) => container.lacking.includes(path);
  return judge({
    ...seen,
    release,
    prerequisites,
    objects: applied(seen.objects),
    samples: applied(seen.samples),
    unknownKinds: seen.unknownKinds.map(restore),
    requests: audit.requests.filter(({ pod }) => seen.pods.some(({ uid }) => uid === pod)),
  });
}

async function record(name, image, inputs) {
  vi.stubEnv("DOCKER_HOST", ENGINES.classic);
  const events = [];
  const { add } = AuditLog.prototype;
  vi.spyOn(AuditLog.prototype, "add").mockImplementation(function (event) {
    events.push([now(), event]);
    add.call(this, event);
  });
  const verdicts = vi.spyOn(Rollout.prototype, "verdict", "get");
  const report = await check(image, inputs);
  const last = verdicts.mock.results.at(-1);
  vi.restoreAllMocks();
  if (report.error || !last) throw new Error(`the trial did not run: ${brief(report)}`);
  const { release: _, prerequisites: __, requests, ...seen } = last.value.facts.seen;

  const isUsed = ({ apiVersion, resource }) =>
    /example|test/.test(apiVersion) || requests.some((each) => each.resource === resource);
  const pods = seen.pods.map((pod) => ({
    ...pod,
    containers: pod.containers.map((each) => {
      const runs = each.runs
        .filter(({ startedAt }) => startedAt < seen.now)
        .map((run) => ({ ...run, stdout: shortened(run.stdout), stderr: shortened(run.stderr) }));
      return {
        ...each,
        runs,
        lacking: [...new Set(JSON.stringify(runs).match(/(?<= )\/[\w./-]+(?=:)/g))].filter(each.lacks),
      };
    }),
  }));
  // Lease renewals are most of a log. The first of each kind is enough.
  const isRenewal = ([, { verb, objectRef, responseStatus }]) =>
    objectRef?.resource === "leases" && verb === "update" && responseStatus.code === 200;
  const kept = events
    .filter(([at, { user }]) => at <= seen.now && user.extra)
    .filter((each, _, all) => !isRenewal(each) || all.find(isRenewal) === each);
  const lines = [
    { ...seen, pods, served: seen.served.filter(isUsed) },
    ...kept.map(([at, event]) => [at, trimmed(event)]),
  ];
  const plain = (key, value) =>
    key === "item" || key === "body" ? undefined : typeof value === "number" ? Number(value.toFixed(3)) : value;
  writeFileSync(fileOf(name), `${lines.map((line) => JSON.stringify(line, plain)).join("\n")}\n`);
}

/** Without the stack that zap adds to each error. */
const shortened = ({ text, lastWrite }) => ({ text: text.replace(/,"stacktrace":".*"/g, "").slice(-5000), lastWrite });

function trimmed({ stage, verb, requestURI, user, objectRef, responseStatus, annotations, responseObject: object }) {
  const extra = Object.fromEntries(Object.entries(user.extra).filter(([key]) => /pod-uid|credential-id/.test(key)));
  const { name, uid, ownerReferences } = object?.metadata ?? {};
  return {
    stage,
    verb,
    requestURI,
    user: { username: user.username, extra },
    objectRef,
    responseStatus: { code: responseStatus.code, message: responseStatus.message },
    ...(responseStatus.code === 403 && { annotations }),
    ...(responseStatus.code === 201 && {
      responseObject: { metadata: { name, uid, ownerReferences }, involvedObject: object.involvedObject },
    }),
  };
}
