// The transactions that creators and owners send to a registry, ours or Arcron's. Each function
// returns an unsigned list with its fees set; `assignGroupID` makes one list, or several, a group.
import { Buffer } from "node:buffer";
import {
  ABIContract,
  ABIType,
  encodeUint64,
  getApplicationAddress,
  makeApplicationCallTxnFromObject,
  makeAssetTransferTxnWithSuggestedParamsFromObject,
  makePaymentTxnWithSuggestedParamsFromObject,
  OnApplicationComplete,
  type SuggestedParams,
  type Transaction,
} from "algosdk";
import artifact from "../../contracts/algorand/artifacts/Registry.arc56.json" with { type: "json" };
import { boxName } from "../../keeper/chains/algorand/registry/upkeep.ts";

/** What the network locks in any account, and again for each asset that it holds. In µALGO. */
export const ACCOUNT_DEPOSIT = 100_000n;
const BOX_DEPOSIT = 58_100n;
const BOX_DEPOSIT_PER_BYTE = 400n;
/** `register` must name its box before it knows its id. It names the next few, in case another registration lands first. */
const IDS_REFERENCED = 8;
/** Spare pages cannot be added later, and without one `update` could never grow the program. */
const EXTRA_PAGES = 1;
/** What a registry locks in its creator's account: each page, and each global integer. */
export const APP_DEPOSIT =
  ACCOUNT_DEPOSIT * BigInt(1 + EXTRA_PAGES) + 28_500n * BigInt(artifact.state.schema.global.ints);

const CONTRACT = new ABIContract(artifact);
const CALL_ARGS = ABIType.from("byte[][]");
export const REGISTRY_PROGRAMS = {
  approvalProgram: Buffer.from(artifact.byteCode.approval, "base64"),
  clearProgram: Buffer.from(artifact.byteCode.clear, "base64"),
};

export interface Payer {
  sender: string;
  suggestedParams: SuggestedParams;
  /** Sets a group apart from an equal one, which the chain would refuse as a replay. */
  note?: Uint8Array;
}

interface RegistryCaller extends Payer {
  registry: bigint;
}

/** What `register` takes. Amounts are in µALGO, except `assetFee`. */
export interface Terms {
  target: bigint;
  /** The selector, then up to two arguments. */
  callArgs: Uint8Array[];
  intervalRounds: bigint;
  fee: bigint;
  /** 0 is CATCH_UP and 1 is SKIP_AHEAD. */
  policy: bigint;
  /** 0 for a fee that never escalates. */
  feeCap: bigint;
  /** 0 for no bonus. */
  feeAsset: bigint;
  assetFee: bigint;
  funding: bigint;
}

export function encodeCallArgs(callArgs: Uint8Array[]): Uint8Array {
  return CALL_ARGS.encode(callArgs);
}

/** What an upkeep's box locks. `cancel` gives it back. */
export function boxDeposit(callArgs: Uint8Array[]): bigint {
  return BOX_DEPOSIT + BOX_DEPOSIT_PER_BYTE * BigInt(encodeCallArgs(callArgs).length);
}

/** Send `fundRegistry` afterwards, once the app's id is known. */
export function createRegistry(payer: Payer): Transaction[] {
  const { ints, bytes } = artifact.state.schema.global;
  const size = { numGlobalInts: ints, numGlobalByteSlices: bytes, extraPages: EXTRA_PAGES };
  const onComplete = OnApplicationComplete.NoOpOC;
  return [
    makeApplicationCallTxnFromObject({ ...payer, ...REGISTRY_PROGRAMS, ...size, appIndex: 0, onComplete }),
  ];
}

/** Without its own deposit the account locks that much of the escrows, and the last payouts fail. */
export function fundRegistry(caller: RegistryCaller, amount = ACCOUNT_DEPOSIT): Transaction[] {
  return [pay(caller, amount, "account deposit")];
}

