import type { AlgorandConfig } from "../../../config/types.ts";
import { BudgetSpent } from "../../../core/errors.ts";
import type { PreparedTx, Simulation } from "../../../core/ports/simulator.ts";
import type { Failure, Work } from "../../../core/ports/work.ts";
import { inParallel } from "../../parallel.ts";
import { classifySimulation } from "../failures.ts";
import type { Algod } from "../node/algod.ts";
import type { Simulated } from "../node/replies.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import { type Call, type Draft, isRelayed, type Payload } from "../types.ts";
import { draftsOf, fitAlone, mayLackOpcodes, type Try } from "./alone.ts";
import { opcodesBorrowed, surcharge } from "./costs.ts";
import { merge, price } from "./price.ts";
import { attach } from "./references.ts";
import { plainExecute, rehearse } from "./rehearsal.ts";
import { type Payer, simulateGroup } from "./simulate-group.ts";

/** After this many refusals by the registry itself, a rival has probably been by, and one listing will show it. */
const REFUSALS_BEFORE_LISTING = 5;

type Group = Work<Call>[];

/** Turns a batch of work into groups that are ready to sign. A group that fails in simulation is split and tried again. */
export class GroupBuilder {
  readonly #algod: Algod;
  readonly #payer: Payer;
  readonly #config: AlgorandConfig;
  readonly #result: Simulation<Payload> = { txs: [], failedAttempts: [] };
  /** One request is held back to send each group that is ready or being tried. */
  #requestsLeft: number;
  #registryRefusals = 0;

  constructor(algod: Algod, payer: Payer, config: AlgorandConfig, requests: number) {
    this.#algod = algod;
    this.#payer = payer;
    this.#config = config;
    this.#requestsLeft = requests;
  }

  async build(work: Work<Call>[]): Promise<Simulation<Payload>> {
    // A group is atomic, so it is worth its risk only in a crowd, or when single sends would not fit the budget.
    const fitsSingly = 2 * work.length <= this.#requestsLeft;
    const groups = intoGroups(work, (item) => isKnownPlain(item) || !fitsSingly);
    const { errors } = await inParallel(groups, (group) => this.#split(group));
    const { txs, failedAttempts } = this.#result;
    if (errors.length > 0 && txs.length + failedAttempts.length === 0) throw errors[0];

    const places = new Map(work.map((item, index) => [item.occurrences[0], index]));
    txs.sort((a, b) => (places.get(a.occurrences[0]) ?? 0) - (places.get(b.occurrences[0]) ?? 0));
    return this.#result;
  }

  /** What a split leaves is tried next, so that the best-paying work is finished before the rest is begun. */
  async #split(group: Group): Promise<void> {
    if (group.length === 0 || this.#registryRefusals >= REFUSALS_BEFORE_LISTING) return;
    this.#spend();
    let parts: Group[];
    try {
      const [only] = group;
      if (only && group.length === 1) parts = await this.#tryAlone(only);
      else parts = group.every(isKnownPlain) ? this.#takeAsRehearsed(group) : await this.#tryTogether(group);
    } finally {
      this.#requestsLeft += 1;
    }
    for (const part of parts) await this.#split(part);
  }

  async #tryAlone(work: Work<Call>): Promise<Group[]> {
    const drafts = draftsOf(work);
    const first = await this.#attempt(drafts);
    if (work.occurrences.length === 1) {
      const fitted = await fitAlone(drafts, first, this.#attempt, this.#payer.sender.toString());
      if ("cause" in fitted) return this.#refuse(work, fitted);
      if (fitted.simulated.failure) return this.#refuse(work, this.#cause(work, fitted.simulated));
      const priced = this.#price(work, fitted.drafts, fitted.simulated);
      return "cause" in priced ? this.#refuse(work, priced) : this.#accept(priced);
    }

    // These are replays of one upkeep. Those before the first that fails are sent, or else the first alone.
    if (first.failure) return [[firstOccurrences(work, Math.max(1, first.failure.path[0] ?? 0))]];
    const attached = attach(drafts, first);
    const priced = attached.unplaced === 0 ? this.#price(work, attached.drafts, first) : undefined;
    return priced && !("cause" in priced) ? this.#accept(priced) : [[firstOccurrences(work, 1)]];
  }

  async #tryTogether(group: Group): Promise<Group[]> {
    const owners = group.flatMap((work) => work.occurrences.map(() => work));
    const drafts = group.flatMap(draftsOf);
    const simulated = await this.#attempt(drafts);
    if (simulated.failure) return this.#splitAtFailure(group, owners, simulated);

    // References and surcharges are reported for the whole group, so halving the group finds whose they are.
    const attached = attach(drafts, simulated);
    if (attached.unplaced > 0 || surcharge(simulated, this.#payer.params) > 0n) {
      return [group.slice(0, group.length >> 1), group.slice(group.length >> 1)];
    }

    const txs = new Map<Work<Call>, PreparedTx<Payload>>();
    for (const work of group) {
      const own = <Item>(items: Item[]) => items.filter((_, index) => owners[index] === work);
      const members = own(simulated.members);
      const priced = this.#price(work, own(attached.drafts), { ...simulated, members, usage: undefined });
      if (!("cause" in priced) && opcodesBorrowed(members) <= 0) txs.set(work, priced);
    }
    return this.#acceptIfWhole(group, txs);
  }

  #takeAsRehearsed(group: Group): Group[] {
    const txs = new Map<Work<Call>, PreparedTx<Payload>>();
    for (const work of group) {
      const members = (work.call.execution?.pays ?? []).map(plainExecute);
      const priced = price(
        { work, drafts: draftsOf(work), members, surcharge: 0n },
        this.#payer,
        this.#config,
      );
      if (!("cause" in priced)) txs.set(work, priced);
    }
    return this.#acceptIfWhole(group, txs);
  }

