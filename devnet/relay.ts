// A private relay in front of a local node. It keeps each transaction out of the node's pool until a block is built.
import { type Hex, keccak256, recoverTransactionAddress, type TransactionSerialized } from "viem";
import { callNode } from "./call-node.ts";
import { FaultProxy } from "./fault-proxy.ts";
import { SEND, transactionIn } from "./profiles/calls.ts";
import { onCall } from "./rpc-faults.ts";

type Transaction = ReturnType<typeof transactionIn>;

export class MockRelay {
  /** Serves the relay's requests. Faults can be added to it. */
  readonly proxy: FaultProxy;
  /** Every transaction that the relay took, repeats included. */
  readonly taken: Transaction[] = [];
  /** What the relay does with a transaction when a block is built. It drops one that would revert in any case. */
  treats: (transaction: Transaction) => "include" | "hold" | "drop" = () => "include";
  /** Whether it keeps a transaction whose nonce is not yet next. */
  keepsEarlyNonces = true;
  readonly #nodeUrl: string;
  /** By sender and nonce, so that a replacement takes its original's place. */
  readonly #held = new Map<string, Transaction & { from: Hex }>();

  constructor(nodeUrl: string) {
    this.#nodeUrl = nodeUrl;
    this.proxy = new FaultProxy(nodeUrl);
  }

  /** Starts taking sends. Faults that were added to the proxy before this come first. */
  open(): this {
    onCall(this.proxy, SEND, async (call) => {
      const transaction = transactionIn(call);
      const serializedTransaction = transaction.raw as TransactionSerialized;
      const from = await recoverTransactionAddress({ serializedTransaction });
      this.taken.push(transaction);
      this.#held.set(`${from} ${transaction.nonce}`, { ...transaction, from });
      return { result: keccak256(transaction.raw) };
    });
    return this;
  }

  /** Hands the node what belongs in its next block. Call it just before the block is mined. */
  async build(): Promise<void> {
    const held = [...this.#held].sort(([, a], [, b]) => a.nonce - b.nonce);
    for (const [key, transaction] of held) if (await this.#isDoneWith(transaction)) this.#held.delete(key);
  }

  async #isDoneWith(transaction: Transaction & { from: Hex }): Promise<boolean> {
    const { from, to, data, nonce, raw } = transaction;
    const treatment = this.treats(transaction);
    if (treatment !== "include") return treatment === "drop";
    const next = Number(await callNode(this.#nodeUrl, "eth_getTransactionCount", from, "pending"));
    if (nonce !== next) return nonce < next || !this.keepsEarlyNonces;
    const succeeds = await callNode(this.#nodeUrl, "eth_call", { from, to, data }, "latest").then(
      () => true,
      () => false,
    );
    if (succeeds) await this.#addToPool(raw, from, nonce);
    return true;
  }

  /** geth makes a transaction pending in the background, so it could otherwise miss the block. */
  async #addToPool(raw: Hex, from: Hex, nonce: number): Promise<void> {
    await callNode(this.#nodeUrl, SEND, raw);
    while (Number(await callNode(this.#nodeUrl, "eth_getTransactionCount", from, "pending")) <= nonce);
  }
}
