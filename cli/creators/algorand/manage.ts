// `upkeep top-up`, `cancel` and `opt-in`.
import * as client from "../../../keeper/chains/algorand/registry/client.ts";
import { CATCH_UP, type Upkeep } from "../../../keeper/chains/algorand/registry/upkeep.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { min } from "../../../keeper/core/bigints.ts";
import { printResult } from "../../support/output.ts";
import type { SigningOptions } from "../options.ts";
import { counted } from "../proposal.ts";
import { fundBonus } from "./bonus.ts";
import { propose } from "./sending.ts";
import {
  about,
  algo,
  creatorOn,
  findAsset,
  measureRoundMs,
  openChain,
  openToSign,
  type Registry,
  readAsset,
  readId,
  type Signer,
  signerOf,
} from "./session.ts";
import { readAlgo, readUnits } from "./terms.ts";
import { readUpkeep, readUpkeepId } from "./upkeeps.ts";

export async function topUp(
  idText: string,
  amountText: string | undefined,
  options: SigningOptions & { bonus?: string },
) {
  const id = readUpkeepId(idText);
  const amount = amountText === undefined ? 0n : readAlgo(amountText);
  if (amount === 0n && options.bonus === undefined)
    throw new BadInput('give an amount above 0, such as "1 ALGO", or --bonus, or both');
  const session = await openToSign(options);
  const [{ upkeep }, roundMs] = await Promise.all([readUpkeep(session, id), measureRoundMs(session)]);
  const bonus = options.bonus === undefined ? undefined : await moreBonus(session, upkeep, options.bonus);
  const escrow = upkeep.balance + amount;
  const runs = escrow / upkeep.fee;
  await propose(options, session, {
    title: `Top up upkeep ${id} on ${session.network.name}`,
    rows: [
      ["Escrow", `${algo(escrow)} after this`],
      [
        "Runway",
        `${counted(runs, "run")} at the base fee, ${about(runs * BigInt(upkeep.intervalRounds), roundMs)}`,
      ],
      ...(bonus?.rows ?? []),
    ],
    facts: { id, escrow, runway_runs: Number(runs) },
    warnings: [
      upkeep.creator !== session.sender &&
        `this upkeep is ${upkeep.creator}'s, who can cancel it and keep what you add`,
      backlogWarning(upkeep, session.params.round, runs),
    ],
    build: (payer) => [
      ...(amount > 0n ? client.topUp({ ...payer, registry: session.id }, id, amount) : []),
      ...(bonus?.build(payer, id) ?? []),
    ],
    done: `Topped up upkeep ${id}.`,
  });
}

export async function cancel(idText: string, options: SigningOptions & { force?: boolean }): Promise<void> {
  const id = readUpkeepId(idText);
  const session = await openToSign(options);
  const { upkeep, callArgs } = await readUpkeep(session, id);
  if (upkeep.creator !== session.sender) {
    throw new BadInput(
      `only its creator, ${upkeep.creator}, can cancel upkeep ${id}. Set CREATOR_KEY to that account's mnemonic`,
    );
  }
  const deposit = client.boxDeposit(callArgs);
  const bonus = upkeep.assetBalance > 0n ? await bonusRefund(session, upkeep) : undefined;
  if (bonus?.loss && !options.force) throw new BadInput(`${bonus.loss}. To cancel all the same, add --force`);
  const refund = upkeep.balance + deposit;
  await checkSolvent(session, refund, deposit);
  await propose(options, session, {
    title: `Cancel upkeep ${id} on ${session.network.name}`,
    rows: [
      ["Refund", `${algo(refund)}: ${algo(upkeep.balance)} of escrow, and the box deposit`],
      ["Bonus refund", bonus?.text],
    ],
    facts: { id, refund, bonus_refund: bonus?.units ?? 0n },
    warnings: [bonus?.loss],
    build: (payer) =>
      client.cancel(
        { ...payer, registry: session.id },
        id,
        bonus && { asset: upkeep.feeAsset, isRefunded: bonus.units > 0n },
      ),
    done: `Cancelled upkeep ${id}.`,
  });
}