  /** Work that does not cover its fee, or that runs on its neighbours' opcodes, has no transaction, and is priced alone. */
  #acceptIfWhole(group: Group, txs: Map<Work<Call>, PreparedTx<Payload>>): Group[] {
    if (txs.size === group.length) return this.#accept(merge([...txs.values()]));
    return [[...txs.keys()], ...group.filter((work) => !txs.has(work)).map((work) => [work])];
  }

  /** The member that fails need not be the one at fault, unless nothing came before it. */
  #splitAtFailure(group: Group, owners: Group, simulated: Simulated): Group[] {
    const failedAt = Math.min(simulated.failure?.path[0] ?? 0, owners.length - 1);
    const place = new Set(owners.slice(0, failedAt + 1)).size - 1;
    const [before, suspects, after] = [
      group.slice(0, place),
      group.slice(place, place + 1),
      group.slice(place + 1),
    ];
    const [suspect] = suspects;
    const isCertain = suspect && failedAt === 0 && !mayLackOpcodes(simulated);
    return [
      before,
      ...(isCertain ? this.#refuse(suspect, this.#cause(suspect, simulated)) : [suspects]),
      after,
    ];
  }

  readonly #attempt: Try = (drafts, options) => {
    const simulate = (payer: Payer, group: Draft[]) => {
      this.#spend();
      return simulateGroup(this.#algod, payer, group, options);
    };
    return isRelayed(drafts) ? rehearse(drafts, this.#payer, simulate) : simulate(this.#payer, drafts);
  };

  #spend(): void {
    if (this.#requestsLeft <= 0) throw new BudgetSpent("the rest of the budget is needed for sending");
    this.#requestsLeft -= 1;
  }

  #cause({ call }: Work<Call>, simulated: Simulated): Failure {
    if (simulated.round + 1 < (call.fromRound ?? 0)) {
      return { kind: "not_sent", cause: "keeper", reason: `the node is behind, at round ${simulated.round}` };
    }
    return classifySimulation(simulated, this.#payer.sender.toString());
  }

  #price(work: Work<Call>, drafts: Draft[], simulated: Simulated): PreparedTx<Payload> | Failure {
    const extra = surcharge(simulated, this.#payer.params);
    return price({ work, drafts, members: simulated.members, surcharge: extra }, this.#payer, this.#config);
  }

  #accept(tx: PreparedTx<Payload>): Group[] {
    this.#result.txs.push(tx);
    if (this.#config.key) this.#requestsLeft -= 1;
    return [];
  }

  #refuse({ occurrences, call }: Work<Call>, failure: Failure): Group[] {
    if (call.execution && failure.cause === "task" && failure.kind !== "unprofitable")
      this.#registryRefusals += 1;
    this.#result.failedAttempts.push(...occurrences.map((occurrence) => ({ occurrence, failure })));
    return [];
  }
}

function isKnownPlain({ call }: Work<Call>): boolean {
  return call.execution?.isKnownPlain === true;
}

/** Fills groups in order, each with work that is tried in the same way. Work that may not share one gets its own. */
function intoGroups(work: Work<Call>[], shouldShare: (item: Work<Call>) => boolean): Group[] {
  const groups: Group[] = [];
  const filling = new Map<string, { group: Group; room: number }>();
  for (const item of work) {
    if (!item.call.execution?.mayShareGroup || !shouldShare(item)) {
      groups.push([item]);
      continue;
    }
    const way = isRelayed(draftsOf(item)) ? "relayed" : isKnownPlain(item) ? "rehearsed" : "simulated";
    let open = filling.get(way);
    if (!open || item.occurrences.length > open.room) {
      open = { group: [], room: MAX_GROUP_SIZE };
      filling.set(way, open);
      groups.push(open.group);
    }
    open.group.push(item);
    open.room -= item.occurrences.length;
  }
  return groups;
}

function firstOccurrences({ occurrences, call }: Work<Call>, count: number): Work<Call> {
  const execution = call.execution && { ...call.execution, pays: call.execution.pays.slice(0, count) };
  return {
    occurrences: occurrences.slice(0, Math.min(count, occurrences.length - 1)),
    call: { ...call, execution },
  };
}
