import { Buffer } from "node:buffer";
import { encodeAddress, IntDecoding, msgpackRawDecodeAsMap } from "algosdk";
import { EXECUTE_SELECTOR, type Registry } from "./registry.ts";

/** A block can be megabytes, and a name is only a courtesy. */
const BLOCKS_PER_PASS = 4;

/** Who ran an upkeep, from the block itself, so that no indexer is needed. */
export class Winners {
  readonly #registry: Registry;
  readonly #blocks = new Map<number, Promise<Map<bigint, string>>>();

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  /** Never throws: nothing, if it cannot be found out cheaply. */
  async of(id: bigint, round: number): Promise<string | undefined> {
    const isAffordable = this.#registry.context.budget.requestsFor("details of rivals' runs") > 0;
    if (!this.#blocks.has(round) && this.#blocks.size < BLOCKS_PER_PASS && isAffordable) {
      this.#blocks.set(
        round,
        this.#read(round).catch(() => new Map()),
      );
    }
    return (await this.#blocks.get(round))?.get(id);
  }

  async #read(round: number): Promise<Map<bigint, string>> {
    const bytes = await this.#registry.algod.block(round);
    const reply = bytes && msgpackRawDecodeAsMap(bytes, { intDecoding: IntDecoding.BIGINT });
    return new Map(this.#executions(field(field(reply, "block"), "txns")));
  }

  /** A rival may call the registry from an app of its own, so inner transactions count. */
  *#executions(transactions: unknown): Iterable<[id: bigint, sender: string]> {
    for (const signed of Array.isArray(transactions) ? transactions : []) {
      const txn = field(signed, "txn");
      const [args, sender] = [field(txn, "apaa"), field(txn, "snd")];
      const [selector, id] = Array.isArray(args) ? args : [];
      const isExecute =
        field(txn, "apid") === this.#registry.appId && id && EXECUTE_SELECTOR.equals(selector);
      if (isExecute && sender instanceof Uint8Array)
        yield [Buffer.from(id).readBigUInt64BE(), encodeAddress(sender)];
      yield* this.#executions(field(field(signed, "dt"), "itx"));
    }
  }
}

function field(map: unknown, key: string): unknown {
  return map instanceof Map ? map.get(key) : undefined;
}
