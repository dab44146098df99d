// A block as algod sends it in msgpack. It is read field by field, because algosdk's decoder builds every
// transaction in full and refuses the whole block over one of a type that it does not know.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { decode, IntMode } from "algorand-msgpack";
import { msgpackRawEncode } from "algosdk";
import { NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { Effects } from "../types.ts";

const BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const LATEST_TIMESTAMP = 2n ** 40n;

export interface Block {
  round: number;
  timeMs: number;
  transactions: OuterTransaction[];
}

export interface BlockTransaction extends Effects {
  /** The sender's public key. */
  sender: Uint8Array;
  /** The app that it calls or creates, or 0. */
  appId: bigint;
  appArgs: Uint8Array[];
  inners: BlockTransaction[];
}

export interface OuterTransaction extends BlockTransaction {
  /** Hashes an app call, a payment or an asset transfer. A block does not list its transactions' ids. */
  txId(): string;
}

export function decodeBlock(bytes: Uint8Array, round: number): Block {
  const block = field(decodeReply(bytes), "block");
  const timestamp = uint(block, "ts");
  if (!(block instanceof Map) || uint(block, "rnd") !== BigInt(round) || timestamp > LATEST_TIMESTAMP)
    throw new NodeFault(`a reply that is not block ${round}`);
  const transactions = list(block, "txns").map((signed) => ({
    ...transactionOf(signed),
    txId: () => txIdOf(signed, block),
  }));
  return { round, timeMs: Number(timestamp) * SECOND_MS, transactions };
}

/** A transaction, followed by its inner transactions at any depth. */
export function withInners(transaction: BlockTransaction): BlockTransaction[] {
  return [transaction, ...transaction.inners.flatMap(withInners)];
}

function decodeReply(bytes: Uint8Array): unknown {
  try {
    // algod writes logs as msgpack strings, though they are rarely valid UTF-8.
    return decode(bytes, { useMap: true, intMode: IntMode.BIGINT, rawBinaryStringValues: true });
  } catch {
    throw new NodeFault("a malformed reply: not msgpack");
  }
}

function transactionOf(signed: unknown): BlockTransaction {
  const [txn, delta] = [field(signed, "txn"), field(signed, "dt")];
  return {
    type: text(txn, "type"),
    sender: asBytes(field(txn, "snd")),
    fee: uint(txn, "fee"),
    amount: uint(txn, "amt") || uint(txn, "aamt"),
    appId: uint(txn, "apid") || uint(signed, "apid"),
    appArgs: list(txn, "apaa").map(asBytes),
    logs: list(delta, "lg").map(asBytes),
    inners: list(delta, "itx").map(transactionOf),
  };
}

/** A block leaves the genesis out of each transaction, so it is put back before hashing. */
function txIdOf(signed: unknown, block: unknown): string {
  const txn = field(signed, "txn");
  const fields = new Map(txn instanceof Map ? txn : []);
  fields.set("type", text(txn, "type")).set("gh", field(block, "gh"));
  if (field(signed, "hgi")) fields.set("gen", text(block, "gen"));
  const hash = createHash("sha512-256").update("TX").update(msgpackRawEncode(fields)).digest();
  const bits = [...hash].map((byte) => byte.toString(2).padStart(8, "0")).join("");
  return bits.replace(/.{1,5}/g, (group) => BASE32.charAt(Number.parseInt(group.padEnd(5, "0"), 2)));
}

function field(map: unknown, key: string): unknown {
  return map instanceof Map ? map.get(key) : undefined;
}

/** algod leaves out a field that is zero or empty. */
function uint(map: unknown, key: string): bigint {
  const value = field(map, key);
  return typeof value === "bigint" && value > 0n ? value : 0n;
}

function list(map: unknown, key: string): unknown[] {
  const value = field(map, key);
  return Array.isArray(value) ? value : [];
}

function text(map: unknown, key: string): string {
  return Buffer.from(asBytes(field(map, key))).toString();
}

function asBytes(value: unknown): Uint8Array {
  return value instanceof Uint8Array ? value : new Uint8Array();
}
