import { Buffer } from "node:buffer";
import * as client from "../../../keeper/chains/algorand/registry/client.ts";
import { CATCH_UP, SKIP_AHEAD } from "../../../keeper/chains/algorand/registry/upkeep.ts";
import type { AppCall } from "../../../keeper/config/types.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { max } from "../../../keeper/core/bigints.ts";
import { messageOf } from "../../../keeper/core/errors.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { counted, type Outcome, type Row } from "../proposal.ts";
import { type BonusFunding, fundBonus } from "./bonus.ts";
import { propose, send } from "./sending.ts";
import {
  type Asset,
  about,
  algo,
  measureRoundMs,
  openToSign,
  type Registry,
  readAsset,
  readId,
  type Signer,
} from "./session.ts";
import { simulateCall } from "./simulation.ts";
import { checkAmounts, MIN_FEE, readAlgo, readCall, readInterval, readUnits, withinUint64 } from "./terms.ts";

interface RegisterOptions extends SigningOptions {
  to: string;
  call: string;
  args?: string[];
  every: string;
  fee?: string;
  feeCap?: string;
  catchUp?: boolean;
  runs: number;
  fund?: string;
  bonusAsset?: string;
  bonus?: string;
  bonusFund?: string;
  force?: boolean;
}

/** The profit that the registry's minimum fee leaves the keeper of a plain upkeep. */
const KEEPER_MARGIN = 1_000n;
/** What Arcron's bot and Edgekeeper will pay for one run, unless their operators raise it. */
const USUAL_MAX_FEE = 10_000n;

export async function registerUpkeep(options: RegisterOptions): Promise<void> {
  const target = within("--to", () => readId(options.to));
  const call = within("--call", () => readCall(target, options.call, options.args ?? []));
  const session = await openToSign(options);
  const roundMs = await measureRoundMs(session);
  const intervalRounds = within("--every", () => readInterval(options.every, roundMs));
  const asset = await readBonusAsset(session, options);
  const { cost, warning } = await costToKeeper(session, call, asset !== undefined, options);
  const terms = { target, callArgs: call.appArgs, intervalRounds, ...readAmounts(options, cost, asset) };
  checkAmounts(terms);
  const runs = terms.funding / max(terms.fee, terms.feeCap);
  const bonusUnits =
    asset &&
    (readOption("--bonus-fund", options.bonusFund, (text) => readUnits(text, asset)) ??
      withinUint64(runs * terms.assetFee));
  const bonus = asset && bonusUnits ? await fundBonus(session, asset, bonusUnits) : undefined;
  await checkRegistryAccount(session);

  const deposit = client.boxDeposit(terms.callArgs);
  await propose(options, session, {
    title: `Register an upkeep on ${session.network.name}`,
    rows: [
      ["Calls", `${call.signature} on app ${target}`],
      ["Caller", `${session.address}, the registry. Anyone's upkeep calls from it, so trust it with nothing`],
      ...termRows(terms, asset, roundMs),
      [
        "Runway",
        `${terms.feeCap > terms.fee ? "at least " : ""}${counted(runs, "run")}, ${about(runs * intervalRounds, roundMs)}`,
      ],
      ["Box deposit", `${algo(deposit)}, which comes back on cancel`],
      ...(bonus?.rows ?? []),
    ],
    facts: {
      ...{ registry: Number(session.id), caller: session.address, interval_rounds: Number(intervalRounds) },
      ...{ fee: terms.fee, fee_cap: terms.feeCap, escrow: terms.funding, deposit, runway_runs: Number(runs) },
    },
    warnings: [warning, ...costWarnings(cost, terms.fee)],
    build: (payer) => [
      ...client.register({ ...payer, registry: session.id }, session.nextId, terms),
      ...(bonus?.build(payer, session.nextId) ?? []),
    ],
    send: () => sendRegistration(session, terms, bonus),
  });
}

