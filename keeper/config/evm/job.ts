import { z } from "zod";
import { MAX_UINT64 } from "../../core/bigints.ts";
import type { Coin } from "../../core/settings.ts";
import { amount, attempt, bigInteger, field, refuse, table, textField } from "../fields.ts";
import { args, readTiming, revertIsFalse, triggerKeys } from "../job.ts";
import type { EvmAction } from "../types.ts";
import { callOf, parseFunction } from "./call.ts";
import { readEvmAddress, readHex } from "./values.ts";

/** What the plainest transaction uses. */
const MIN_GAS = 21_000n;

export const evmAddress = field("string", readEvmAddress);
const contractFunction = textField(parseFunction);

const condition = table({
  call: contractFunction.describe('A function that returns a bool, such as "ready()".'),
  to: evmAddress.describe("By default the job's own target.").optional(),
  args,
  from: evmAddress.describe("Whom the check sees as its caller. By default the keeper.").optional(),
  revert_is_false: revertIsFalse,
});

const resolver = table({
  call: contractFunction.describe('A function that returns (bool, bytes), such as "checker()".'),
  to: evmAddress.describe("By default the job's own target.").optional(),
  args,
});

function jobTable(coin: Coin) {
  return table({
    ...triggerKeys(z.never()),
    to: evmAddress.describe("The contract to call.").optional(),
    call: contractFunction.describe('The function, such as "harvest(uint256)".').optional(),
    args: args.unwrap().optional(),
    when: condition.describe("Send only while this is true.").optional(),
    upkeep: evmAddress.describe("A Chainlink Automation contract, in place of `to` and `call`.").optional(),
    check_data: field("string", readHex).describe("The bytes for `checkUpkeep`.").optional(),
    resolver: resolver.describe("A Gelato resolver, which supplies the arguments of `call`.").optional(),
    value: amount(coin).describe("What each call carries.").optional(),
    gas_limit: bigInteger(MIN_GAS, MAX_UINT64)
      .describe("In place of the limit that simulation finds.")
      .optional(),
  });
}

type Written = z.output<ReturnType<typeof jobTable>>;

export function evmJob(coin: Coin) {
  return jobTable(coin).transform((job, context) => ({
    ...readTiming(job, Boolean(job.when ?? job.upkeep ?? job.resolver), context),
    action: readAction(job, context),
    value: job.value ?? 0n,
    gasLimit: job.gas_limit,
  }));
}

function readAction(job: Written, context: z.RefinementCtx): EvmAction {
  const forbid = (keys: (keyof Written)[], reason: string) => {
    for (const key of keys.filter((each) => job[each] !== undefined))
      refuse(context, [key], `${reason}. Remove ${key}`);
  };
  if (job.upkeep) {
    forbid(["to", "call", "args", "when", "resolver"], "an upkeep brings its own check and call");
    return { kind: "upkeep", to: job.upkeep, checkData: job.check_data ?? "0x" };
  }

  forbid(["check_data"], "only a job with `upkeep` takes it");
  const { to, call, when, resolver } = job;
  if (!to)
    return refuse(
      context,
      ["to"],
      'missing. Add the contract to call, as in to = "0x…", or a Chainlink upkeep = "0x…"',
    );
  if (!call) return refuse(context, ["call"], 'missing. Add the function, as in call = "harvest(uint256)"');

  if (resolver) {
    forbid(["args", "when"], "a resolver supplies the condition and the arguments");
    const check = attempt(context, ["resolver", "args"], () =>
      callOf(resolver.to ?? to, resolver.call, resolver.args),
    );
    return { kind: "resolver", to, signature: call.signature, selector: call.selector, resolver: check };
  }
  return {
    kind: "call",
    call: attempt(context, ["args"], () => callOf(to, call, job.args ?? [])),
    when: when && {
      ...attempt(context, ["when", "args"], () => callOf(when.to ?? to, when.call, when.args)),
      from: when.from,
      revertIsFalse: when.revert_is_false ?? false,
    },
  };
}
