// The real pass and store on the simplest chain that fits the ports, so that a test is about the rules for runs.
import { NodeFault } from "../../../keeper/core/errors.ts";
import { Keeper } from "../../../keeper/core/keeper.ts";
import { ALERT_KINDS } from "../../../keeper/core/notices.ts";
import { everySchedule } from "../../../keeper/core/schedule.ts";
import { openStore } from "../../../keeper/store/store.ts";
import { nodeSqlite } from "../../support/sqlite.ts";

export const START_MS = Date.UTC(2027, 0, 4, 9, 0, 1);
export const FEE = 10n;

export function every(seconds: number) {
  return { trigger: { kind: "schedule", schedule: everySchedule(seconds * 1_000) } };
}

export const WEBHOOK = { trigger: { kind: "webhook", secret: "" }, graceMs: 86_400_000 };
export const EVENT = { trigger: { kind: "event", text: "Opened()" }, graceMs: 86_400_000 };
export const CODE = { code: { kind: "run", path: "job.ts", params: {}, secrets: [], timeoutMs: 30_000 } };

/**
 * A call is a plain object with a `name`. Each job is given as its settings, with two additions: `calls(run)`, and
 * `when(run)` for a condition.
 */
export class FakeChain {
  nowMs = START_MS;
  /** Under any other name, its flights pass for those of an earlier key. */
  signer = "keeper";
  blockMs = 2_000;
  leastGapMs = undefined;
  confirmations = 1;
  maxInFlight = 64;
  balance = 10n ** 9n;
  /** With less than this, the keeper can pay for nothing. */
  leastBalance = 0n;
  isHalted = false;
  isDown = false;
  /** The node takes each transaction, and passes none on. */
  losesSends = false;
  /** While this holds, a flight that is not mined cannot be cancelled either. */
  isUntraceable = false;
  /** Each takes a call, and gives the reason that it fails at that stage, if it does. */
  revertsInSimulation = (_call) => undefined;
  revertsWhenMined = (_call) => undefined;
  isHeldBack = (_call) => undefined;
  runCode = undefined;
  otherSignersJobs = {};
  askOtherSigners = undefined;
  /** Runs whenever the head is read. */
  onHead = (_context) => {};
  /** What has been mined: `{ job, key, call, height, timeMs, reverted }`. */
  mined = [];
  /** Events that the feed has yet to report. */
  events = [];
  logs = [];
  readonly sql;
  keeper: Keeper;
  #head = { height: 100, timeMs: START_MS - 1_000 };
  #slotMs = START_MS - 1_000;
  #pool = new Map();
  #receipts = new Map();
  #jobs;
  #settings;
  #serial = 0;

  constructor(jobs, settings = {}, sql = nodeSqlite()) {
    this.sql = sql;
    this.restart(jobs, settings);
  }

  /** A crash, or a deploy if it is given other jobs. */
  restart(jobs = this.#jobs, settings = this.#settings) {
    const configId = jobs === this.#jobs ? this.configId : String(++this.#serial);
    Object.assign(this, { configId });
    this.#jobs = jobs;
    this.#settings = settings;
    const defaults = {
      manual: false,
      graceMs: 600_000,
      catchUp: false,
      maxQueued: 2_000,
      skipOnRevert: false,
    };
    const clock = { nowMs: () => this.nowMs, sleep: async (ms) => this.pass(ms) };
    this.keeper = new Keeper({
      settings: {
        name: "fake",
        coin: { symbol: "C", decimals: 0 },
        alignSeconds: 60,
        requestBudget: 45,
        plan: "paid",
        minBalance: 0n,
        ours: [],
        ...settings,
      },
      jobs: Object.entries(jobs).map(([name, job]) => ({ name, ...defaults, ...job })),
      otherSignersJobs: Object.entries(this.otherSignersJobs).map(([name, job]) => ({
        name,
        ...defaults,
        ...job,
      })),
      askOtherSigners: this.askOtherSigners,
      configId,
      alerts: { kinds: ALERT_KINDS, hasChannel: false },
      openChain: (context) => this.#open(context),
      store: openStore(this.sql, clock).store,
      clock,
      fetch: async () => new Response(),
      runCode: (request) => this.runCode(request),
      wake: () => {},
      log: (event, fields) => this.logs.push({ event, ...fields }),
      redact: (text) => text,
    });
  }

