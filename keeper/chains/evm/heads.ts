import type { Address, Hex } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { max, min } from "../../core/bigints.ts";
import { NodeFault } from "../../core/errors.ts";
import { IDLE_AFTER_MS } from "../../core/jobs/chain-time.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import { MINUTE_MS, SECOND_MS, startOfPeriodMs } from "../../core/time.ts";
import {
  arrivedAtMs,
  blockMsOf,
  type Cadence,
  expectedAtMs,
  observed,
  stampExpectedAtMs,
} from "./cadence.ts";
import { dataFeeQuote, gasPriceQuote, tipQuote } from "./node/fee-queries.ts";
import type { EvmNode, Query } from "./node/node.ts";
import { getBalance, getBlock, getNonce, type Tag } from "./node/queries.ts";
import type { Block } from "./node/replies.ts";
import { type Price, priceOf } from "./pricing.ts";
import { traitsOf } from "./traits.ts";

/** The chain and the keeper's account, as one node had them at one moment. */
export interface HeadState {
  height: number;
  hash: Hex;
  parentHash: Hex;
  /** The highest block that has its confirmations. */
  finalHeight: number;
  timeMs: number;
  /** The timestamp that the next block is expected to have. */
  nextTimeMs: number;
  /** Whether the next block cannot be stamped before `nextTimeMs`. */
  isNextTimeSure: boolean;
  gasLimit: bigint;
  /** The block to run calls in. On an idle chain it is `pending`, because the head's timestamp is long past. */
  tag: Tag;
  price: Price;
  balance: bigint;
  nonce: number;
}

export interface StoredHead {
  cadence?: Cadence;
  /** The last two heads, newest first. A receipt is usually in one of them, which saves asking for its block. */
  recent?: { hash: Hex; timeMs: number }[];
  /** The block of our last receipt, or of the last change in the registry's tasks. A node that is behind it is not believed. */
  floor?: { height: number; timeMs?: number; untilMs: number };
  /** The data fee that our last receipt showed, for a rollup with no oracle to ask. */
  dataFeePerByte?: bigint;
  earlierDataFee?: { perByte: bigint; replacedAtMs: number };
  /** Whether the last head had a base fee and a suggested tip, so that `eth_gasPrice` need not be asked. */
  hasTips?: boolean;
}

/** The JSON-RPC calls that reading the head takes. Legacy pricing adds one, and so does an OP Stack chain. */
export const CALLS_PER_HEAD = 4;

/** Nodes lag for less than this. The floor must end, or one invented receipt would stop the keeper for good. */
const FLOOR_LASTS_MS = 2 * MINUTE_MS;
/** One receipt alone can raise the data fee for this long. A false fee could otherwise bar every later send. */
const DATA_FEE_RISE_LASTS_MS = 45 * SECOND_MS;
/** A node whose head has stood still for this many blocks, and is idle too, may have stopped following. */
const STALLED_BLOCKS = 10;

/** Reads the head in one request, and remembers how fast blocks come. */
export class Heads {
  /** The account whose balance and nonce are read. A watcher with no address uses the zero address. */
  readonly account: Address;
  /** The least gap between two blocks' timestamps, which are whole seconds. It is 0 where none is guaranteed. */
  readonly leastGapMs: number;
  readonly #config: EvmConfig;
  readonly #context: ChainContext;
  readonly #node: EvmNode;
  readonly #stored: StoredHead;
  #current?: Promise<HeadState>;
  #hasCurrent = false;

  constructor(config: EvmConfig, context: ChainContext, node: EvmNode, account: Address) {
    this.account = account;
    const leastBlockMs = config.blockTimeMs ?? traitsOf(config.chainId).minBlockMs ?? 0;
    this.leastGapMs = startOfPeriodMs(leastBlockMs, SECOND_MS);
    this.#config = config;
    this.#context = context;
    this.#node = node;
    this.#stored = context.state("evm head", () => ({}));
  }

  /** The newest head that any pass has seen. Makes no request. */
  last(): Cadence | undefined {
    return this.#stored.cadence;
  }

