// What Edgekeeper is measured beside, run as a child process. Neither shares any of its code.
import { Buffer } from "node:buffer";
import * as algosdk from "algosdk";
import pLimit from "p-limit";
import { decodeUpkeep, upkeepBoxName } from "../../devnet/algod/programs/upkeep-box.ts";
import { abiCall } from "../../devnet/algorand.ts";
import { accountOf, signGroup } from "../../devnet/algorand-node.ts";

export interface Order {
  name: string;
  url: string;
  token: string;
  mnemonic: string;
  registry: bigint;
  relay?: bigint;
  target: bigint;
}

const GROUP_SIZE = 16;
const CONNECTIONS = 6;

class Baseline {
  readonly #order: Order;
  readonly #algod: algosdk.Algodv2;
  readonly #account: ReturnType<typeof accountOf>;

  constructor(order: Order) {
    this.#order = order;
    this.#algod = new algosdk.Algodv2(order.token, order.url, new URL(order.url).port);
    this.#account = accountOf(order.mnemonic);
  }

  /** The obvious keeper: list, then simulate, send and await each upkeep that is due. */
  async serialLoop(): Promise<never> {
    for (;;) {
      const { lastRound } = await this.#algod.status().do();
      const due = (await this.#list()).filter(({ nextRound }) => nextRound <= lastRound);
      for (const { id, nextRound } of due.sort((a, b) => Number(a.nextRound - b.nextRound))) {
        const txn = this.#execute(id, nextRound, await this.#algod.getTransactionParams().do());
        const signed = signGroup([txn], this.#account);
        const { txnGroups } = await this.#algod.simulateRawTransactions(signed).do();
        if (txnGroups[0]?.failureMessage) continue;
        await this.#algod.sendRawTransaction(signed).do();
        await algosdk.waitForConfirmation(this.#algod, txn.txID(), 10);
      }
      if (due.length === 0) await this.#algod.statusAfterBlock(lastRound).do();
    }
  }

  /** The chain's limit: no simulation, storage or settling. It trusts every CATCH_UP upkeep to run. */
  async bareScript(): Promise<never> {
    const upkeeps = await this.#list();
    const params = await this.#algod.getTransactionParams().do();
    const roundsAhead = this.#order.relay ? 2 : 1;
    for (;;) {
      const soonest = Math.min(...upkeeps.map(({ nextRound }) => Number(nextRound)));
      const { lastRound } = await this.#algod.statusAfterBlock(soonest - roundsAhead - 1).do();
      const groups: algosdk.Transaction[][] = [[]];
      for (const upkeep of upkeeps) {
        for (
          ;
          upkeep.nextRound <= lastRound + BigInt(roundsAhead);
          upkeep.nextRound += upkeep.intervalRounds
        ) {
          if (groups.at(-1)?.length === GROUP_SIZE) groups.push([]);
          groups.at(-1)?.push(this.#execute(upkeep.id, upkeep.nextRound, params));
        }
      }
      const send = (group: algosdk.Transaction[]) =>
        this.#algod.sendRawTransaction(signGroup(group, this.#account)).do();
      if (groups[0]?.length) await pLimit(CONNECTIONS).map(groups, send);
    }
  }

  async #list() {
    const { url, token, registry } = this.#order;
    const reply = await fetch(`${url}/v2/applications/${registry}/boxes?limit=5000&include=values`, {
      headers: { "x-algo-api-token": token },
    });
    const { boxes } = (await reply.json()) as { boxes: { name: string; value: string }[] };
    return boxes.map(({ name, value }) => ({
      id: Buffer.from(name, "base64").readBigUInt64BE(1),
      ...decodeUpkeep(Buffer.from(value, "base64")),
    }));
  }

  #execute(id: bigint, dueRound: bigint, params: algosdk.SuggestedParams): algosdk.Transaction {
    const { registry, relay, target } = this.#order;
    return algosdk.makeApplicationNoOpTxnFromObject({
      sender: this.#account.address,
      suggestedParams: { ...params, flatFee: true, fee: relay ? 5_000 : 3_000 },
      appIndex: relay ?? registry,
      appArgs: relay
        ? abiCall("run(uint64,uint64,uint64)void", registry, id, dueRound)
        : abiCall("execute(uint64)uint64", id),
      boxes: [{ appIndex: registry, name: upkeepBoxName(id) }],
      foreignApps: relay ? [registry, target] : [target],
      note: algosdk.encodeUint64(dueRound),
    });
  }
}

process.on("disconnect", () => process.exit());
process.on("message", (message: Order | "cpu") => {
  const { user, system } = process.cpuUsage();
  process.send?.((user + system) / 1_000);
  if (message === "cpu") return;
  const baseline = new Baseline(message);
  void (message.name === "Serial loop" ? baseline.serialLoop() : baseline.bareScript());
});