export function register(caller: RegistryCaller, nextId: bigint, terms: Terms): Transaction[] {
  const { target, callArgs, intervalRounds, fee, policy, feeCap, feeAsset, assetFee } = terms;
  const numbers = [intervalRounds, fee, policy, feeCap, feeAsset, assetFee].map(encodeUint64);
  const ids = Array.from({ length: IDS_REFERENCED }, (_, ahead) => nextId + BigInt(ahead));
  return [
    // The notes keep the two ids apart when the amounts are equal.
    pay(caller, boxDeposit(callArgs), "box deposit"),
    pay(caller, terms.funding, "escrow"),
    call(caller, "register", [encodeUint64(target), encodeCallArgs(callArgs), ...numbers], { ids }),
  ];
}

export function topUp(caller: RegistryCaller, id: bigint, amount: bigint): Transaction[] {
  return [pay(caller, amount, "escrow"), call(caller, "top_up", [encodeUint64(id)], { ids: [id] })];
}

/** `bonus` is needed whenever the upkeep holds any, even if it cannot be sent back. */
export function cancel(
  caller: RegistryCaller,
  id: bigint,
  bonus?: { asset: bigint; isRefunded: boolean },
): Transaction[] {
  const inners = bonus?.isRefunded ? 2 : 1;
  return [call(caller, "cancel", [encodeUint64(id)], { ids: [id], asset: bonus?.asset, inners })];
}

/** The registry keeps the deposit for good, even when it already holds the asset. */
export function optInRegistry(caller: RegistryCaller, id: bigint, asset: bigint): Transaction[] {
  return [
    pay(caller, ACCOUNT_DEPOSIT, "asset deposit"),
    call(caller, "opt_in_asset", [id, asset].map(encodeUint64), { ids: [id], asset, inners: 1 }),
  ];
}

export function topUpAsset(caller: RegistryCaller, id: bigint, asset: bigint, units: bigint): Transaction[] {
  const receiver = getApplicationAddress(caller.registry);
  return [
    makeAssetTransferTxnWithSuggestedParamsFromObject({
      ...caller,
      receiver,
      assetIndex: asset,
      amount: units,
    }),
    call(caller, "top_up_asset", [encodeUint64(id)], { ids: [id] }),
  ];
}

/** Lets the payer's own account receive an asset. */
export function optIn(payer: Payer, asset: bigint): Transaction[] {
  const transfer = { ...payer, receiver: payer.sender, assetIndex: asset, amount: 0 };
  return [makeAssetTransferTxnWithSuggestedParamsFromObject(transfer)];
}

export function freeze(caller: RegistryCaller): Transaction[] {
  return [call(caller, "freeze", [])];
}

/** Replaces the registry's program with ours. */
export function update(caller: RegistryCaller): Transaction[] {
  return [
    makeApplicationCallTxnFromObject({
      ...caller,
      ...REGISTRY_PROGRAMS,
      appIndex: caller.registry,
      onComplete: OnApplicationComplete.UpdateApplicationOC,
      appArgs: [CONTRACT.getMethodByName("update").getSelector()],
    }),
  ];
}

function pay(caller: RegistryCaller, amount: bigint, purpose: string): Transaction {
  const receiver = getApplicationAddress(caller.registry);
  return makePaymentTxnWithSuggestedParamsFromObject({
    ...caller,
    receiver,
    amount,
    note: Buffer.from(purpose),
  });
}

function call(
  caller: RegistryCaller,
  method: string,
  args: Uint8Array[],
  { ids = [], asset, inners = 0 }: { ids?: bigint[]; asset?: bigint; inners?: number } = {},
): Transaction {
  const transaction = makeApplicationCallTxnFromObject({
    ...caller,
    appIndex: caller.registry,
    onComplete: OnApplicationComplete.NoOpOC,
    appArgs: [CONTRACT.getMethodByName(method).getSelector(), ...args],
    boxes: ids.map((id) => ({ appIndex: 0, name: boxName(id) })),
    foreignAssets: asset === undefined ? [] : [asset],
  });
  // The registry's inner transactions carry no fee of their own.
  transaction.fee += BigInt(inners) * BigInt(caller.suggestedParams.minFee);
  return transaction;
}