/** The bonus is funded in a second group. Otherwise it would go to any upkeep that took the expected id first. */
async function sendRegistration(
  session: Registry & Signer,
  terms: client.Terms,
  bonus?: BonusFunding,
): Promise<Outcome> {
  const nextId = (await session.node.app(session.id))?.globals.get("next_upkeep_id") ?? session.nextId;
  const registered = await send(session, (payer) =>
    client.register({ ...payer, registry: session.id }, nextId, terms),
  );
  const id = Buffer.from(registered.logs.at(-1) ?? []).readBigUInt64BE(4);
  const funded =
    bonus &&
    (await send(session, (payer) => bonus.build(payer, id)).catch((error) => {
      throw new Error(
        `upkeep ${id} is registered, but without its bonus. Add it with \`edgekeeper upkeep top-up ${id} --bonus UNITS\`.\n${messageOf(error)}`,
      );
    }));
  const dueRound = registered["confirmed-round"] + Number(terms.intervalRounds);
  return {
    text: `Registered upkeep ${id}. It is first due in round ${dueRound}.`,
    facts: { id, next_round: dueRound, tx_ids: funded ? [registered.txId, funded.txId] : [registered.txId] },
  };
}

async function readBonusAsset(
  session: Registry,
  { bonusAsset, bonus, bonusFund }: RegisterOptions,
): Promise<Asset | undefined> {
  if ([bonusAsset, bonus, bonusFund].every((flag) => flag === undefined)) return undefined;
  if (bonusAsset === undefined || bonus === undefined)
    throw new BadInput("a bonus needs both --bonus-asset and --bonus");
  return readAsset(
    session,
    within("--bonus-asset", () => readId(bonusAsset)),
  );
}

async function costToKeeper(
  session: Registry & Signer,
  call: AppCall,
  hasBonus: boolean,
  { force }: RegisterOptions,
) {
  const { appId, signature } = call;
  if (appId === session.id)
    throw new BadInput("--to: that is the registry, which cannot call itself. Give the app to be called");
  const { minFee } = session.params;
  const transfer = hasBonus ? minFee : 0n;
  const { cost, failure } = await simulateCall(session, session.sender, appId, call.appArgs);
  if (failure === undefined) return { cost: cost + transfer };
  const trouble = `${signature} on app ${appId} fails now: ${failure}`;
  if (force) return { cost: 3n * minFee + transfer, warning: trouble };
  throw new BadInput(
    `${trouble}. Check the app, the call, and that it lets ${session.address} call. If it will pass later, add --force`,
  );
}

function readAmounts(options: RegisterOptions, cost: bigint, asset: Asset | undefined) {
  const fee = readOption("--fee", options.fee, readAlgo) ?? max(MIN_FEE, cost + KEEPER_MARGIN);
  const feeCap = readOption("--fee-cap", options.feeCap, readAlgo) ?? 0n;
  return {
    fee,
    feeCap,
    funding: readOption("--fund", options.fund, readAlgo) ?? BigInt(options.runs) * max(fee, feeCap),
    policy: options.catchUp ? CATCH_UP : SKIP_AHEAD,
    feeAsset: asset?.id ?? 0n,
    assetFee: (asset && readOption("--bonus", options.bonus, (text) => readUnits(text, asset))) ?? 0n,
  };
}

async function checkRegistryAccount({ node, address }: Registry): Promise<void> {
  const { amount, minBalance } = await node.account(address);
  if (amount >= minBalance) return;
  throw new BadInput(
    `the registry's account lacks its own ${algo(client.ACCOUNT_DEPOSIT)}. Anyone can pay that, with \`edgekeeper registry fund\``,
  );
}

function termRows(
  { intervalRounds, fee, feeCap, policy, assetFee, funding }: client.Terms,
  asset: Asset | undefined,
  roundMs: number,
): Row[] {
  return [
    ["Every", `${counted(intervalRounds, "round")}, ${about(intervalRounds, roundMs)}`],
    ["Missed runs", policy === CATCH_UP ? "are replayed, and each is paid for" : "are skipped"],
    ["Fee", `${algo(fee)} a run${feeCap > fee ? `, climbing to ${algo(feeCap)} while it is late` : ""}`],
    ["Bonus", asset && `${formatAmount(assetFee, asset)} a run, to keepers that have opted in`],
    ["Escrow", algo(funding)],
  ];
}

function costWarnings(cost: bigint, fee: bigint): (string | false)[] {
  return [
    cost > fee &&
      `a run costs its keeper ${algo(cost)}, which is more than the fee. Raise --fee, or none will run it on time`,
    cost > USUAL_MAX_FEE &&
      `a run costs ${algo(cost)}, and most keepers pay at most ${algo(USUAL_MAX_FEE)}. You may need your own, with a higher max_fee`,
  ];
}