export async function optIn(
  assetText: string,
  options: SigningOptions & { creator?: boolean },
): Promise<void> {
  const id = within("the asset's id", () => readId(assetText));
  const chain = await openChain(options);
  const { key } = chain.network;
  // A bonus goes to the account that executes, so this is the one command that the keeper's key signs.
  const session = { ...chain, ...(key && !options.creator ? signerOf(key) : creatorOn(options, chain)) };
  const asset = await readAsset(chain, id);
  const facts = { asset: id, signer: session.sender };
  if (await chain.node.holding(session.sender, id)) {
    return printResult(
      options,
      { ...facts, tx_ids: [] },
      () => `${session.sender} has already opted in to asset ${id}.`,
    );
  }
  await propose(options, session, {
    title: `Opt in to ${asset.symbol} on ${chain.network.name}`,
    rows: [
      ["Locks", `${algo(client.ACCOUNT_DEPOSIT)} of the account's balance, while it holds the asset`],
      ["Each bonus", `costs its keeper ${algo(chain.params.minFee)} more in fees, whatever it is worth`],
    ],
    facts,
    locks: client.ACCOUNT_DEPOSIT,
    build: (payer) => client.optIn(payer, id),
    done: `${session.sender} can now receive asset ${id}.`,
  });
}

async function moreBonus(session: Registry & Signer, upkeep: Upkeep, text: string) {
  if (upkeep.feeAsset === 0n)
    throw new BadInput(
      `upkeep ${upkeep.id} pays no bonus, and its terms cannot change. Register another, with --bonus-asset`,
    );
  const asset = await readAsset(session, upkeep.feeAsset);
  return fundBonus(
    session,
    asset,
    within("--bonus", () => readUnits(text, asset)),
  );
}

function backlogWarning(upkeep: Upkeep, round: number, runs: bigint): string | false {
  const missed = Math.floor((round - upkeep.nextRound) / upkeep.intervalRounds);
  const replays = upkeep.policy === CATCH_UP && missed > 0 && min(BigInt(missed), runs);
  return (
    replays !== false &&
    `it has missed ${counted(missed, "run")}, and replaying them will spend ${algo(replays * upkeep.fee)} at once. To skip them, cancel it and register again`
  );
}

/** The registry cancels whether or not it can send the bonuses back, and keeps what it cannot. */
async function bonusRefund(session: Registry & Signer, { feeAsset: id, assetBalance }: Upkeep) {
  const [asset, own, registrys] = await Promise.all([
    findAsset(session, id),
    session.node.holding(session.sender, id),
    session.node.holding(session.address, id),
  ]);
  const units =
    own && registrys && !own.isFrozen && !registrys.isFrozen ? min(assetBalance, registrys.units) : 0n;
  // If the asset has been destroyed, there are no bonuses left to lose.
  if (!asset) return { units };
  const cause = !own
    ? `the creator has not opted in. First run \`edgekeeper upkeep opt-in ${id} --creator\``
    : own.isFrozen || registrys?.isFrozen
      ? "its issuer has frozen it"
      : "its issuer has clawed it back from the registry";
  const loss =
    units < assetBalance && `${formatAmount(assetBalance - units, asset)} would be lost for good: ${cause}`;
  return { units, text: formatAmount(units, asset), loss };
}

async function checkSolvent({ node, address }: Registry, refund: bigint, deposit: bigint): Promise<void> {
  const { amount, minBalance } = await node.account(address);
  const [left, locked] = [amount - refund, minBalance - deposit];
  // An account that holds nothing else may be emptied.
  if (left >= locked || (left === 0n && locked === client.ACCOUNT_DEPOSIT)) return;
  throw new BadInput(
    `the registry's account is ${algo(locked - left)} short of paying this refund. Anyone can make that up, with \`edgekeeper registry fund\``,
  );
}
