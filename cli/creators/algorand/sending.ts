// A group of transactions: checked against its payer and simulated first, then signed and sent.
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { assignGroupID, type Transaction } from "algosdk";
import { isAlreadySeen } from "../../../keeper/chains/algorand/failures.ts";
import type { Params } from "../../../keeper/chains/algorand/node/replies.ts";
import type { Payer } from "../../../keeper/chains/algorand/registry/client.ts";
import { groupSigner } from "../../../keeper/chains/algorand/sender/signer.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { sum } from "../../../keeper/core/bigints.ts";
import { messageOf } from "../../../keeper/core/errors.ts";
import { printProgress } from "../../support/output.ts";
import type { SigningOptions } from "../options.ts";
import { carryOut, type Proposal } from "../proposal.ts";
import { failureInWords } from "./failures.ts";
import type { Confirmed } from "./node.ts";
import { algo, type Chain, type Signer } from "./session.ts";

/** The window is short, so that the outcome of an interrupted command is soon certain. */
const VALID_ROUNDS = 30;

/** A group is built once to simulate and again to send, because the user may take a while to answer. */
type Build = (payer: Payer) => Transaction[];
export type Sent = Confirmed & { txId: string };

export interface Plan extends Omit<Proposal, "send"> {
  /** The group to simulate and price. */
  build: Build;
  /** What the command takes of the payer's spendable balance beyond this group. */
  locks?: bigint;
  /** How to send it. By default the group that `build` makes is sent. */
  send?(): ReturnType<Proposal["send"]>;
  done?: string;
}

export async function propose(options: SigningOptions, session: Chain & Signer, plan: Plan): Promise<void> {
  const { node, sender, params } = session;
  const group = grouped(plan.build, sender, params);
  const fee = sum(group.map((txn) => txn.fee));
  const cost = fee + sum(group.map(({ payment }) => payment?.amount ?? 0n)) + (plan.locks ?? 0n);
  await checkPayer(session, cost);
  const { failure } = await node.simulate(group);
  if (failure)
    throw new BadInput(
      `this meets the rules that are known here, and still fails in simulation: ${failureInWords(failure.message)}`,
    );

  await carryOut(options, {
    ...plan,
    rows: [
      ...plan.rows,
      [
        "Cost",
        cost > fee
          ? `${algo(cost)} in all, of which ${algo(fee)} is network fees`
          : `${algo(fee)} in network fees`,
      ],
      ["Signer", sender],
    ],
    facts: { ...plan.facts, signer: sender, cost, network_fee: fee },
    send:
      plan.send ??
      (async () => ({
        text: plan.done ?? "Done.",
        facts: { tx_ids: [(await send(session, plan.build)).txId] },
      })),
  });
}

/** Returns the group's last member, once it is in a block. */
export async function send(session: Chain & Signer, build: Build): Promise<Sent> {
  const params = await session.node.params();
  const group = grouped(build, session.sender, params);
  const txId = group.at(-1)?.txID() ?? "";
  const bytes = await (await groupSigner(session.seed))(group);
  const outcome = await land(session, bytes, txId, params.round).catch((error) => {
    throw new Error(
      `transaction ${txId} may still land by round ${params.round + VALID_ROUNDS}, so look it up before you try again: ${messageOf(error)}`,
    );
  });
  if (typeof outcome !== "string") return { ...outcome, txId };
  throw new Error(
    `it passed in simulation, and was then refused at no cost: ${failureInWords(outcome)}. Run it again to see what changed`,
  );
}

/** Returns the confirmation, or the node's reason for refusing. */
async function land(
  { node }: Chain,
  bytes: Uint8Array,
  txId: string,
  firstRound: number,
): Promise<Confirmed | string> {
  // The same bytes cannot land twice, so a lost reply is worth one more try.
  const refusal = await node.send(bytes).catch(() => node.send(bytes));
  if (refusal && !isAlreadySeen(refusal)) return refusal.message;
  printProgress(`Sent ${txId}…`);
  for (
    let round = firstRound, waits = 0;
    round <= firstRound + VALID_ROUNDS && waits <= VALID_ROUNDS;
    waits++
  ) {
    const pending = await node.pending(txId);
    if (pending?.["confirmed-round"]) return pending;
    if (pending?.["pool-error"]) return pending["pool-error"];
    round = await node.waitPast(round);
  }
  throw new Error("the node has not confirmed it");
}

async function checkPayer({ node, sender }: Chain & Signer, cost: bigint): Promise<void> {
  const { amount, minBalance, rekeyedTo } = await node.account(sender);
  if (rekeyedTo)
    throw new BadInput(
      `${sender} is rekeyed to ${rekeyedTo}, so its own mnemonic cannot sign. Use another account`,
    );
  const shortfall = minBalance + cost - amount;
  if (shortfall <= 0n) return;
  throw new BadInput(
    `${sender} has ${algo(amount)} and must keep ${algo(minBalance)}, and this takes ${algo(cost)}. Send it ${algo(shortfall)}`,
  );
}

function grouped(
  build: Build,
  sender: string,
  { minFee, feePerByte, round, genesisId, genesisHash }: Params,
): Transaction[] {
  const genesis = { genesisID: genesisId, genesisHash: new Uint8Array(Buffer.from(genesisHash, "base64")) };
  const suggestedParams = {
    ...genesis,
    minFee,
    fee: feePerByte,
    firstValid: round,
    lastValid: round + VALID_ROUNDS,
  };
  // Two equal commands in one round would otherwise be one transaction, and both report success.
  const group = build({ sender, suggestedParams, note: new Uint8Array(randomBytes(8)) });
  return group.length > 1 ? assignGroupID(group) : group;
}