  /** Time passes, with no keeper running. */
  pass(ms: number) {
    const untilMs = this.nowMs + ms;
    while (this.#slotMs + this.blockMs <= untilMs) {
      this.#slotMs += this.blockMs;
      if (!this.isHalted) this.#mine();
    }
    this.nowMs = untilMs;
  }

  /** Runs the keeper as its alarm would, for this long or until `isDone`. */
  async run(seconds: number, isDone = () => false) {
    const endMs = this.nowMs + seconds * 1_000;
    for (let passes = 0; this.nowMs < endMs && !isDone(); passes++) {
      if (passes > seconds * 20 + 200) throw new Error("the keeper is in a hot loop");
      await this.keeper.tick();
      // A job's code answers in a later turn.
      await new Promise(setImmediate);
      if (!isDone()) this.pass(Math.min(this.keeper.wakeAtMs(), endMs) - this.nowMs);
    }
    const bug = this.logs.find(({ event, stack }) => stack || event === "pass_failed");
    if (bug) throw new Error(bug.stack ?? bug.reason);
  }

  ran(job?: string) {
    return this.mined.filter((tx) => !tx.reverted && tx.job === (job ?? tx.job));
  }

  history(outcome: string) {
    return this.keeper
      .history({ limit: 10_000 })
      .filter((entry) => entry.outcome === outcome)
      .reverse();
  }

  alerts(kind: string) {
    return this.logs.filter((line) => line.event === "alert" && line.kind === kind);
  }

  #mine() {
    this.#head = { height: this.#head.height + 1, timeMs: this.#slotMs };
    for (const [id, { occurrences, signed }] of this.#pool) {
      const [{ task: job, key }] = occurrences;
      const tx = { job, key, call: signed, ...this.#head, reverted: this.revertsWhenMined(signed) };
      this.balance -= FEE + (tx.reverted ? 0n : (signed.value ?? 0n));
      this.mined.push(tx);
      this.#receipts.set(id, tx);
    }
    this.#pool.clear();
  }

  #open(context) {
    const seen = context.state("fake head", () => ({}));
    const head = async () => {
      await this.onHead(context);
      if (this.isDown) throw new NodeFault("node 1: HTTP 503");
      return Object.assign(seen, this.#head, { seenAtMs: this.nowMs });
    };
    const expectedAtMs = (height) =>
      Math.max(seen.timeMs + (height - seen.height) * this.blockMs, seen.seenAtMs + 500) || this.nowMs;
    const hasEvents = Object.values(this.#jobs).some(({ trigger }) => trigger.kind === "event");
    const feed = context.state("fake feed", () => ({ height: 0, read: 0 }));
    return {
      kind: "fake",
      heightName: "block",
      address: "keeper",
      clock: {
        lastHead: () => (seen.height ? seen : undefined),
        head,
        timeMs: async () => (await head()).timeMs,
        expectedAtMs,
        waitFromMs: expectedAtMs,
        waitFor: head,
        leastGapMs: this.leastGapMs,
      },
      simulator: {
        balance: async () => (await head()) && { balance: this.balance, spendable: this.balance },
        simulate: async (work) => this.#simulate(work),
      },
      sender: this.#settings.missingSecret ? undefined : this.#sender(context, head, expectedAtMs, seen),
      actions: this.#actions(),
      events:
        (hasEvents && {
          nextAt: () => (feed.height ? { height: feed.height + 1 } : { timeMs: 0 }),
          read: async () => {
            feed.height = (await head()).height;
            const runs = this.events.slice(feed.read).map(([job, key]) => ({
              job,
              key,
              dueMs: this.#head.timeMs,
              trigger: { kind: "event", event: { id: key } },
            }));
            feed.read = this.events.length;
            return { runs, gaps: [] };
          },
        }) ||
        undefined,
      transfers: { reserve: { least: this.leastBalance, usual: 0n } },
    };
  }

  #actions() {
    return {
      describe: (name) => {
        const { when, fingerprint = "1" } = this.#jobs[name];
        return { target: "t", call: name, condition: when && "when()", fingerprint };
      },
      decide: async (runs) =>
        runs.map((run) => {
          const { when = () => true, calls = () => [{ name: run.job }], amounts } = this.#jobs[run.job];
          return when(run)
            ? { run, kind: "send", calls: calls(run), amounts: amounts?.(run) }
            : { run, kind: "skip" };
        }),
      accept: (run, calls) =>
        calls.some(({ name }) => name === "forbidden")
          ? {
              run,
              kind: "failed",
              failure: { kind: "check_failed", cause: "task", reason: "allow has no such call" },
            }
          : { run, kind: "send", calls },
    };
  }

