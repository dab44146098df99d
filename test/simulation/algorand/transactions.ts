import { decodeMulti, IntMode } from "algorand-msgpack";
import algosdk from "algosdk";
import { appAddress } from "../../../devnet/algod/state.ts";
import { abiCall } from "../../../devnet/algorand.ts";
import { accountOf } from "../../../devnet/algorand-node.ts";
import { JOBS, meaningOf, wagePurpose } from "../jobs.ts";
import type { Transaction } from "../world.ts";

export const REGISTRY = 100n;
export const RELAYS = [101n, 102n];
export const MAX_FEE = 10_000n;
export const [TICK] = abiCall("tick()uint64");
export const PAYMENT = 500n;
export const ANSWER = "answer(uint64)void";
const [ANSWER_SELECTOR] = abiCall(ANSWER, 0);
export const RENEW = "renew(pay)void";
export const RENEWAL = 250_000n;
export const UPDATE_EPOCH = "update_epoch(uint64)void";
const SELECTORS = {
  renewer: algosdk.ABIMethod.fromSignature(RENEW).getSelector(),
  polled: algosdk.ABIMethod.fromSignature(UPDATE_EPOCH).getSelector(),
};
const [RELAY_RUN] = abiCall("run(uint64,uint64,uint64)void", 0, 0, 0);
export const [EXECUTE] = abiCall("execute(uint64)uint64");

const accounts = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((byte) =>
  accountOf(algosdk.mnemonicFromSeed(Buffer.alloc(32, byte))),
);
export const KEYS = accounts.slice(0, 3).map(({ address, mnemonic }) => ({ address, secret: mnemonic }));
/** The same keys, each for another account that has been rekeyed to it. */
export const REKEYED = KEYS.map(({ secret }, key) => ({
  address: accounts[6 + key].address,
  secret,
  isRekeyed: true,
}));
export const SWEEP_ACCOUNTS = accounts.slice(3, 5).map(({ address }) => address);
export const RIVAL = accounts[5].address;

export function appOf(job: string, target: number): bigint {
  return BigInt(200 + 2 * JOBS.indexOf(job) + target);
}

export const PAID_JOBS = ["payer", "wage", "renewer"];
const PAYEES = new Map(
  PAID_JOBS.flatMap((job) =>
    [0, 1].map((target) => [appAddress(appOf(job, target)), { job, target }] as const),
  ),
);

export function decodeGroup(bytes: Uint8Array) {
  const members = decodeMulti(bytes, { intMode: IntMode.MIXED });
  return Array.from(members, (member) => algosdk.decodeSignedTransaction(algosdk.msgpackRawEncode(member)));
}

export function describe(txn: algosdk.Transaction, id: string): Transaction {
  const overCap = txn.fee > MAX_FEE ? `pays ${txn.fee}, over max_fee` : undefined;
  const via = RELAYS.includes(txn.applicationCall?.appIndex) ? "Arcron relay" : undefined;
  return { id, via, from: String(txn.sender), overCap, purpose: purposeOf(txn) };
}

function purposeOf({ payment, applicationCall: call, rekeyTo }: algosdk.Transaction): Transaction["purpose"] {
  if (rekeyTo || payment?.closeRemainderTo) return "unknown";
  const payee = payment && PAYEES.get(String(payment.receiver));
  if (payee) return paymentPurpose(payee, payment.amount);
  if (payment) return { sweepTo: SWEEP_ACCOUNTS.indexOf(String(payment.receiver)), amount: payment.amount };
  const calls = (selector) => call?.onComplete === 0 && Buffer.compare(call.appArgs[0], selector) === 0;
  if (call?.appIndex === REGISTRY && calls(EXECUTE)) return "registry";
  if (RELAYS.includes(call?.appIndex) && calls(RELAY_RUN)) return "registry";
  const place = Number(call?.appIndex) - 200;
  const [job, target] = [JOBS[place >> 1], place % 2];
  if (job && calls(ANSWER_SELECTOR)) {
    return { job, target, ...meaningOf(job, algosdk.decodeUint64(call.appArgs[1], "safe")) };
  }
  return job && calls(SELECTORS[job] ?? TICK) ? { job, target } : "unknown";
}

function paymentPurpose({ job, target }, amount: bigint): Transaction["purpose"] {
  if (job === "wage") return wagePurpose(target, amount);
  if (job === "renewer") return amount === RENEWAL ? { argumentOf: job, target } : "unknown";
  return amount === PAYMENT ? { job, target } : "unknown";
}
