import { z } from "zod";
import { MAX_GROUP_SIZE } from "../../chains/algorand/transactions.ts";
import { ALGO } from "../../core/amount.ts";
import { BadInput } from "../../core/bad-input.ts";
import { codeKeys, readCode } from "../code.ts";
import { attempt, listOf, refuse, table, textField } from "../fields.ts";
import { readTiming, revertIsFalse, triggerKeys } from "../job.ts";
import { jobDailySpend, readCaps } from "../job-caps.ts";
import { allowedBodies, allowTable, readAllowed } from "./actions/allow.ts";
import { methodStep } from "./actions/method.ts";
import { rawArgs, rawStep } from "./actions/raw.ts";
import type { Step } from "./actions/step.ts";
import { transferStep, transferTable } from "./actions/transfer.ts";
import { type Method, parseMethod } from "./call.ts";
import { abi, type Contract } from "./contract.ts";
import { eventTable, readEventFilter, sampleEvent } from "./event-filter.ts";
import type { FieldSource } from "./filler.ts";
import { algorandAddress, appId, maxFee } from "./keys.ts";
import type { AlgorandAction, AlgorandJob } from "./types.ts";

const methodName = textField((text) => text);
const args = z.array(z.unknown()).describe("One value for each parameter of `call`.").optional();

const stepKeys = {
  to: appId.describe("The id of the application to call.").optional(),
  call: methodName
    .describe('The ARC-4 signature, such as "tick()uint64", or with `abi` only its name.')
    .optional(),
  args,
  raw_args: rawArgs.optional(),
  transfer: transferTable.describe("Send ALGO or an asset.").optional(),
  abi,
};

const conditionTable = table({
  call: methodName.describe('A method that returns a bool, such as "ready()bool".'),
  to: appId.describe("By default the job's own application.").optional(),
  args,
  from: algorandAddress.describe("Whom the check sees as its caller. By default the keeper.").optional(),
  revert_is_false: revertIsFalse,
  abi,
});

const { web3_function: _onlyOnEvm, ...runKeys } = codeKeys;

const jobTable = table({
  ...triggerKeys(eventTable),
  ...stepKeys,
  calls: z.array(table(stepKeys)).describe("Several calls and transfers, in order, as one group.").optional(),
  when: conditionTable.describe("Send only while this is true.").optional(),
  daily_spend: jobDailySpend(ALGO),
  max_fee: maxFee.describe("Takes the place of the network's max_fee for this job.").optional(),
  ...runKeys,
  allow: listOf(allowTable).describe("The calls and transfers that the job's code may ask for.").optional(),
});

type WrittenJob = z.output<typeof jobTable>;
type WrittenStep = z.output<z.ZodObject<typeof stepKeys>>;

/** What the parts of one job share while they are read. */
interface Reading {
  job: WrittenJob;
  source: FieldSource;
  errors: AlgorandJob["errors"];
  context: z.RefinementCtx;
}

export const algorandJob = jobTable.transform((job, context): Omit<AlgorandJob, "name"> => {
  const code = readCode(job, context);
  const { event: on, ...timing } = readTiming(job, job.when !== undefined || code !== undefined, context);
  const event = on && readEventFilter(on, job, context);
  if (on && !event) return z.NEVER;
  const source = { kind: job.on?.trigger.kind, sampleEvent: event && sampleEvent(event) };
  const reading = { job, source, errors: new Map(), context };
  return {
    ...timing,
    ...readCaps(job),
    trigger: event ? { kind: "event", text: event.text } : timing.trigger,
    event,
    code,
    action: readAction(reading),
    when: job.when && readCondition(job.when, reading),
    errors: reading.errors,
  };
});

function readAction(reading: Reading): AlgorandAction {
  const { job, context } = reading;
  if (job.run) return readAllowList(reading);
  if (job.allow) refuse(context, ["allow"], "only a job with `run` takes it. Remove allow");
  if (!job.calls) return { kind: "steps", steps: [readStep(job, reading, [])] };

  refuseKeys(reading, ["call", "args", "raw_args", "transfer"], "with `calls`, it belongs in one of them");
  if (job.calls.length === 0) refuse(context, ["calls"], "list at least one call");
  const steps = job.calls.map((step, index) => readStep(step, reading, ["calls", index]));
  const size = steps.reduce((sum, { transferArguments = 0 }) => sum + 1 + transferArguments, 0);
  if (size > MAX_GROUP_SIZE)
    refuse(context, ["calls"], `they come to ${size} transactions, and a group holds ${MAX_GROUP_SIZE}`);
  return { kind: "steps", steps };
}

