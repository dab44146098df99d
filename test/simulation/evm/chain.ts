import { createHash } from "node:crypto";
import type { Hex } from "viem";
import { min } from "../../../keeper/core/bigints.ts";
import { Revert, run, type State } from "./contracts.ts";

export const GWEI = 10n ** 9n;
/** The pool refuses a transaction with more gas, or one that could cost more. */
export const GAS_CAP = 2n ** 24n;
export const FEE_CAP = 10n ** 18n / 25n;
export const BLOCK_GAS = 30_000_000n;

/** Addresses are in lower case. */
export interface Tx {
  hash: Hex;
  from: Hex;
  to: Hex;
  data: Hex;
  value: bigint;
  nonce: number;
  gas: bigint;
  cap: bigint;
  tip: bigint;
}

export interface Block {
  number: number;
  hash: Hex;
  timestamp: number;
  baseFee: bigint;
  /** After its transactions. */
  state: State;
  receipts: Map<Hex, Receipt>;
  edits: ((state: State) => void)[];
}

export interface Receipt {
  tx: Tx;
  succeeded: boolean;
  /** Set if a Safe's inner call failed. */
  hasInnerFailure?: boolean;
  gasUsed: bigint;
  gasPrice: bigint;
  logs: object[];
  /** For a conditional job's call, how long the condition had been true. */
  trueForMs?: number;
  /** The sender's, before and after. */
  balances: [bigint, bigint];
}

export const nonceOf = (state: State, address: string): number => state.get(`nonce ${address}`) ?? 0;
export const balanceOf = (state: State, address: string): bigint => state.get(`balance ${address}`) ?? 0n;

export function credit(state: State, address: string, amount: bigint) {
  state.set(`balance ${address}`, balanceOf(state, address) + amount);
}

/** Blocks, and a pool with geth's rules. */
export class EvmChain {
  readonly blocks: Block[];
  readonly orphans: Block[] = [];
  /** By sender and nonce. */
  readonly pool = new Map<string, Tx>();
  baseFee = GWEI;
  /** What a block's builder wants. Nothing is mined while it is out of reach. */
  leastTip = 0n;
  /** The pool refuses a lower tip than this. */
  tipFloor = 0n;

  constructor(timestamp: number) {
    const genesis = { number: 0, hash: hashOf("genesis"), timestamp, baseFee: GWEI };
    this.blocks = [{ ...genesis, state: new Map(), receipts: new Map(), edits: [] }];
  }

  get head(): Block {
    return this.blocks.at(-1);
  }

  /** Changes the head's state with no transaction. */
  edit(change: (state: State) => void) {
    change(this.head.state);
    this.head.edits.push(change);
  }

  /** Returns geth's refusal, if it would refuse. */
  offer(tx: Tx): string | undefined {
    const { state } = this.head;
    const old = this.pool.get(placeOf(tx));
    if (old?.hash === tx.hash) return "already known";
    if (tx.nonce < nonceOf(state, tx.from)) return "nonce too low";
    if (costOf(tx) > balanceOf(state, tx.from)) return "insufficient funds for gas * price + value";
    const outbids = !old || (tx.cap * 10n >= old.cap * 11n && tx.tip * 10n >= old.tip * 11n);
    if (!outbids) return "replacement transaction underpriced";
    this.pool.set(placeOf(tx), tx);
    return undefined;
  }

  /** Returns geth's refusal of a transaction that it would never take, whatever the chain's state. */
  refusalForGood({ gas, cap, tip }: Tx): string | undefined {
    if (gas * cap > FEE_CAP) {
      const [fee, most] = [gas * cap, FEE_CAP].map((wei) => (Number(wei) / 1e18).toFixed(2));
      return `tx fee (${fee} ether) exceeds the configured cap (${most} ether)`;
    }
    if (gas > GAS_CAP) return `transaction gas limit too high (cap: ${GAS_CAP}, tx: ${gas})`;
    if (tip >= this.tipFloor) return undefined;
    return `gas price below minimum: gas tip cap ${tip}, minimum needed ${this.tipFloor}`;
  }

  /** Whether its nonce is used, or it is next and would revert. */
  wouldFail(tx: Tx): boolean {
    const nonce = nonceOf(this.head.state, tx.from);
    if (tx.nonce !== nonce) return tx.nonce < nonce;
    return !apply({ ...this.head, state: new Map(this.head.state) }, tx).succeeded;
  }

  /** `relayed` are the transactions that reach the block's builder past the pool. */
  mine(timestamp: number, { empty = false, relayed = [] } = {}) {
    const number = this.blocks.length;
    const header = {
      number,
      hash: hashOf(`${number} ${this.orphans.length}`),
      timestamp,
      baseFee: this.baseFee,
    };
    const block = { ...header, state: new Map(this.head.state), receipts: new Map(), edits: [] };
    this.blocks.push(block);
    const waiting = [...relayed, ...this.pool.values()].sort(
      (a, b) => a.nonce - b.nonce || Number(b.tip - a.tip),
    );
    for (const tx of empty ? [] : waiting) {
      const nonce = nonceOf(block.state, tx.from);
      const isPayable = costOf(tx) <= balanceOf(block.state, tx.from);
      const pays = tx.cap - this.baseFee >= this.leastTip && tx.tip >= this.leastTip;
      const isMined = tx.nonce === nonce && isPayable && pays;
      if (isMined) block.receipts.set(tx.hash, apply(block, tx));
      const isOver = isMined || tx.nonce < nonce || (!isPayable && !relayed.includes(tx));
      if (isOver) this.pool.delete(placeOf(tx));
    }
  }

  /** Replaces the newest blocks with empty ones, and returns the receipts that they held, with their depths. */
  reorg(depth: number): (Receipt & { depth: number })[] {
    const orphans = this.blocks.splice(Math.max(1, this.blocks.length - depth));
    this.orphans.push(...orphans);
    for (const { timestamp, edits } of orphans) {
      this.mine(timestamp, { empty: true });
      for (const change of edits) this.edit(change);
    }
    return orphans.flatMap(({ number, receipts }) =>
      [...receipts.values()].map((receipt) => ({ ...receipt, depth: this.blocks.length - number })),
    );
  }
}

function apply(block: Block, tx: Tx): Receipt {
  const before = balanceOf(block.state, tx.from);
  const gasPrice = min(tx.cap, block.baseFee + tx.tip);
  let outcome = { gasUsed: min(30_000n, tx.gas), logs: [] };
  let succeeded = true;
  try {
    const state = new Map(block.state);
    outcome = run(state, { ...tx, gasPrice, isMined: true }, block);
    block.state = state;
  } catch (error) {
    if (!(error instanceof Revert)) throw error;
    succeeded = false;
  }
  credit(block.state, tx.from, -outcome.gasUsed * gasPrice);
  block.state.set(`nonce ${tx.from}`, tx.nonce + 1);
  return { tx, succeeded, gasPrice, ...outcome, balances: [before, balanceOf(block.state, tx.from)] };
}

const placeOf = ({ from, nonce }: Tx) => `${from} ${nonce}`;
const costOf = ({ gas, cap, value }: Tx) => gas * cap + value;

export function hashOf(text: string): Hex {
  return `0x${createHash("sha256").update(text).digest("hex")}`;
}
