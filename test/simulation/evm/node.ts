import type { Hex } from "viem";
import type { NodeState, Truth } from "../world.ts";
import { BLOCK_GAS, type Block, balanceOf, type EvmChain, GWEI, nonceOf } from "./chain.ts";
import { EMITTER, JOB_AT, REGISTRY, Revert, run, runOverride, wordOf } from "./contracts.ts";
import { SAFE } from "./safe.ts";
import { parseRaw } from "./transactions.ts";

export const CHAIN_ID = 8_453;
/** How far behind a backend is that returns too few logs. */
const LOG_LAG_SECONDS = 25;
const NEW_SLOT_GAS = 22_100;
const TIP = GWEI / 10n;
/** How long one reading of the head may serve a pass. */
const HEAD_KEPT_MS = 30_000;

export const LIES = [
  "takes a transaction and drops it",
  "refuses a transaction and passes it on",
  "has no receipts",
  "serves orphaned receipts",
  "understates the nonce",
  "inflates the nonce",
  "inflates the height",
  "inflates the fee",
  "understates the fee",
  "shows no balance",
  "inflates the balance",
  "leaves out recent logs",
  "takes no batch",
  "fails some calls of a batch",
];

/** What all of a world's nodes lack or limit. */
export interface Provider {
  /** An old node has no `eth_simulateV1`. */
  isOld: boolean;
  maxLogBlocks: number;
  /** How far a node that inflates the height overstates it. */
  falseBlocks: number;
  /** Counts one call, and says whether the provider's limit has room for it. */
  admits(): boolean;
}

class RpcError extends Error {
  readonly code: number;

  constructor(message: string, code = -32_000) {
    super(message);
    this.code = code;
  }
}

const hex = (number: number | bigint) => `0x${number.toString(16)}`;

/** JSON-RPC over the chain, as one node sees it at one moment. */
export class EvmNode {
  readonly #chain: EvmChain;
  readonly #blocks: Block[];
  readonly #lie?: string;
  readonly #provider: Provider;
  readonly #truth: Truth;

  constructor(chain: EvmChain, truth: Truth, { stale, lie }: NodeState, provider: Provider) {
    this.#truth = truth;
    this.#chain = chain;
    this.#blocks = stale ? chain.blocks.slice(0, stale()) : chain.blocks;
    this.#lie = lie;
    this.#provider = provider;
  }

