import { modelsv2, SignedTransaction } from "algosdk";
import { max, min } from "../../../core/bigints.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { Algod } from "../node/algod.ts";
import type { Simulated } from "../node/replies.ts";
import { buildGroup, type Envelope, envelopeOf } from "../transactions.ts";
import { algoSentBy, type Draft } from "../types.ts";

/** Minimum fees enough for a full group and every inner transaction that it may send. */
const GENEROUS_FEES = 16n + 256n;
/** The most extra budget that algod gives a simulation. */
const EXTRA_OPCODES = 320_000;
/** The window is short, because a flight that no node will admit to holds up its task until it expires. */
const VALID_MS = 30 * SECOND_MS;
/** A program can read only the blocks within about 1,000 rounds of its last valid round. This leaves it 100. */
const MAX_VALID_ROUNDS = 900;

/** The account that a simulation is sent from. It needs funds, but no key. */
export interface Payer extends Envelope {
  spendable: bigint;
}

/** Reads the balance unless it is given. `groups` is how many will be sent, since in dev mode each uses up a round. */
export async function payerOf(
  algod: Algod,
  address: string,
  { spendable, groups = 1 }: { spendable?: bigint; groups?: number } = {},
): Promise<Payer> {
  const params = await algod.params();
  const validRounds = Math.min(Math.ceil(VALID_MS / algod.rounds.roundMs) + groups, MAX_VALID_ROUNDS);
  return {
    ...envelopeOf(address, params, params.round, validRounds),
    spendable: spendable ?? (await algod.account(address)).spendable,
  };
}

export interface SimulateOptions {
  /** Lets programs touch only the references that the drafts name. */
  strict?: boolean;
  extraOpcodes?: boolean;
}

/** Simulates drafts as one group, with a fee so generous that the result shows what they need. */
export function simulateGroup(
  algod: Algod,
  payer: Payer,
  drafts: Draft[],
  { strict = false, extraOpcodes = false }: SimulateOptions = {},
): Promise<Simulated> {
  const { params, spendable } = payer;
  const firstCall = drafts.findIndex(({ body }) => body.type !== "transfer");
  const least = BigInt(drafts.length) * params.minFee;
  const generous = firstCall < 0 ? least : min(GENEROUS_FEES * params.minFee, spendable - algoSentBy(drafts));
  const fee = min(max(generous, least), spendable);
  const paid = drafts.map((draft, index) => ({ ...draft, fee: index === Math.max(0, firstCall) ? fee : 0n }));
  const txns = buildGroup(paid, payer).map((txn) => new SignedTransaction({ txn }));
  return algod.simulate(
    new modelsv2.SimulateRequest({
      txnGroups: [new modelsv2.SimulateRequestTransactionGroup({ txns })],
      allowEmptySignatures: true,
      allowUnnamedResources: !strict,
      fixSigners: true,
      extraOpcodeBudget: extraOpcodes ? EXTRA_OPCODES : undefined,
    }),
  );
}
