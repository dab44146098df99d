import { evmChain } from "../../../keeper/chains/evm/index.ts";
import { loadConfig } from "../../../keeper/config/load.ts";
import { requestsKept } from "../../../keeper/core/budget.ts";
import { BudgetSpent } from "../../../keeper/core/errors.ts";
import { networkToml } from "./scene.ts";

/** The EVM ports with no pass around them, so that a test can take one step at a time, and skip ahead. */
export class Rig {
  flights = new Map();
  /** The flights that have ended. */
  ended = [];
  events = [];
  pauses = [];
  aheadMs = 0;
  /** By the last chain that was opened. */
  requests = 0;
  mostAtOnce = 0;
  budget = 45;
  affords = (_amount: bigint) => true;
  readonly #memos = new Map();
  #open;

  constructor(scene, options = {}) {
    this.configure(scene, options);
  }

  /** As a deploy does: the stored state stays. */
  configure({ key, proxy }, { rpc = [proxy.url], settings = "", jobs = {}, chainId = 31337 } = {}) {
    const config = loadConfig(networkToml("rig", { rpc, settings, jobs }), { KEY_rig: key });
    this.#open = evmChain({ ...config.networks[0], chainId });
    this.jobs = Object.keys(jobs);
  }

  /** A chain for one pass. */
  open() {
    this.requests = 0;
    let atOnce = 0;
    const state = (name, initial) => this.#memos.get(name) ?? this.#memos.set(name, initial()).get(name);
    return this.#open({
      clock: { nowMs: () => this.nowMs(), sleep: async (ms) => this.skip(ms) },
      log: (event, fields) => this.events.push({ event, ...fields }),
      budget: {
        requestsLeft: () => this.budget - this.requests,
        keptBy: (use) => requestsKept(use, this.budget - this.requests),
        timeLeftMs: () => 60_000,
        affords: (amount) => this.affords(amount),
      },
      fetch: async (url, init) => {
        if (this.requests >= this.budget) throw new BudgetSpent();
        this.requests += 1;
        this.mostAtOnce = Math.max(this.mostAtOnce, ++atOnce);
        return fetch(url, init).finally(() => atOnce--);
      },
      state,
      largeState: state,
      flights: () => [...this.flights.values()],
      pauseJobs: (reason) => this.pauses.push(reason),
      clean: (text) => text,
    });
  }

  skip(ms) {
    this.aheadMs += ms;
  }

  nowMs() {
    return Date.now() + this.aheadMs;
  }

  /** Each job's answer, by name. */
  async check(jobs = this.jobs, chain = this.open()) {
    const checks = await chain.actions.decide(
      jobs.map((job) => ({ job, key: "0", dueMs: 0, trigger: { kind: "schedule" } })),
    );
    return Object.fromEntries(checks.map((check) => [check.run.job, check]));
  }

  async simulate(jobs = this.jobs, chain = this.open()) {
    const due = Object.values(await this.check(jobs, chain)).filter(({ kind }) => kind === "send");
    return chain.simulator.simulate(
      due.map(({ run, calls }) => ({ occurrences: [{ task: run.job }], call: calls[0] })),
    );
  }

  /** Checks, simulates, signs and sends. */
  async send(jobs = this.jobs) {
    const chain = this.open();
    const flights = await chain.sender.sign((await this.simulate(jobs, chain)).txs, "jobs");
    for (const flight of flights) this.flights.set(flight.id, flight);
    this.#store(await chain.sender.send(flights));
    return flights;
  }

  /** Tracks, and resends what it is told to. */
  async track(wanted = (_flight) => true) {
    const { sender } = this.open();
    const updates = await sender.track([...this.flights.values()], wanted);
    this.#store(updates);
    this.#store(await sender.send(updates.filter(({ resend }) => resend).map(({ flight }) => flight)));
    return updates;
  }

  #store(updates) {
    for (const update of updates) {
      if (update.status === "pending") this.flights.set(update.flight.id, update.flight);
      else if (this.flights.delete(update.flight.id)) this.ended.push(update);
    }
  }
}
