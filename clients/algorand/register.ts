import { decodeUint64 } from "algosdk";
import { CATCH_UP, SKIP_AHEAD } from "../../keeper/chains/algorand/registry/upkeep.ts";
import { max } from "../../keeper/core/bigints.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import type { Warnings } from "../plan.ts";
import { problem, Refusal } from "../problem.ts";
import { baseUnitsOf, fundBonus, readAsset, type Units } from "./bonus.ts";
import { measureRoundMs, senderOf } from "./connection.ts";
import { riskToEscrows } from "./inspect-registry.ts";
import { readAccount } from "./node.ts";
import { type Registry, readRegistry } from "./registry.ts";
import { planGroup, sendGroup } from "./sending.ts";
import { simulateCall } from "./simulation.ts";
import { checkAmounts, encodeCall, type Interval, type MethodCall, MIN_FEE, roundsOf } from "./terms.ts";
import * as transactions from "./transactions.ts";
import { algo } from "./words.ts";

/** Amounts are in µALGO, except the bonus. */
export interface NewUpkeep {
  /** The app to call. */
  target: bigint | number;
  call: MethodCall;
  /** A time becomes rounds at the chain's recent pace. */
  every: Interval;
  /** What a keeper gets for a run. By default it is the run's cost and 0.001 ALGO. */
  fee?: bigint;
  /** Lets the fee climb to this while the upkeep is late. */
  feeCap?: bigint;
  /** Replays every missed run, and pays for each. By default they are skipped. */
  catchUp?: boolean;
  /** Escrows enough for this many runs, which is 100 by default. */
  runs?: number;
  /** Escrows this much instead. */
  escrow?: bigint;
  /** An asset to pay keepers as well: `units` a run, from an `escrow` that by default covers the same runs. */
  bonus?: { asset: bigint | number; units: Units; escrow?: Units };
  /** Registers the upkeep although its call fails now. */
  force?: boolean;
}

const DEFAULT_RUNS = 100;
/** The profit that the registry's minimum fee leaves the keeper of a plain upkeep. */
const KEEPER_MARGIN = 1_000n;
/** What Arcron's bot and Edgekeeper will pay for one run, unless their operators raise it. */
const USUAL_MAX_FEE = 10_000n;
/** An ARC-4 method logs its result after a prefix of this length. */
const RETURN_PREFIX_BYTES = 4;

export async function planRegister(registry: Registry, upkeep: NewUpkeep) {
  const target = BigInt(upkeep.target);
  const { signature, callArgs } = encodeCall(upkeep.call);
  const roundMs = await measureRoundMs(registry);
  const intervalRounds = roundsOf(upkeep.every, roundMs);
  const { cost, warning } = await costToKeeper(registry, { target, signature, callArgs }, upkeep);
  const { fee = max(MIN_FEE, cost + KEEPER_MARGIN), feeCap = 0n, runs = DEFAULT_RUNS } = upkeep;
  const { escrow = BigInt(runs) * max(fee, feeCap) } = upkeep;
  checkAmounts({ fee, feeCap, funding: escrow });
  const runwayRuns = escrow / max(fee, feeCap);
  const bonus = upkeep.bonus && (await provideBonus(registry, upkeep.bonus, runwayRuns));
  const account = await readAccount(registry.algod, registry.address);
  if (account.amount < account.minBalance)
    throw new Refusal(
      "RegistryShort",
      `the registry's account lacks its own ${algo(transactions.ACCOUNT_DEPOSIT)}`,
    );

  const terms: transactions.Terms = {
    ...{ target, callArgs, intervalRounds, fee, feeCap, funding: escrow },
    policy: upkeep.catchUp ? CATCH_UP : SKIP_AHEAD,
    feeAsset: bonus?.asset.id ?? 0n,
    assetFee: bonus?.units ?? 0n,
  };
  const { id, nextId } = registry;
  const plan = await planGroup(
    registry,
    (payer) => [
      ...transactions.register({ ...payer, registry: id }, nextId, terms),
      ...(bonus?.build(payer, nextId) ?? []),
    ],
    { warnings: [riskToEscrows(registry, account), warning, ...costWarnings(cost, fee)] },
  );
  return {
    ...{ signature, intervalRounds: Number(intervalRounds), roundMs, fee, feeCap, escrow, runwayRuns },
    /** What the upkeep's box locks. It comes back on cancel. */
    deposit: transactions.boxDeposit(callArgs),
    bonus: bonus && { asset: bonus.asset, units: bonus.units, funding: bonus.funding },
    ...plan,
    send: () => sendRegistration(registry, terms, bonus?.build),
  };
}

/** The bonus is funded in a second group. Otherwise it would go to any upkeep that took the expected id first. */
async function sendRegistration(
  registry: Registry,
  terms: transactions.Terms,
  buildBonus?: Awaited<ReturnType<typeof fundBonus>>["build"],
) {
  const { nextId } = await readRegistry(registry, registry.id);
  const { txId, confirmed } = await sendGroup(registry, (payer) =>
    transactions.register({ ...payer, registry: registry.id }, nextId, terms),
  );
  const returned = confirmed.logs?.at(-1) ?? new Uint8Array();
  const id = decodeUint64(returned.subarray(RETURN_PREFIX_BYTES), "bigint");
  const funded =
    buildBonus &&
    (await sendGroup(registry, (payer) => buildBonus(payer, id)).catch((error) => {
      const message = `upkeep ${id} is registered, but without its bonus: ${messageOf(error)}`;
      throw new Refusal("BonusNotFunded", message, { id });
    }));
  const nextRound = Number(confirmed.confirmedRound) + Number(terms.intervalRounds);
  return { id, nextRound, txIds: funded ? [txId, funded.txId] : [txId] };
}

async function provideBonus(registry: Registry, bonus: NonNullable<NewUpkeep["bonus"]>, runs: bigint) {
  const asset = await readAsset(registry, BigInt(bonus.asset));
  const units = baseUnitsOf(bonus.units, asset, "InvalidBonus");
  const escrow = baseUnitsOf(bonus.escrow ?? runs * units, asset, "InvalidBonusFunding");
  return { asset, units, ...(await fundBonus(registry, asset, escrow)) };
}

async function costToKeeper(
  registry: Registry,
  { target, signature, callArgs }: { target: bigint; signature: string; callArgs: Uint8Array[] },
  { bonus, force }: NewUpkeep,
) {
  if (target === registry.id)
    throw new Refusal(
      "TargetIsRegistry",
      "that is the registry, which cannot call itself. Give the app to be called",
    );
  const { minFee } = registry.params;
  const transfer = bonus ? minFee : 0n;
  const { cost, failure } = await simulateCall(registry, senderOf(registry), target, callArgs);
  if (failure === undefined) return { cost: cost + transfer };
  const trouble = `${signature} on app ${target} fails now: ${failure}`;
  if (force) return { cost: 3n * minFee + transfer, warning: problem("TargetFails", trouble) };
  throw new Refusal(
    "CallFails",
    `${trouble}. Check the app, the call, and that it lets ${registry.address} call`,
  );
}

function costWarnings(cost: bigint, fee: bigint): Warnings {
  return [
    cost > fee && problem("FeeUnderCost", `a run costs its keeper ${algo(cost)}, which is more than the fee`),
    cost > USUAL_MAX_FEE &&
      problem(
        "CostlyRun",
        `a run costs ${algo(cost)}, and most keepers pay at most ${algo(USUAL_MAX_FEE)}. You may need your own, with a higher max_fee`,
      ),
  ];
}