  /**
   * Asks a node once in a pass, and that request also carries `beside`. Throws `NodeFault` if every node is behind
   * the floor.
   */
  current(beside: Query<null>[] = []): Promise<HeadState> {
    this.#current ??= this.#read(beside);
    return this.#current;
  }

  /** Whether this pass has read the head, so that `current` makes no request and cannot fail. */
  get hasCurrent(): boolean {
    return this.#hasCurrent;
  }

  /** The timestamp of the block with this hash, if it was one of the last heads. Makes no request. */
  timeMsOf(hash: Hex): number | undefined {
    return this.#stored.recent?.find((head) => head.hash === hash)?.timeMs;
  }

  expectedAtMs(height: number): number {
    const { cadence } = this.#stored;
    return cadence ? expectedAtMs(cadence, height) : this.#context.clock.nowMs();
  }

  stampExpectedAtMs(stampMs: number): number {
    const { cadence } = this.#stored;
    return cadence ? stampExpectedAtMs(cadence, stampMs, this.leastGapMs) : stampMs;
  }

  /** Whether the next block should have come by now. */
  isOverdue(): boolean {
    return this.#stillForMs() > 1.5 * blockMsOf(this.#stored.cadence);
  }

  /** Whether the operator has said that the chain makes a block only when it has a transaction. */
  isOnDemand(): boolean {
    return this.#config.minesOnDemand === true;
  }

  async waitFor(height: number, byMs: number): Promise<void> {
    const { clock, budget } = this.#context;
    const keptRequests = budget.keptBy("waiting for a block");
    while ((this.last()?.height ?? -1) < height && budget.requestsLeft() > keptRequests) {
      const lookAtMs = this.expectedAtMs(height);
      if (lookAtMs > Math.max(byMs, clock.nowMs())) return;
      if (lookAtMs > clock.nowMs()) await clock.sleep(lookAtMs - clock.nowMs());
      this.#current = this.#read();
      await this.#current;
    }
  }

  /** Refuses state older than this block for a while. In that state, a condition just served would look true. */
  raiseFloor(height: number, timeMs: number): void {
    const floor = this.#floor();
    if (floor && isOlder({ height, timeMs }, floor)) return;
    this.#stored.floor = { height, timeMs, untilMs: this.#context.clock.nowMs() + FLOOR_LASTS_MS };
  }

  noteDataFee(perByte: bigint): void {
    const earlier = this.#stored.dataFeePerByte ?? 0n;
    const replacedAtMs = this.#context.clock.nowMs();
    this.#stored.earlierDataFee = perByte > earlier ? { perByte: earlier, replacedAtMs } : undefined;
    this.#stored.dataFeePerByte = perByte;
  }

