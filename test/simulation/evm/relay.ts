import type { Hex } from "viem";
import type { Truth } from "../world.ts";
import type { EvmChain, Tx } from "./chain.ts";
import { CHAIN_ID } from "./node.ts";
import { parseRaw } from "./transactions.ts";

/** A private relay. No node sees what it has, it takes any nonce, and it never lets a call revert. */
export class Relay {
  /** Set by a fault. Either way, the relay says that it has taken the transaction. */
  behaviour?: "holds" | "drops";
  readonly #chain: EvmChain;
  readonly #truth: Truth;
  readonly #kept = new Map<Hex, Tx>();

  constructor(chain: EvmChain, truth: Truth) {
    this.#chain = chain;
    this.#truth = truth;
  }

  answer(body: string) {
    const calls = JSON.parse(body);
    return Array.isArray(calls) ? calls.map((call) => this.#answerOne(call)) : this.#answerOne(calls);
  }

  /** What it offers to the next block. A call that it has held is offered even after its sender has cancelled it. */
  offers(): Tx[] {
    if (this.behaviour === "holds") return [];
    for (const tx of this.#kept.values()) if (this.#chain.wouldFail(tx)) this.#kept.delete(tx.hash);
    return [...this.#kept.values()];
  }

  #answerOne({ id, method, params }) {
    if (method === "eth_chainId") return { jsonrpc: "2.0", id, result: `0x${CHAIN_ID.toString(16)}` };
    if (method !== "eth_sendRawTransaction") throw new Error(`A relay was asked ${method}.`);
    const tx = parseRaw(params[0]);
    const message = this.#chain.refusalForGood(tx);
    if (message) {
      this.#truth.facts.mark("a limit was met");
      return { jsonrpc: "2.0", id, error: { code: -32_000, message } };
    }
    if (this.behaviour !== "drops") this.#kept.set(tx.hash, tx);
    return { jsonrpc: "2.0", id, result: tx.hash };
  }
}