function readAllowList(reading: Reading): AlgorandAction {
  const { job, errors, context } = reading;
  refuseKeys(
    reading,
    ["to", "call", "args", "raw_args", "transfer", "calls", "when"],
    "the job's code decides that",
  );
  if (!job.allow) {
    const example = 'allow = [{ to = 1234, call = "settle(uint64)void" }]';
    return refuse(context, ["allow"], `missing. List what the code may call, as in ${example}`);
  }
  const allow = job.allow.map((entry, index) => readAllowed(entry, job.abi, context, ["allow", index]));
  for (const [index, { to, method }] of allow.entries()) {
    const contract = job.allow[index]?.abi ?? job.abi;
    if (contract && method && /^\d+$/.test(to) && declares(contract, method))
      errors.set(BigInt(to), contract.errors);
  }
  return { kind: "code", allow, bodies: (calls) => allowedBodies(calls, allow) };
}

function readStep(step: WrittenStep, reading: Reading, path: PropertyKey[]): Step {
  const { job, source, errors, context } = reading;
  const [kind, other] = (["call", "raw_args", "transfer"] as const).filter((key) => step[key] !== undefined);
  if (other) return refuse(context, [...path, other], `remove either it or ${kind}, or list both in calls`);
  if (!kind) {
    const choices = 'Add call = "tick()uint64", or raw_args = [] for a bare call';
    return refuse(
      context,
      [...path, "call"],
      `missing. ${choices}, or else transfer${path.length ? "" : ", calls or run"}`,
    );
  }
  if (step.args && kind !== "call") refuse(context, [...path, "args"], "only `call` takes it. Remove args");
  if (step.transfer) {
    if (step.to !== undefined)
      refuse(context, [...path, "to"], "a transfer has its own `to`. Remove this one");
    return transferStep(step.transfer, source, context, path);
  }
  const to = step.to ?? job.to;
  if (to === undefined)
    return refuse(context, [...path, "to"], "missing. Add the id of the application to call");
  if (step.call !== undefined)
    return readMethodStep({ ...step, to, call: step.call }, parseMethod, reading, path);
  const contract = step.abi ?? (to === job.to ? job.abi : undefined);
  if (contract) errors.set(to, contract.errors);
  return rawStep({ to, written: step.raw_args ?? [] }, source, context, path);
}

function readCondition(when: z.output<typeof conditionTable>, reading: Reading): AlgorandJob["when"] {
  const to = when.to ?? reading.job.to;
  if (to === undefined)
    return refuse(reading.context, ["when", "to"], "missing. Add the id of the application to ask");
  const step = readMethodStep({ ...when, to }, parsePredicate, reading, ["when"]);
  return { ...step, from: when.from, revertIsFalse: when.revert_is_false ?? false };
}

function readMethodStep(
  { to, call, args = [], abi }: { to: bigint; call: string; args?: unknown[]; abi?: Contract },
  parse: typeof parseMethod,
  { job, source, errors, context }: Reading,
  path: PropertyKey[],
): Step {
  const contract = abi ?? job.abi;
  return attempt(context, [...path, "call"], () => {
    const method = parse(call, contract);
    if (contract && declares(contract, method)) errors.set(to, contract.errors);
    return methodStep({ to, method, args }, source, context, path);
  });
}

/** A condition can only return a bool, so its signature may leave that out. */
function parsePredicate(text: string, contract?: Contract): Method {
  const method = parseMethod(text.endsWith(")") ? `${text}bool` : text, contract);
  if (!method.signature.endsWith(")bool"))
    throw new BadInput('a condition returns a bool, as in "ready()bool"');
  if (method.parameters.some(({ type }) => type === "pay" || type === "axfer"))
    throw new BadInput("a condition only reads, so it takes no transaction");
  return method;
}

/** A job's `abi` may not describe every app that the job calls, and its messages would be wrong for the others. */
function declares(contract: Contract, { signature }: Method): boolean {
  return contract.methods.some((method) => method.signature === signature);
}

function refuseKeys({ job, context }: Reading, keys: (keyof WrittenJob)[], why: string): void {
  for (const key of keys) if (job[key] !== undefined) refuse(context, [key], `${why}. Remove ${key}`);
}
