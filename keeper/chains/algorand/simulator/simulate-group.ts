import { Address, modelsv2, SignedTransaction } from "algosdk";
import { min } from "../../../core/bigints.ts";
import type { Algod } from "../node/algod.ts";
import type { Simulated } from "../node/replies.ts";
import { buildGroup, type Envelope, MAX_VALID_ROUNDS } from "../transactions.ts";
import type { Draft } from "../types.ts";

/** Minimum fees enough for a full group and every inner transaction that it may send. */
const GENEROUS_FEES = 16n + 256n;
/** The most that algod allows. */
const EXTRA_OPCODES = 320_000;

/** Whom a simulation is sent from. It needs funds, but no key. */
export interface Payer extends Envelope {
  spendable: bigint;
}

/** Reads the balance, unless it is given. */
export async function payerOf(algod: Algod, address: string, known?: bigint): Promise<Payer> {
  const params = await algod.params();
  const spendable = known ?? (await algod.funds(address)).spendable;
  const rounds = { firstValid: params.round, lastValid: params.round + MAX_VALID_ROUNDS };
  return { sender: Address.fromString(address), params, ...rounds, spendable };
}

export interface SimulateOptions {
  /** Only the references that the drafts name. */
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
  const { params } = payer;
  const generous = drafts[0]?.body.type === "payment" ? params.minFee : GENEROUS_FEES * params.minFee;
  const fee = min(generous, payer.spendable);
  const paid = drafts.map((draft, index) => ({ ...draft, fee: index === 0 ? fee : 0n }));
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
