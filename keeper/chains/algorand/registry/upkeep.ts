import { Buffer } from "node:buffer";
import { encodeAddress } from "algosdk";
import { min } from "../../../core/bigints.ts";

export const BOX_PREFIX = "u";
export const HEAD_BYTES = 130;
export const CATCH_UP = 0n;
export const SKIP_AHEAD = 1n;

/** Where each big-endian field of a box's head begins. */
const AT = {
  target: 32,
  tailOffset: 40,
  intervalRounds: 42,
  nextRound: 50,
  fee: 58,
  balance: 66,
  timesExecuted: 74,
  policy: 82,
  feeCap: 90,
  lastServicedRound: 98,
  feeAsset: 106,
  assetFee: 114,
  assetBalance: 122,
};

export class UnreadableBox extends Error {
  override name = "UnreadableBox";
}

/** An upkeep, read field by field from its box's head: a registry can hold 100,000. Amounts are in µALGO. */
export class Upkeep {
  readonly id: bigint;
  readonly #bytes: Buffer;
  readonly #start: number;

  constructor(id: bigint, bytes: Buffer, start = 0) {
    this.id = id;
    this.#bytes = bytes;
    this.#start = start;
  }

  get head(): Buffer {
    return this.#bytes.subarray(this.#start, this.#start + HEAD_BYTES);
  }
  get creator(): string {
    return encodeAddress(this.head.subarray(0, AT.target));
  }
  get target(): bigint {
    return this.#uint(AT.target);
  }
  get intervalRounds(): number {
    return this.#count(AT.intervalRounds);
  }
  get nextRound(): number {
    return this.#count(AT.nextRound);
  }
  get fee(): bigint {
    return this.#uint(AT.fee);
  }
  get balance(): bigint {
    return this.#uint(AT.balance);
  }
  get timesExecuted(): number {
    return this.#count(AT.timesExecuted);
  }
  get policy(): bigint {
    return this.#uint(AT.policy);
  }
  get feeCap(): bigint {
    return this.#uint(AT.feeCap);
  }
  get lastServicedRound(): number {
    return this.#count(AT.lastServicedRound);
  }
  get feeAsset(): bigint {
    return this.#uint(AT.feeAsset);
  }
  get assetFee(): bigint {
    return this.#uint(AT.assetFee);
  }
  get assetBalance(): bigint {
    return this.#uint(AT.assetBalance);
  }

  /** An escalated fee that the escrow cannot pay falls back to the base, so only the base matters. */
  get isStarved(): boolean {
    return this.balance < this.fee;
  }

  /** While a bonus is funded, `execute` must name its asset, even for a keeper that cannot receive it. */
  get hasFundedBonus(): boolean {
    return this.feeAsset > 0n && this.assetBalance >= this.assetFee;
  }

  /** What an `execute` that lands in this round pays. */
  feeAt(round: number): bigint {
    const { fee, feeCap } = this;
    if (feeCap <= fee) return fee;
    const { intervalRounds, lastServicedRound } = this;
    if (this.nextRound <= lastServicedRound) return fee;
    const excess = Math.min(Math.max(round - lastServicedRound - intervalRounds, 0), intervalRounds);
    const escalated = fee + ((feeCap - fee) * BigInt(excess)) / BigInt(intervalRounds);
    return this.balance < escalated ? fee : escalated;
  }

  /** The upkeep after an `execute` in this round. What the chain reported is used in place of what is computed. */
  executedAt(round: number, seen: { fee?: bigint; bonus?: bigint; nextRound?: number } = {}): Upkeep {
    const { intervalRounds, balance, assetBalance } = this;
    const missed = this.policy === SKIP_AHEAD ? Math.floor((round - this.nextRound) / intervalRounds) : 0;
    const { fee = this.feeAt(round), bonus = 0n } = seen;
    const { nextRound = this.nextRound + (Math.max(0, missed) + 1) * intervalRounds } = seen;
    const head = Buffer.from(this.head);
    head.writeBigUInt64BE(BigInt(nextRound), AT.nextRound);
    head.writeBigUInt64BE(balance - min(fee, balance), AT.balance);
    head.writeBigUInt64BE(BigInt(this.timesExecuted + 1), AT.timesExecuted);
    head.writeBigUInt64BE(BigInt(round), AT.lastServicedRound);
    head.writeBigUInt64BE(assetBalance - min(bonus, assetBalance), AT.assetBalance);
    return new Upkeep(this.id, head);
  }

  #uint(field: number): bigint {
    return this.#bytes.readBigUInt64BE(this.#start + field);
  }

  /** Rounds and counts stay far below 2^53, and a number costs no allocation. */
  #count(field: number): number {
    const at = this.#start + field;
    return this.#bytes.readUInt32BE(at) * 2 ** 32 + this.#bytes.readUInt32BE(at + 4);
  }
}

/** Throws `UnreadableBox` for anything but the current layout: an older one would decode to nonsense. */
export function decodeUpkeep(id: bigint, box: Buffer): Upkeep {
  const tailOffset = box.length >= AT.tailOffset + 2 ? box.readUInt16BE(AT.tailOffset) : HEAD_BYTES;
  if (tailOffset !== HEAD_BYTES)
    throw new UnreadableBox(`its head is ${tailOffset} bytes, not ${HEAD_BYTES}`);
  if (box.length < HEAD_BYTES + 2) throw new UnreadableBox(`it is only ${box.length} bytes`);
  const upkeep = new Upkeep(id, box);
  const rounds = [upkeep.intervalRounds, upkeep.nextRound, upkeep.lastServicedRound, upkeep.timesExecuted];
  if (!rounds.every((value) => value < 2 ** 48)) throw new UnreadableBox("its rounds are out of range");
  if (upkeep.intervalRounds === 0 || upkeep.fee === 0n) throw new UnreadableBox("its interval or fee is 0");
  if (upkeep.policy > SKIP_AHEAD) throw new UnreadableBox(`its policy, ${upkeep.policy}, is unknown`);
  decodeCallArgs(box);
  return upkeep;
}

/** Returns the selector, then the arguments. Unlike an ABI decoder, this refuses gaps and trailing bytes. */
export function decodeCallArgs(box: Buffer): Uint8Array[] {
  const tail = box.subarray(HEAD_BYTES);
  const count = tail.readUInt16BE(0);
  const args: Uint8Array[] = [];
  let at = 2 + 2 * count;
  while (args.length < count && at + 2 <= tail.length && tail.readUInt16BE(2 + 2 * args.length) === at - 2) {
    const end = at + 2 + tail.readUInt16BE(at);
    args.push(tail.subarray(at + 2, end));
    at = end;
  }
  if (args.length < count || at !== tail.length) throw new UnreadableBox("its call arguments are malformed");
  return args;
}

export function boxName(id: bigint): Uint8Array {
  const name = Buffer.alloc(9, BOX_PREFIX);
  name.writeBigUInt64BE(id, 1);
  return name;
}

/** Returns undefined for a box that is not an upkeep's. */
export function idOfBox(name: Buffer): bigint | undefined {
  return name.length === 9 && name.toString("latin1", 0, 1) === BOX_PREFIX
    ? name.readBigUInt64BE(1)
    : undefined;
}
