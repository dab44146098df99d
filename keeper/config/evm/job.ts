import type { Abi } from "viem";
import { z } from "zod";
import type { Coin } from "../../core/settings.ts";
import { codeKeys, readCode } from "../code.ts";
import { amount, table } from "../fields.ts";
import { readTiming, triggerKeys } from "../job.ts";
import { jobDailySpend, readCaps } from "../job-caps.ts";
import { abiFile } from "./abi.ts";
import { callKeys, readCallAction } from "./actions/call.ts";
import { callsKeys, readCallsAction } from "./actions/calls.ts";
import { allowKeys, readCodeAction } from "./actions/code.ts";
import { readResolverAction, resolverKeys } from "./actions/resolver.ts";
import { readTransferAction, transferKeys } from "./actions/transfer.ts";
import { readUpkeepAction, upkeepKeys } from "./actions/upkeep.ts";
import { eventTable, readLogTrigger } from "./event.ts";
import type { InputSource } from "./input-fields.ts";
import { JobReader } from "./job-reader.ts";
import { gasLimit } from "./keys.ts";
import type { EvmAction, EvmJob } from "./types.ts";
import { viaTable } from "./via.ts";
import { whenTable } from "./when.ts";

function jobTable(coin: Coin) {
  return table({
    ...triggerKeys(eventTable),
    ...callKeys,
    when: whenTable.describe("Send only while this is true.").optional(),
    ...upkeepKeys,
    ...resolverKeys,
    ...callsKeys(coin),
    ...transferKeys,
    ...codeKeys,
    ...allowKeys(coin),
    value: amount(coin).describe("What each call carries.").optional(),
    gas_limit: gasLimit.optional(),
    daily_spend: jobDailySpend(coin),
    max_fee: amount(coin).describe("Takes the place of the network's max_fee for this job.").optional(),
    max_gas_price: amount(coin)
      .describe("Takes the place of the network's max_gas_price for this job.")
      .optional(),
    abi: abiFile.optional(),
    via: viaTable.optional(),
  });
}

type WrittenJob = z.output<ReturnType<typeof jobTable>>;
type Key = keyof WrittenJob;

interface ActionSchema {
  /** Any one of these keys chooses the action. */
  chosenBy: Key[];
  alsoTakes: Key[];
  /** Why the action has no use for another action's keys. */
  because: string;
  read(job: WrittenJob, reader: JobReader): EvmAction;
}

const PLAIN_CALL: ActionSchema = {
  chosenBy: ["to", "call", "data"],
  alsoTakes: ["args", "when", "value"],
  because: "the job makes one call",
  read: readCallAction,
};

/** A job has the first of these that one of its keys chooses. */
const ACTIONS: ActionSchema[] = [
  {
    chosenBy: ["run", "web3_function"],
    alsoTakes: ["allow"],
    because: "the job's code decides whether to call, and what",
    read: readCodeAction,
  },
  {
    chosenBy: ["upkeep"],
    alsoTakes: ["check_data", "value"],
    because: "an upkeep brings its own check and call",
    read: readUpkeepAction,
  },
  {
    chosenBy: ["resolver"],
    alsoTakes: ["to", "call", "value"],
    because: "a resolver supplies the condition and the arguments",
    read: readResolverAction,
  },
  {
    chosenBy: ["calls"],
    alsoTakes: ["when"],
    because: "each item of `calls` has its own",
    read: readCallsAction,
  },
  {
    chosenBy: ["transfer"],
    alsoTakes: ["when"],
    because: "`transfer` has its own recipient and amount",
    read: readTransferAction,
  },
  PLAIN_CALL,
];

const ACTION_KEYS = [...new Set(ACTIONS.flatMap(keysOf))];

export function evmJob(coin: Coin) {
  return jobTable(coin).transform((job, context): Omit<EvmJob, "name"> => {
    const code = readCode(job, context);
    const isConditional = Boolean(job.when ?? job.upkeep ?? job.resolver ?? code ?? job.skip_on_revert);
    const { event: writtenEvent, ...timing } = readTiming(job, isConditional, context);
    const source: InputSource = { triggerKind: timing.trigger?.kind };
    const abis = new Set<Abi>();
    const reader = new JobReader({ context, coin, source, abis }, job.abi);
    source.event = writtenEvent && readLogTrigger(writtenEvent, reader);
    // Without its event, each of the job's fields would be reported as a problem too.
    if (writtenEvent && !source.event) return z.NEVER;

    const action = readAction(job, reader);
    const errors = [...abis].flat().filter(({ type }) => type === "error");
    return {
      ...timing,
      ...readCaps(job),
      code,
      event: source.event,
      action,
      value: job.value ?? 0n,
      gasLimit: job.gas_limit,
      errors: errors.length > 0 ? errors : undefined,
      via: job.via,
    };
  });
}

function readAction(job: WrittenJob, reader: JobReader): EvmAction {
  const action = ACTIONS.find(({ chosenBy }) => chosenBy.some((key) => key in job)) ?? PLAIN_CALL;
  for (const key of ACTION_KEYS.filter((each) => !keysOf(action).includes(each))) {
    const owner = action === PLAIN_CALL && ACTIONS.find(({ alsoTakes }) => alsoTakes.includes(key));
    reader.forbid(job, [key], owner ? `only a job with \`${owner.chosenBy[0]}\` takes it` : action.because);
  }
  return action.read(job, reader);
}

function keysOf({ chosenBy, alsoTakes }: ActionSchema): Key[] {
  return [...chosenBy, ...alsoTakes];
}