  #simulate(work) {
    const simulation = { txs: [], failedAttempts: [] };
    for (const { occurrences, call } of work) {
      const [reverted, held] = [this.revertsInSimulation(call), this.isHeldBack(call)];
      const cost = FEE + (call.value ?? 0n);
      const failure = reverted
        ? { kind: "simulation_reverted", cause: "target", reason: reverted }
        : { kind: "not_sent", cause: "keeper", reason: held };
      if (reverted || held) simulation.failedAttempts.push({ occurrence: occurrences[0], failure });
      else simulation.txs.push({ occurrences, payload: call, cost, risk: cost });
    }
    return simulation;
  }

  #sender(context, head, expectedAtMs, seen) {
    const tracked = context.state("fake tracking", () => ({ height: 0 }));
    return {
      room: () => Math.max(0, this.maxInFlight - context.flights().filter(({ mined }) => !mined).length),
      sign: async (txs, scope) =>
        txs.map(({ occurrences, payload: signed, risk }) => {
          const id = `tx${++this.#serial}`;
          tracked.height = seen.height;
          return {
            id,
            signer: this.signer,
            scope,
            occurrences,
            txIds: [id],
            signed,
            risk,
            signedAtMs: this.nowMs,
            mined: false,
          };
        }),
      send: async (flights) => {
        if (this.losesSends) return [];
        for (const flight of flights) if (!this.#receipts.has(flight.id)) this.#pool.set(flight.id, flight);
        return [];
      },
      trackAt: () => ({ timeMs: seen.height > tracked.height ? 0 : expectedAtMs(tracked.height + 1) }),
      track: async (flights, wanted) => {
        tracked.height = (await head()).height;
        return flights.flatMap((flight) => this.#updateOf(flight, wanted(flight)));
      },
    };
  }

  #updateOf(flight, isWanted) {
    const [tx, txId] = [this.#receipts.get(flight.id), flight.id];
    if (!tx && (isWanted || this.isUntraceable)) return [];
    if (!tx) {
      this.#pool.delete(txId);
      return {
        status: "failed",
        flight,
        fee: 0n,
        failure: { kind: "dropped", cause: "keeper", reason: "cancelled", txId },
      };
    }
    if (this.#head.height - tx.height + 1 < this.confirmations) {
      return flight.mined ? [] : { status: "pending", flight: { ...flight, mined: true }, resend: false };
    }
    if (tx.reverted) {
      return {
        status: "failed",
        flight,
        fee: FEE,
        failure: { kind: "reverted", cause: "target", reason: tx.reverted, txId },
      };
    }
    const receipt = {
      txId,
      height: tx.height,
      timeMs: tx.timeMs,
      fee: FEE,
      value: flight.signed.value ?? 0n,
    };
    return { status: "confirmed", flight, receipt };
  }
}
