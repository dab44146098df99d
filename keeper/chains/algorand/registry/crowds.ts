import { getApplicationAddress } from "algosdk";
import { sum } from "../../../core/bigints.ts";
import { SECOND_MS } from "../../../core/time.ts";
import { inParallel } from "../../parallel.ts";
import { OPCODES_PER_CALL } from "../padding.ts";
import { surcharge } from "../simulator/costs.ts";
import { payerOf, simulateGroup } from "../simulator/simulate-group.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import { type Draft, NO_REFERENCES } from "../types.ts";
import type { Reader } from "./reader.ts";
import type { Registry } from "./registry.ts";
import { hasHead, MARK, mayShareGroup } from "./table.ts";
import type { Upkeep } from "./upkeep.ts";

/** About as many upkeeps as can be both simulated and sent in half a round. */
const LARGEST_SIMULATED_IN_TIME = 400;
/** About as many as can be sent in one round. */
const REHEARSALS_PER_SCAN = 2_000;
/** A crowd that is due sooner than this would only be held up by its rehearsal. */
const LEAST_ROUNDS_AHEAD = 3;

/**
 * An `execute` cannot be simulated until the round in which it must be sent, and one round is too short to do both
 * for a crowd of upkeeps. So a scan rehearses their targets beforehand, and marks those that need nothing more than a
 * plain `execute` gives. If one has changed since, the pool refuses its group at no cost.
 */
export class Crowds {
  readonly #registry: Registry;
  readonly #reader: Reader;
  readonly #progress: { rehearsalsLeft: number };

  constructor(registry: Registry, reader: Reader) {
    this.#registry = registry;
    this.#reader = reader;
    this.#progress = registry.context.state("arcron crowds", () => ({ rehearsalsLeft: 0 }), registry.scope);
  }

  /** Whether an earlier pass has left rehearsals for this one. */
  get isUnderWay(): boolean {
    return this.#progress.rehearsalsLeft > 0;
  }

  async rehearse(): Promise<"whole" | "partial"> {
    const { context, table } = this.#registry;
    const allowed = this.#progress.rehearsalsLeft || REHEARSALS_PER_SCAN;
    const waiting = this.#waiting().slice(0, allowed);
    const ids = waiting.slice(0, Math.max(1, context.budget.requestsFor("scan")) * MAX_GROUP_SIZE);
    this.#progress.rehearsalsLeft = ids.length < waiting.length ? allowed - ids.length : 0;
    if (ids.length === 0) return "whole";

    // Each is marked first, so that a rehearsal that fails is not made again.
    for (const id of ids) table.mark(id, MARK.rehearsed);
    const callArgs = [...(await this.#reader.callArgsOf(ids))];
    const groups = Map.groupBy(callArgs, (_, index) => Math.floor(index / MAX_GROUP_SIZE));
    await inParallel([...groups.values()], (group) => this.#rehearseGroup(group));
    return this.isUnderWay ? "partial" : "whole";
  }

  /** The upkeeps that fall due in a crowd before the next scan could rehearse them, soonest first. */
  #waiting(): bigint[] {
    const { table, algod, config } = this.#registry;
    const fromRound = algod.rounds.height + LEAST_ROUNDS_AHEAD;
    const throughRound = fromRound + Math.ceil((config.alignSeconds * SECOND_MS) / algod.rounds.roundMs);
    const soon = [];
    for (const row of table.rows()) {
      const { nextRound, isStarved } = row.upkeep;
      if (nextRound >= fromRound && nextRound <= throughRound && hasHead(row) && !isStarved) soon.push(row);
    }
    return [...Map.groupBy(soon, ({ upkeep }) => upkeep.nextRound)]
      .filter(([, rows]) => rows.length > LARGEST_SIMULATED_IN_TIME)
      .sort(([a], [b]) => a - b)
      .flatMap(([, rows]) => rows)
      .filter((row) => !(row.marks & MARK.rehearsed) && mayShareGroup(row) && !row.upkeep.hasFundedBonus)
      .map(({ upkeep }) => upkeep.id);
  }

  /** A group that fails, or that needs references, is left to be simulated when it is due. */
  async #rehearseGroup(group: [id: bigint, callArgs: Uint8Array[]][]): Promise<void> {
    const { algod, appId, table } = this.#registry;
    const calls = group.flatMap(([id, callArgs]) => {
      const upkeep = table.get(id)?.upkeep;
      return upkeep ? { upkeep, draft: directCall(upkeep, callArgs) } : [];
    });
    const spendable = sum(calls.map(({ upkeep }) => upkeep.fee));
    const payer = await payerOf(algod, getApplicationAddress(appId).toString(), { spendable });
    const drafts = calls.map(({ draft }) => draft);
    const simulated = await simulateGroup(algod, payer, drafts);
    if (simulated.failure || simulated.unnamed || surcharge(simulated, payer.params) > 0n) return;
    for (const [index, { upkeep }] of calls.entries()) {
      const { effects, opcodes = 0, unnamed } = simulated.members[index] ?? {};
      const isPlain = effects?.inners.length === 0 && opcodes <= OPCODES_PER_CALL && !unnamed;
      if (isPlain) table.mark(upkeep.id, MARK.plain);
    }
  }
}

function directCall({ target }: Upkeep, appArgs: Uint8Array[]): Draft {
  return { body: { type: "call", appId: target, appArgs, references: NO_REFERENCES }, fee: 0n };
}
