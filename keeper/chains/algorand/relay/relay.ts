import { encodeUint64, getApplicationAddress } from "algosdk";
import { min } from "../../../core/bigints.ts";
import type { Prepared } from "../../../core/ports/source.ts";
import type { Work } from "../../../core/ports/work.ts";
import { inParallel } from "../../parallel.ts";
import { occurrenceOf, referencesOf } from "../registry/execution.ts";
import type { Reader } from "../registry/reader.ts";
import type { Registry } from "../registry/registry.ts";
import { hasHead, mayShareGroup, type Row } from "../registry/table.ts";
import type { Upkeep } from "../registry/upkeep.ts";
import type { Call } from "../types.ts";
import { RUN_SELECTOR } from "./contract.ts";
import { RelayStanding } from "./standing.ts";

/** In µALGO: the relay, `execute`, the target, the payout, and passing the payout on. */
const LEAST_COST = 5_000n;
/** With fewer requests than this, a pass could not read, rehearse and send even one upkeep. */
const LEAST_REQUESTS = 6;

/** Who can receive a bonus asset. */
type Receiver = "relay" | "keeper" | "neither";

/** Prepares the calls that land an upkeep in its due round, by way of the keeper's relay. */
export class Relay {
  readonly standing: RelayStanding;
  readonly #registry: Registry;
  readonly #reader: Reader;

  constructor(id: bigint, registry: Registry, reader: Reader) {
    this.standing = new RelayStanding(id, registry);
    this.#registry = registry;
    this.#reader = reader;
  }

  /** Whether the upkeep's fee could pay for the relay. Its rehearsal may yet show that it costs more. */
  suits(upkeep: Upkeep): boolean {
    const { maxFee, minProfit } = this.#registry.config;
    return (
      maxFee >= LEAST_COST &&
      upkeep.feeAt(upkeep.nextRound) >= LEAST_COST + minProfit &&
      this.standing.isUsable
    );
  }

  /** Takes the rows whose relay call must go now. An upkeep that cannot be relayed waits for its plain `execute`. */
  async prepare(offered: Row[]): Promise<Prepared<Call>> {
    const { table, context, config } = this.#registry;
    const prepared: Prepared<Call> = { work: [], failedAttempts: [] };
    const ids = offered.filter((row) => this.#isTimeFor(row)).map(({ upkeep }) => upkeep.id);
    if (ids.length === 0 || context.budget.requestsLeft() < LEAST_REQUESTS) return prepared;

    const callArgs = await this.#reader.callArgsOf(ids);
    const rows = ids.flatMap((id) => table.get(id) ?? []).filter((row) => this.#isTimeFor(row));
    const receivers = await this.#receiversOfBonuses(rows);
    let atRisk = 0n;
    for (const row of rows) {
      const { upkeep } = row;
      const args = callArgs.get(upkeep.id);
      const receiver = upkeep.hasFundedBonus ? receivers.get(upkeep.feeAsset) : "neither";
      const mostCost = min(upkeep.feeAt(upkeep.nextRound), config.maxFee);
      const skip = (reason: string) =>
        prepared.failedAttempts.push({
          occurrence: occurrenceOf(upkeep, { isRelayed: true }),
          failure: { kind: "not_sent", cause: "keeper", reason },
        });
      if (!args || !receiver) skip("it could not be read in time");
      else if (receiver === "keeper")
        skip(`the relay has not opted in to its bonus, asset ${upkeep.feeAsset}`);
      else if (!context.budget.affords(atRisk + mostCost))
        skip("daily_spend has no room for what it could lose");
      else {
        atRisk += mostCost;
        prepared.work.push(this.#work(row, args, receiver === "relay" ? upkeep.assetFee : 0n));
      }
    }
    return prepared;
  }

  #isTimeFor(row: Row): boolean {
    const { upkeep } = row;
    const isNow = this.#registry.algod.rounds.height === upkeep.nextRound - 2;
    return isNow && hasHead(row) && !upkeep.isStarved && this.suits(upkeep);
  }

  #work(row: Row, callArgs: Uint8Array[], bonus: bigint): Work<Call> {
    const { appId } = this.#registry;
    const { id, target, nextRound } = row.upkeep;
    const pays = row.upkeep.feeAt(nextRound);
    const references = referencesOf(appId, row.upkeep);
    return {
      occurrences: [occurrenceOf(row.upkeep, { isRelayed: true })],
      call: {
        bodies: [
          {
            type: "call",
            appId: this.standing.id,
            appArgs: [RUN_SELECTOR, ...[appId, id, nextRound].map(encodeUint64)],
            references: { ...references, apps: [appId, ...references.apps] },
            rehearsal: { caller: getApplicationAddress(appId).toString(), target, callArgs, pays, bonus },
          },
        ],
        // The plain `execute` has another lease, so that it can follow a call that did nothing.
        leases: [`edgekeeper relay ${appId} ${id} ${nextRound}`],
        fromRound: nextRound - 1,
        execution: { pays: [pays], mayShareGroup: mayShareGroup(row) },
      },
    };
  }

  /** Anyone can name an asset, so the lookups take only a share of the budget. */
  async #receiversOfBonuses(rows: Row[]): Promise<Map<bigint, Receiver>> {
    const { algod, address = "", context } = this.#registry;
    const assets = new Set(rows.flatMap(({ upkeep }) => (upkeep.hasFundedBonus ? [upkeep.feeAsset] : [])));
    const affordable = [...assets].slice(0, context.budget.requestsFor("Algorand lookups") >> 1);
    const { results } = await inParallel(affordable, async (asset): Promise<Receiver> => {
      if (await algod.holds(this.standing.address, asset)) return "relay";
      return (await algod.holds(address, asset)) ? "keeper" : "neither";
    });
    return results;
  }
}