  #dataFeeFromReceipts(): bigint {
    const { dataFeePerByte = 0n, earlierDataFee: earlier } = this.#stored;
    const isRiseOver = earlier && this.#context.clock.nowMs() - earlier.replacedAtMs > DATA_FEE_RISE_LASTS_MS;
    return isRiseOver ? min(dataFeePerByte, earlier.perByte) : dataFeePerByte;
  }

  #stillForMs(): number {
    const { cadence } = this.#stored;
    return cadence ? cadence.seenAtMs - arrivedAtMs(cadence) : 0;
  }

  #floor(): StoredHead["floor"] {
    const { floor } = this.#stored;
    return floor && floor.untilMs > this.#context.clock.nowMs() ? floor : undefined;
  }

  async #read(beside: Query<null>[] = []): Promise<HeadState> {
    this.#hasCurrent = false;
    const { nonce, block, balance, price } = await this.#ask(beside);
    this.#hasCurrent = true;
    const { number: height, hash, parentHash, gasLimit } = block;
    const nowMs = this.#context.clock.nowMs();
    const timeMs = block.timestamp * SECOND_MS;
    const isIdle = nowMs - timeMs > IDLE_AFTER_MS;
    const blockMs = this.#observe(block, isIdle);
    const ownTag = this.#node.limits.has("past blocks") ? height : "latest";
    return {
      height,
      hash,
      parentHash,
      finalHeight: this.#waivesConfirmations() ? height : height - this.#config.confirmations + 1,
      timeMs,
      nextTimeMs: isIdle ? nowMs : timeMs + (this.leastGapMs || Math.max(blockMs, SECOND_MS)),
      isNextTimeSure: !isIdle && this.leastGapMs > 0,
      gasLimit,
      tag: isIdle && ownTag !== "latest" ? "pending" : ownTag,
      price,
      balance,
      nonce,
    };
  }

  async #ask(beside: Query<null>[]): Promise<{ nonce: number; block: Block; balance: bigint; price: Price }> {
    const { limits } = this.#node;
    const askedPrice = this.#stored.hasTips ? [] : [gasPriceQuote()];
    const [nonce, block, balance, tip, ...extras] = await this.#node.all([
      // The nonce is read first, so that it counts no transaction that the block lacks.
      getNonce(this.account, "latest"),
      latestBlock(this.#floor()),
      getBalance(this.account),
      tipQuote(),
      ...askedPrice,
      ...(limits.has("rollup fee oracle") ? [dataFeeQuote()] : []),
      ...beside,
    ]);
    const dataFee = extras[askedPrice.length];
    if (dataFee === "absent") limits.lacks("rollup fee oracle");
    if (typeof dataFee === "bigint") limits.works("rollup fee oracle");
    const dataFeePerByte = typeof dataFee === "bigint" ? dataFee : this.#dataFeeFromReceipts();

    const baseFee = block.baseFeePerGas;
    this.#stored.hasTips = Boolean(baseFee) && tip !== null;
    let gasPrice = askedPrice.length > 0 ? (extras[0] as bigint) : 0n;
    if (askedPrice.length === 0 && !this.#stored.hasTips)
      [gasPrice] = await this.#node.all([gasPriceQuote()]);

    const minTip = max(this.#config.minTip, traitsOf(this.#config.chainId).minTip);
    const quotes = { baseFee, gasPrice, tip, dataFeePerByte, pool: limits.pool() };
    return { nonce, block, balance, price: priceOf(quotes, { ...this.#config, minTip }) };
  }

  /** A chain that mines on demand may never add the blocks that would confirm its last one. */
  #waivesConfirmations(): boolean {
    const { minesOnDemand, chainId } = this.#config;
    return (minesOnDemand ?? traitsOf(chainId).isLocal) && this.#stillForMs() > IDLE_AFTER_MS;
  }

  /** Returns the average time between blocks. */
  #observe({ number: height, hash, timestamp }: Block, isIdle: boolean): number {
    const nowMs = this.#context.clock.nowMs();
    const timeMs = timestamp * SECOND_MS;
    const { cadence: last, recent = [] } = this.#stored;
    if (isIdle && last && height <= last.height && nowMs - timeMs > STALLED_BLOCKS * blockMsOf(last)) {
      this.#node.distrust(`its head has stayed at block ${height}`);
    }
    if (recent[0]?.hash !== hash) this.#stored.recent = [{ hash, timeMs }, ...recent.slice(0, 1)];
    this.#stored.cadence = observed(last, height, timeMs, nowMs);
    return blockMsOf(this.#stored.cadence);
  }
}

/** A block with a lower height but a later timestamp is not older. It shows that the floor's height was false. */
function isOlder(
  block: { height: number; timeMs: number },
  floor: { height: number; timeMs?: number },
): boolean {
  return block.height < floor.height && block.timeMs <= (floor.timeMs ?? block.timeMs);
}

function latestBlock(floor: StoredHead["floor"]): Query<Block> {
  const latest = getBlock("latest");
  const read = (result: unknown) => {
    const block = latest.read(result);
    if (!floor || !isOlder({ height: block.number, timeMs: block.timestamp * SECOND_MS }, floor))
      return block;
    throw new NodeFault(
      `it is at block ${block.number}, behind block ${floor.height}, which the keeper has acted on`,
    );
  };
  return { ...latest, read };
}
