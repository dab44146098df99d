import { Buffer } from "node:buffer";
import { encodeAddress } from "algosdk";
import { withInners } from "../node/block.ts";
import { EXECUTE_SELECTOR, type Registry } from "./registry.ts";
import type { Upkeep } from "./upkeep.ts";

/** A block can be megabytes long, and the winner's name is only a courtesy. */
const BLOCKS_PER_PASS = 4;
/** `cancel(uint64)uint64` */
const CANCEL_SELECTOR = Buffer.from("36966bf8", "hex");

type RegistryCall = { appId: bigint; appArgs: Uint8Array[] };

/** Finds who got to an upkeep before the keeper, from algod alone. Its methods never throw. */
export class Winners {
  readonly #registry: Registry;
  readonly #blocks = new Map<number, Promise<Map<bigint, string>>>();
  readonly #pools = new Map<string, Promise<RegistryCall[]>>();

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  /** Who ran the upkeep in this round. Returns undefined if that cannot be found out cheaply. */
  async of(id: bigint, round: number): Promise<string | undefined> {
    if (!this.#blocks.has(round) && this.#blocks.size < BLOCKS_PER_PASS && this.#isAffordable) {
      this.#blocks.set(
        round,
        this.#executionsIn(round).catch(() => new Map()),
      );
    }
    return (await this.#blocks.get(round))?.get(id);
  }

  /** Whether the creator's `cancel` is waiting in the node's pool, where no simulation can see it. */
  async isBeingCancelled({ id, creator }: Upkeep): Promise<boolean> {
    if (!this.#pools.has(creator) && this.#isAffordable) {
      this.#pools.set(
        creator,
        this.#registry.algod.pooledCallsFrom(creator).catch(() => []),
      );
    }
    const pooled = (await this.#pools.get(creator)) ?? [];
    return pooled.some((call) => this.#upkeepCalled(call, CANCEL_SELECTOR) === id);
  }

  get #isAffordable(): boolean {
    return this.#registry.context.budget.requestsFor("details of rivals' runs") > 0;
  }

  /** A rival may call the registry from an app of its own, so inner transactions count. */
  async #executionsIn(round: number): Promise<Map<bigint, string>> {
    const block = await this.#registry.algod.blockIfServed(round);
    return new Map(
      block?.transactions.flatMap(withInners).flatMap((call) => {
        const id = this.#upkeepCalled(call, EXECUTE_SELECTOR);
        return id === undefined ? [] : [[id, encodeAddress(call.sender)]];
      }),
    );
  }

  #upkeepCalled({ appId, appArgs: [selector, id] }: RegistryCall, method: Buffer): bigint | undefined {
    const isMatch = appId === this.#registry.appId && selector && method.equals(selector) && id?.length === 8;
    return isMatch ? Buffer.from(id).readBigUInt64BE() : undefined;
  }
}
