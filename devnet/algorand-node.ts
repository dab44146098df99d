import { Buffer } from "node:buffer";
import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign } from "node:crypto";
import * as algosdk from "algosdk";
import type { Landed, Nested } from "./algod/executions.ts";
import type { StandIn } from "./algod/stand-in.ts";
import type { Listening } from "./serve.ts";

export interface Account {
  address: string;
  mnemonic: string;
  key: KeyObject;
}

export type Confirmed = algosdk.modelsv2.PendingTransactionResponse;

interface Connection {
  url: string;
  token: string;
  funder: Account;
  standIn?: StandIn & Listening;
}

/** What precedes an Ed25519 seed in PKCS #8. */
const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");

export function accountOf(mnemonic: string): Account {
  const der = Buffer.concat([PKCS8_PREFIX, algosdk.seedFromMnemonic(mnemonic)]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  const publicKey = createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32);
  return { address: algosdk.encodeAddress(publicKey), mnemonic, key };
}

/** The account is not funded. */
export function generateAccount(): Account {
  return accountOf(algosdk.mnemonicFromSeed(randomBytes(32)));
}

/** Groups the transactions, and signs each with its sender's key, or else with the first. */
export function signGroup(
  transactions: algosdk.Transaction[],
  first: Account,
  ...others: Account[]
): Uint8Array[] {
  if (transactions.length > 1 && !transactions[0]?.group) algosdk.assignGroupID(transactions);
  return transactions.map((txn) => {
    const { address, key } = others.find((other) => other.address === String(txn.sender)) ?? first;
    return txn.attachSignature(address, sign(null, txn.bytesToSign(), key));
  });
}

function nested({ signedTxn, applyData }: algosdk.SignedTxnWithAD): Nested {
  return { txn: signedTxn.txn, inners: applyData.evalDelta?.innerTxns.map(nested) ?? [] };
}

/** Sending and waiting on a local chain: the stand-in, a timed algod, or one in dev mode. */
export class AlgorandNode {
  readonly url: string;
  readonly token: string;
  readonly funder: Account;
  /** This is undefined on a real node. */
  readonly standIn?: StandIn & Listening;
  readonly algod: algosdk.Algodv2;
  /** Makes the stand-in's rounds on demand. Turn it off while a keeper's timing is being watched. */
  hurries = true;
  #isDevMode?: boolean;

  constructor({ url, token, funder, standIn }: Connection) {
    this.url = url;
    this.token = token;
    this.funder = funder;
    this.standIn = standIn;
    this.algod = new algosdk.Algodv2(token, url, new URL(url).port);
  }

  async stop(): Promise<void> {
    await this.standIn?.stop();
  }

  /** Whether each group makes a block, and nothing else does. */
  async isDevMode(): Promise<boolean> {
    this.#isDevMode ??=
      this.standIn?.settings.devMode ?? JSON.parse(await this.algod.genesis().do()).devmode === true;
    return this.#isDevMode;
  }

  async round(): Promise<number> {
    return Number((await this.algod.status().do()).lastRound);
  }

  async advance(rounds: number): Promise<void> {
    await this.reach((await this.round()) + rounds);
  }

  /** Returns once the last round is at least this one. */
  async reach(round: number | bigint): Promise<void> {
    for (let last = await this.round(); last < round; last = await this.round()) {
      if (this.standIn && this.hurries) this.standIn.advance(Number(round) - last);
      else if (await this.isDevMode()) await this.#makeBlock();
      else await this.algod.statusAfterBlock(Number(round) - 1).do();
    }
  }

  /** The sender and parameters for a new transaction. The note keeps it apart from an equal one. */
  async payer(account = this.funder) {
    const suggestedParams = await this.algod.getTransactionParams().do();
    return { sender: account.address, suggestedParams, note: randomBytes(8) };
  }

  /** Sends one group without waiting, and returns its ids. */
  async submit(
    transactions: algosdk.Transaction[],
    signer = this.funder,
    ...others: Account[]
  ): Promise<string[]> {
    await this.algod.sendRawTransaction(signGroup(transactions, signer, ...others)).do();
    return transactions.map((transaction) => transaction.txID());
  }

  /** Throws if the node drops the transaction. */
  async confirm(txId: string): Promise<Confirmed> {
    for (;;) {
      const round = await this.round();
      const pending = await this.algod.pendingTransactionInformation(txId).do();
      if (pending.poolError) throw new Error(`Dropped from the pool: ${pending.poolError}`);
      if (pending.confirmedRound) return pending;
      await this.reach(round + 1);
    }
  }

  /** Sends one group, and returns its last member once it has landed. */
  async send(transactions: algosdk.Transaction[], ...signers: Account[]): Promise<Confirmed> {
    return this.confirm((await this.submit(transactions, ...signers)).at(-1) ?? "");
  }

  /** Every transaction from a round on, oldest first. */
  async landed(fromRound: number): Promise<Landed[]> {
    if (this.standIn) return this.standIn.landed().filter(({ round }) => round >= fromRound);
    const landed: Landed[] = [];
    for (let round = fromRound, last = await this.round(); round <= last; round++) {
      const { payset } = (await this.algod.block(round).do()).block;
      const { blocktxids } = await this.algod.getBlockTxids(round).do();
      for (const [index, { signedTxn }] of payset.entries())
        landed.push({ round, txId: blocktxids[index] ?? "", ...nested(signedTxn) });
    }
    return landed;
  }

  async #makeBlock(): Promise<void> {
    const nothing = { ...(await this.payer()), receiver: this.funder.address, amount: 0 };
    await this.submit([algosdk.makePaymentTxnWithSuggestedParamsFromObject(nothing)]);
  }
}
