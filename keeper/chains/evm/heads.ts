import type { Address, Hex } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { NodeFault } from "../../core/errors.ts";
import { IDLE_AFTER_MS } from "../../core/jobs/chain-time.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import { MINUTE_MS, SECOND_MS } from "../../core/time.ts";
import { arrivedAtMs, blockMsOf, type Cadence, expectedAtMs, observed } from "./cadence.ts";
import { dataFeeQuote, gasPriceQuote, tipQuote } from "./node/fee-queries.ts";
import type { EvmNode, Query } from "./node/node.ts";
import { getBalance, getBlock, getNonce, type Tag } from "./node/queries.ts";
import type { Block } from "./node/replies.ts";
import { type Price, priceOf } from "./pricing.ts";

/** The chain and the keeper's account, as one node had them at one moment. */
export interface HeadState {
  height: number;
  parentHash: Hex;
  timeMs: number;
  /** When the next block should be stamped. */
  nextTimeMs: number;
  gasLimit: bigint;
  /** Where to run calls: this height, or `pending` on an idle chain, whose head's clock has stopped. */
  tag: Tag;
  price: Price;
  balance: bigint;
  nonce: number;
}

export interface StoredHead {
  cadence?: Cadence;
  /** The block of our last receipt. */
  floor?: { height: number; untilMs: number };
  /** From our last receipt, for a rollup with no oracle to ask. */
  dataFeePerByte?: bigint;
}

/** Longer than nodes lag. It must end, or one invented receipt would stop the keeper for good. */
const FLOOR_LASTS_MS = 2 * MINUTE_MS;
/** A node whose head has stood still for this many blocks, and is idle too, may have stopped following. */
const STALLED_BLOCKS = 10;

/** Reads the head, in one request, and remembers the chain's pace. */
export class Heads {
  /** Whose balance, nonce and calls these are: the zero address, for a watcher with none. */
  readonly account: Address;
  readonly #config: EvmConfig;
  readonly #context: ChainContext;
  readonly #node: EvmNode;
  readonly #stored: StoredHead;
  #current?: Promise<HeadState>;

  constructor(config: EvmConfig, context: ChainContext, node: EvmNode, account: Address) {
    this.account = account;
    this.#config = config;
    this.#context = context;
    this.#node = node;
    this.#stored = context.state("evm head", () => ({}));
  }

  /** The newest that any pass has seen. Makes no request. */
  last(): Cadence | undefined {
    return this.#stored.cadence;
  }

  /** Asks a node once a pass. Throws `NodeFault` if every node is behind our last receipt. */
  current(): Promise<HeadState> {
    this.#current ??= this.#read();
    return this.#current;
  }

  expectedAtMs(height: number): number {
    const { cadence } = this.#stored;
    return cadence ? expectedAtMs(cadence, height) : this.#context.clock.nowMs();
  }

  /** Whether the next block should have come by now. */
  isOverdue(): boolean {
    return this.#stillForMs() > 1.5 * blockMsOf(this.#stored.cadence);
  }

  /** Whether the chain has made no block for so long that it must be idle. */
  standsStill(): boolean {
    return this.#stillForMs() > IDLE_AFTER_MS;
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

  /** No state older than this receipt is believed for a while, or a condition just served would look true. */
  noteReceipt(height: number, dataFeePerByte: bigint): void {
    const untilMs = this.#context.clock.nowMs() + FLOOR_LASTS_MS;
    if (height >= this.#floor()) this.#stored.floor = { height, untilMs };
    this.#stored.dataFeePerByte = dataFeePerByte;
  }

  #stillForMs(): number {
    const { cadence } = this.#stored;
    return cadence ? cadence.seenAtMs - arrivedAtMs(cadence) : 0;
  }

  #floor(): number {
    const { floor } = this.#stored;
    return floor && floor.untilMs > this.#context.clock.nowMs() ? floor.height : 0;
  }

  async #read(): Promise<HeadState> {
    const { limits } = this.#node;
    const [nonce, block, balance, gasPrice, tip, dataFee] = await this.#node.all([
      // Before the block, so that it counts nothing that the block's state lacks.
      getNonce(this.account, "latest"),
      noOlderThan(this.#floor()),
      getBalance(this.account),
      gasPriceQuote(),
      tipQuote(),
      ...(limits.has("rollup fee oracle") ? [dataFeeQuote()] : []),
    ]);
    if (dataFee === "absent") limits.lacks("rollup fee oracle");
    const nowMs = this.#context.clock.nowMs();
    const timeMs = block.timestamp * SECOND_MS;
    const idle = nowMs - timeMs > IDLE_AFTER_MS;
    const blockMs = this.#observe(block.number, timeMs, idle);
    const dataFeePerByte = typeof dataFee === "bigint" ? dataFee : (this.#stored.dataFeePerByte ?? 0n);
    return {
      height: block.number,
      parentHash: block.parentHash,
      timeMs,
      nextTimeMs: idle ? nowMs : timeMs + Math.max(blockMs, SECOND_MS),
      gasLimit: block.gasLimit,
      tag: idle ? "pending" : block.number,
      price: priceOf({ baseFee: block.baseFeePerGas, gasPrice, tip, dataFeePerByte }, this.#config),
      balance,
      nonce,
    };
  }

  #observe(height: number, timeMs: number, idle: boolean): number {
    const nowMs = this.#context.clock.nowMs();
    const last = this.#stored.cadence;
    if (idle && last && height <= last.height && nowMs - timeMs > STALLED_BLOCKS * blockMsOf(last)) {
      this.#node.distrust(`its head has stayed at block ${height}`);
    }
    this.#stored.cadence = observed(last, height, timeMs, nowMs);
    return blockMsOf(this.#stored.cadence);
  }
}

function noOlderThan(floor: number): Query<Block> {
  const latest = getBlock("latest");
  const read = (result: unknown) => {
    const block = latest.read(result);
    if (block.number >= floor) return block;
    throw new NodeFault(`it is at block ${block.number}, behind our last receipt in block ${floor}`);
  };
  return { ...latest, read };
}