  answer(body: string) {
    const calls = JSON.parse(body);
    if (Array.isArray(calls) && this.#tells("takes no batch")) {
      return { id: null, error: { code: -32_600, message: "invalid request" } };
    }
    return Array.isArray(calls)
      ? calls.map((call) => this.#answerOne(call)).reverse()
      : this.#answerOne(calls);
  }

  #answerOne({ id, method, params }) {
    try {
      if (id % 3 === 1 && this.#tells("fails some calls of a batch"))
        throw new RpcError("internal error", -32_603);
      if (!this.#provider.admits()) throw new RpcError("Too Many Requests", -32_005);
      if (!(method in this)) throw new Error(`The model of a node has no ${method}.`);
      return { jsonrpc: "2.0", id, result: this[method](...params) ?? null };
    } catch (error) {
      if (!(error instanceof RpcError || error instanceof Revert)) throw error;
      return { jsonrpc: "2.0", id, error: { code: error.code ?? 3, message: error.message } };
    }
  }

  eth_chainId() {
    return hex(CHAIN_ID);
  }

  eth_gasPrice() {
    return hex(this.#quoted(this.#at("latest").baseFee + TIP));
  }

  eth_maxPriorityFeePerGas() {
    return hex(this.#quoted(TIP));
  }

  eth_getBalance(address: Hex, tag) {
    const times = this.#tells("shows no balance") ? 0n : this.#tells("inflates the balance") ? 3n : 1n;
    return hex(balanceOf(this.#at(tag).state, address.toLowerCase()) * times);
  }

  eth_getTransactionCount(address: Hex, tag) {
    const error = this.#tells("understates the nonce") ? -2 : this.#tells("inflates the nonce") ? 3 : 0;
    return hex(Math.max(0, nonceOf(this.#at(tag).state, address.toLowerCase()) + error));
  }

  eth_getCode(address: Hex) {
    return [REGISTRY, SAFE].includes(address.toLowerCase()) || JOB_AT.has(address) ? "0x00" : "0x";
  }

  eth_getBlockByNumber(tag, isFull: boolean) {
    if (tag !== "latest" && !this.#blocks[Number(tag)]) return null;
    const { number, hash, timestamp, baseFee, receipts } = this.#at(tag);
    const claimed =
      tag === "latest" && this.#tells("inflates the height") ? number + this.#provider.falseBlocks : number;
    const transactions = [...receipts.values()].map(({ tx }) =>
      isFull ? { hash: tx.hash, from: tx.from, nonce: hex(tx.nonce) } : tx.hash,
    );
    const header = { number: hex(claimed), hash, timestamp: hex(timestamp), gasLimit: hex(BLOCK_GAS) };
    const parentHash = this.#blocks[number - 1]?.hash ?? hash;
    return { ...header, parentHash, baseFeePerGas: hex(this.#quoted(baseFee)), transactions };
  }

  eth_getTransactionReceipt(hash: Hex) {
    const orphans = this.#tells("serves orphaned receipts") ? this.#chain.orphans : [];
    const block = [...orphans, ...this.#blocks].findLast(({ receipts }) => receipts.has(hash));
    if (!block || this.#tells("has no receipts")) return null;
    // The keeper counts a receipt's confirmations from the height that it was last told.
    if (this.#truth.facts.within(HEAD_KEPT_MS, "inflates the height"))
      this.#truth.facts.mark(`seems final ${hash}`);
    const { succeeded, gasUsed, gasPrice } = block.receipts.get(hash);
    const place = { transactionHash: hash, blockNumber: hex(block.number), blockHash: block.hash };
    return {
      ...place,
      status: hex(Number(succeeded)),
      gasUsed: hex(gasUsed),
      effectiveGasPrice: hex(gasPrice),
      logs: logsOf(block).filter(({ transactionHash }) => transactionHash === hash),
    };
  }

  eth_getBlockReceipts(tag) {
    const hashes = this.#blocks[Number(tag)]?.receipts.keys().toArray();
    return hashes?.flatMap((hash) => this.eth_getTransactionReceipt(hash) ?? []);
  }

  eth_getTransactionByHash(hash: Hex) {
    const isPooled = [...this.#chain.pool.values()].some((tx) => tx.hash === hash);
    return isPooled || this.#blocks.some(({ receipts }) => receipts.has(hash)) ? { hash } : null;
  }

  eth_getLogs({ address, fromBlock, toBlock }) {
    const { facts, time } = this.#truth;
    const { maxLogBlocks } = this.#provider;
    if (toBlock - fromBlock >= maxLogBlocks)
      throw new RpcError(`block range is too large: max is ${maxLogBlocks}`);
    const isLeftOut = ({ timestamp }: Block) =>
      timestamp > time.nowMs() / 1_000 - LOG_LAG_SECONDS && this.#tells("leaves out recent logs");
    const addresses = [address].flat().map((each) => each.toLowerCase());
    const logs = this.#blocks
      .slice(Number(fromBlock), Number(toBlock) + 1)
      .filter((block) => block.receipts.size > 0 && !isLeftOut(block))
      .flatMap(logsOf)
      .filter((log) => addresses.includes(log.address));
    if (facts.within(HEAD_KEPT_MS, "inflates the height")) {
      for (const log of logs) if (log.address === EMITTER) facts.mark(`seems final ${log.transactionHash}`);
    }
    return logs;
  }

  eth_sendRawTransaction(raw: Hex) {
    const tx = parseRaw(raw);
    if (this.#tells("takes a transaction and drops it")) return tx.hash;
    const forGood = this.#chain.refusalForGood(tx);
    if (forGood) this.#truth.facts.mark("a limit was met");
    if (forGood && tx.tip >= this.#chain.tipFloor) this.#truth.facts.mark("refused for good");
    const refusal = forGood ?? this.#chain.offer(tx);
    if (this.#tells("refuses a transaction and passes it on")) throw new RpcError("nonce too low");
    if (refusal) throw new RpcError(refusal);
    return tx.hash;
  }

  eth_call(call, tag, accounts = {}, next = undefined) {
    // A call with no target runs the creation code that measures the price of a new storage slot.
    if (!call.to) return `0x${wordOf(NEW_SLOT_GAS)}`;
    if (accounts[call.to]?.code)
      return runOverride(this.#at(tag).state, messageOf(call), this.#header(tag, next));
    return this.#run(call, tag, next).returned;
  }

  eth_estimateGas(call, tag = "latest") {
    const { from, value } = messageOf(call);
    if (value > BigInt(this.eth_getBalance(from, tag))) throw new RpcError("insufficient funds for transfer");
    return hex(this.#run(call, tag).gasUsed);
  }

  eth_createAccessList(call, tag) {
    return { gasUsed: hex(this.#run(call, tag).gasUsed) };
  }

  eth_simulateV1({ blockStateCalls }, tag) {
    if (this.#provider.isOld) throw new RpcError("the method eth_simulateV1 does not exist", -32_601);
    const parent = this.#at(tag);
    const state = new Map(parent.state);
    return blockStateCalls.map(({ blockOverrides = {}, calls }, index) => {
      const timestamp = Number(blockOverrides.time ?? parent.timestamp + 1);
      const block = { ...parent, number: parent.number + 1 + index, timestamp };
      return { calls: calls.map((call) => simulated(state, call, block)) };
    });
  }

  #quoted(fee: bigint) {
    return this.#tells("inflates the fee")
      ? fee * 1_000n
      : this.#tells("understates the fee")
        ? fee / 4n
        : fee;
  }

  /** Whether this node tells that lie, which then goes on record as told. */
  #tells(lie: string) {
    if (this.#lie !== lie) return false;
    for (const fact of [lie, "node trouble"]) this.#truth.facts.mark(fact);
    return true;
  }

  #at(tag: string): Block {
    const block = tag.startsWith("0x") ? this.#blocks[Number(tag)] : this.#blocks.at(-1);
    if (!block) throw new RpcError("header not found");
    return block;
  }

  #run(call, tag, next?) {
    return run(new Map(this.#at(tag).state), messageOf(call), this.#header(tag, next));
  }

  /** The block that a call runs in, with the call's overrides. */
  #header(tag, { number, time } = {}) {
    const block = this.#at(tag);
    return { ...block, number: Number(number ?? block.number), timestamp: Number(time ?? block.timestamp) };
  }
}

function simulated(state, call, block) {
  try {
    const { gasUsed, returned } = run(state, messageOf(call), block);
    return { status: "0x1", gasUsed: hex(gasUsed), returnData: returned };
  } catch (error) {
    if (!(error instanceof Revert)) throw error;
    return { status: "0x0", gasUsed: "0x7530", returnData: "0x", error: { code: 3, message: error.message } };
  }
}

function logsOf({ number, hash: blockHash, receipts }: Block) {
  return [...receipts]
    .flatMap(([transactionHash, { logs }], index) =>
      logs.map((log) => ({ ...log, transactionHash, transactionIndex: hex(index) })),
    )
    .map((log, index) => ({ ...log, blockNumber: hex(number), blockHash, logIndex: hex(index) }));
}

function messageOf({ from = "", to, data, value = 0, gas = BLOCK_GAS, gasPrice = 0 }) {
  const amounts = { value: BigInt(value), gas: BigInt(gas), gasPrice: BigInt(gasPrice) };
  return { from: from.toLowerCase(), to: to.toLowerCase(), data, ...amounts };
}
