// A group of transactions: checked against its payer and simulated first, then signed and sent.
import { assignGroupID, base64ToBytes, type modelsv2, type Transaction } from "algosdk";
import { isAlreadySeen } from "../../keeper/chains/algorand/failures.ts";
import type { Params } from "../../keeper/chains/algorand/node/replies.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { type Plan, thatApply, type Warnings } from "../plan.ts";
import { Refusal } from "../problem.ts";
import { type Connection, senderOf } from "./connection.ts";
import { failureInWords } from "./failures.ts";
import { algodMessage, ifFound, readAccount, readParams, simulate } from "./node.ts";
import type { Payer } from "./transactions.ts";
import { algo } from "./words.ts";

/** The window is short, so that the outcome of an interrupted send is soon certain. */
const VALID_ROUNDS = 30;

/** A group is built once to simulate and again to send, because the user may take a while to answer. */
export type Build = (payer: Payer) => Transaction[];
type Confirmed = modelsv2.PendingTransactionResponse;

/** `locks` is what the change takes of the payer's spendable balance beyond this group. */
export async function planGroup(
  connection: Connection,
  build: Build,
  { locks = 0n, warnings }: { locks?: bigint; warnings?: Warnings } = {},
): Promise<Plan> {
  const signer = senderOf(connection);
  const group = grouped(build, signer, connection.params);
  const networkFee = sum(group.map((txn) => txn.fee));
  const cost = networkFee + sum(group.map(({ payment }) => payment?.amount ?? 0n)) + locks;
  await checkPayer(connection, cost);
  const { failure } = await simulate(connection.algod, group);
  if (failure) {
    throw new Refusal(
      "Reverted",
      `this meets the rules that are known here, and still fails in simulation: ${failureInWords(failure.message)}`,
    );
  }
  return {
    ...{ signer, cost, networkFee, warnings: thatApply(warnings) },
    send: async () => ({ txIds: [(await sendGroup(connection, build)).txId] }),
  };
}

/** Returns the group's last member, once it is in a block. */
export async function sendGroup(
  connection: Connection,
  build: Build,
): Promise<{ txId: string; confirmed: Confirmed }> {
  const { algod, signer } = connection;
  if (!signer) throw new Refusal("NoSigner", "the client has no signer");
  const params = await readParams(algod);
  const group = grouped(build, senderOf(connection), params);
  const txId = group.at(-1)?.txID() ?? "";
  const signed = await signer(group, [...group.keys()]);
  const outcome = await land(connection, signed, txId, params.round).catch((error) => {
    throw new Error(
      `transaction ${txId} may still land by round ${params.round + VALID_ROUNDS}, so look it up before you try again: ${messageOf(error)}`,
      { cause: error },
    );
  });
  if (typeof outcome !== "string") return { txId, confirmed: outcome };
  throw new Refusal(
    "Reverted",
    `it passed in simulation, and was then refused at no cost: ${failureInWords(outcome)}. Try again to see what changed`,
  );
}

/** Returns the confirmation, or the node's reason for refusing. */
async function land(
  { algod, onProgress }: Connection,
  signed: Uint8Array[],
  txId: string,
  firstRound: number,
): Promise<Confirmed | string> {
  const submit = () =>
    algod
      .sendRawTransaction(signed)
      .do()
      .then(
        () => undefined,
        (error) => algodMessage(error, 400) ?? Promise.reject(error),
      );
  // The same bytes cannot land twice, so a lost reply is worth one more try.
  const refusal = await submit().catch(submit);
  if (refusal !== undefined && !isAlreadySeen({ message: refusal, byProgram: false, byInner: false }))
    return refusal;
  onProgress?.(`Sent ${txId}…`);
  for (
    let round = firstRound, waits = 0;
    round <= firstRound + VALID_ROUNDS && waits <= VALID_ROUNDS;
    waits++
  ) {
    const pending = await ifFound(algod.pendingTransactionInformation(txId).do());
    if (pending?.confirmedRound) return pending;
    if (pending?.poolError) return pending.poolError;
    round = Number((await algod.statusAfterBlock(round).do()).lastRound);
  }
  throw new Error("the node has not confirmed it");
}

async function checkPayer(connection: Connection, cost: bigint): Promise<void> {
  const sender = senderOf(connection);
  const { amount, minBalance } = await readAccount(connection.algod, sender);
  const shortfall = minBalance + cost - amount;
  if (shortfall <= 0n) return;
  throw new Refusal(
    "TooLittleAlgo",
    `${sender} has ${algo(amount)} and must keep ${algo(minBalance)}, and this takes ${algo(cost)}. Send it ${algo(shortfall)}`,
    { shortfall },
  );
}

function grouped(
  build: Build,
  sender: string,
  { minFee, feePerByte, round, genesisId, genesisHash }: Params,
): Transaction[] {
  const suggestedParams = {
    genesisID: genesisId,
    genesisHash: base64ToBytes(genesisHash),
    minFee,
    fee: feePerByte,
    firstValid: round,
    lastValid: round + VALID_ROUNDS,
  };
  // Two equal changes in one round would otherwise be one transaction, and both report success.
  const group = build({ sender, suggestedParams, note: crypto.getRandomValues(new Uint8Array(8)) });
  return group.length > 1 ? assignGroupID(group) : group;
}
