import { createHash } from "node:crypto";
import { decode } from "../../keeper/store/codec.ts";
import { checkAlert } from "./checks/alerts.ts";
import { FALSE_HEIGHTS, heightOf } from "./checks/heights.ts";
import { checkNotPaused } from "./checks/pauses.ts";
import type { Excuses } from "./excuses.ts";
import type { Facts } from "./facts.ts";
import { KMS_CREDENTIALS } from "./kms.ts";
import { HOOK_SECRET, NODE_PATH, NODE_TOKEN, type Part, type Signer, WEBHOOK } from "./plan.ts";
import type { Time } from "./time.ts";
import type { Transaction, Truth, World } from "./world.ts";

/** Several times what a busy minute needs. A loop that waits for nothing passes it within a second. */
const MAX_WAKES_A_MINUTE = 200;
/** How long one answer of a node may serve a pass. */
const ANSWER_KEPT_MS = 30_000;
/** The keeper reports a mistake of its own as a node's fault when it happens while a reply is being read. */
const OUR_OWN_MISTAKE = /Cannot (read|convert|mix|destructure)|is not (a function|iterable|defined)/;

/** A transaction of the keeper's, as it was first stored. */
interface Signing {
  task?: string;
  key?: string;
  purpose?: Transaction["purpose"];
  /** By the keeper's clock. */
  signedAtMs: number;
  plan: Part;
}

/** Sees all that leaves the keeper, and holds it to the rules that must hold at every moment. */
export class Witness {
  /** The first rule that was broken. */
  violation?: { check: string; detail: string };
  readonly time: Time;
  readonly facts: Facts;
  readonly excuses: Excuses;
  readonly world: World;
  /** By transaction id. */
  readonly signings = new Map<string, Signing>();
  /** Ids of the alerts that were stored and that no webhook has accepted, with when they were made. */
  readonly undelivered = new Map<string, { atMs: number; signer: Signer }>();
  /** Every alert that was stored, oldest first. */
  readonly alerts = [];
  /** The log lines that say how a job's run ended, with the true time of each. */
  readonly records = [];
  /** The webhooks and runs by hand that the keeper has acknowledged. */
  readonly accepted: { job: string; item: number; atMs: number }[] = [];
  /** The operator's commands. */
  readonly commands: { name: string; task?: string }[] = [];
  /** The last order to pause or resume each job. It binds the keeper only once the operator has had an answer. */
  readonly pauses = new Map();
  /** Ids of jobs' transactions that counted as failures on a lying node's word, until they count as executed. */
  readonly slandered = new Set<string>();
  /** Those of the signers that are in the config. */
  flights = [];
  readonly retired = new Set<Signer>();
  /** When the keeper first stored its state under each config, which is when that config's jobs began. */
  readonly startedAtMs = new Map<Part, number>();
  firstFaultMs?: number;
  /** The kinds of fault that have begun. */
  readonly faults = new Set<string>();
  readonly #secrets: string[];
  readonly #print?: (line: string) => void;
  readonly #digest = createHash("sha256");
  readonly #wakesMs = { first: [], second: [] };
  readonly #flightsBySigner = new Map<Signer, object[]>();

  constructor({ time, facts, excuses }: Truth, world: World, print?: (line: string) => void) {
    Object.assign(this, { time, facts, excuses, world });
    this.#print = print;
    const keys = world.keys.map(({ secret }) => secret.replace(/^0x/, ""));
    this.#secrets = [
      ...keys,
      ...Object.values(KMS_CREDENTIALS),
      HOOK_SECRET,
      NODE_TOKEN,
      NODE_PATH.slice(1),
      new URL(WEBHOOK).pathname.slice(1),
    ];
  }

  /** Reports a broken rule, unless one of the transactions concerned is excused from it. */
  fail(check: string, detail: string, txIds: string[] = []) {
    if (this.violation || this.excuses.use(check, txIds)) return;
    this.violation = { check, detail };
    this.note(`VIOLATION ${check}: ${detail}`);
  }

  note(text: string) {
    this.#digest.update(`${this.time.nowMs()} ${text}`);
    this.#print?.(`${new Date(this.time.nowMs()).toISOString().slice(11, 23)} ${text}`);
  }

  /** A hash of everything that happened, to compare two runs by. */
  digest() {
    return this.#digest.digest("hex");
  }

  output(where: string, text: string) {
    const secret = this.#secrets.find((each) => text.includes(each));
    if (secret) this.fail("no secret", `${where} holds ${secret.slice(0, 12)}…`);
  }

  answered(answer: unknown) {
    const plain = (_key, value) =>
      typeof value === "bigint" ? 0 : value instanceof Map ? [...value] : value;
    this.output("an answer", JSON.stringify(answer ?? null, plain));
  }

  setRetired(signer: Signer, isRetired: boolean) {
    for (const { txIds } of isRetired ? this.flightsOf({ signer }) : [])
      for (const txId of txIds) this.excuses.grant("in flight when its signer left", txId);
    this.retired[isRetired ? "add" : "delete"](signer);
    this.#gatherFlights();
  }

  logged(line: string) {
    this.note(`  log ${line}`);
    this.output("a log line", line);
    const fields = JSON.parse(line);
    const { event, job, upkeep_id, task_index, task, tx_id, reason = "", stack } = fields;
    if (job) this.records.push({ ...runNamedIn(reason), ...fields, atMs: this.time.nowMs() });
    if (event === "executed") this.slandered.delete(tx_id);
    const id = String(job ?? upkeep_id ?? task_index ?? task);
    if (event === "execute_failed" && !this.#mayFail(id, reason, tx_id)) {
      this.slandered.add(tx_id);
      this.fail("no false backoff", `${id} backed off: ${reason}`, job ? [tx_id] : []);
    }
    if (["node_fault", "scan_failed"].includes(event) && /KMS/.test(reason)) this.fail("true cause", line);
    const isCrash = stack !== undefined || event === "pass_failed" || event === "outbox_failed";
    if ((isCrash && !/quota|lease \d+ has ended/.test(reason)) || OUR_OWN_MISTAKE.test(reason)) {
      this.fail("no exception", stack ?? reason);
    }
  }

  /** Every transaction that was signed for one run of a job. */
  txIdsOf(job: string, run: string) {
    const ofRun = [...this.signings].filter(([, { task, key }]) => task === job && key.split("#")[0] === run);
    return ofRun.map(([id]) => id);
  }

  woke(signer: Signer) {
    const nowMs = this.time.nowMs();
    this.#wakesMs[signer].push(nowMs);
    if (nowMs - this.#wakesMs[signer].at(-MAX_WAKES_A_MINUTE) < 60_000) {
      this.fail("no hot loop", `${MAX_WAKES_A_MINUTE} alarms within a minute`);
    }
  }

  storedState(plan: Part) {
    if (!this.startedAtMs.has(plan)) this.startedAtMs.set(plan, this.time.nowMs());
  }

  storedAlerts(text: string, plan: Part) {
    for (const alert of decode(text)) {
      this.note(`  alert ${alert.status} ${alert.kind}: ${alert.text}`);
      this.undelivered.set(alert.id, { atMs: this.time.nowMs(), signer: plan.signer });
      this.alerts.push({ ...alert, signer: plan.signer });
      // The log lines of this commit are written just after it.
      queueMicrotask(() => checkAlert(alert, plan, this));
    }
  }

  storedFlights(flights: object[], plan: Part) {
    this.#flightsBySigner.set(plan.signer, flights);
    this.#gatherFlights();
    const occurrences = this.flights.flatMap(({ scope, occurrences }) =>
      occurrences.map(({ task, key }) => `${scope} ${task} ${key}`),
    );
    const twice = occurrences.find((each, index) => occurrences.indexOf(each) < index);
    if (twice) this.fail("one live flight", `${twice} has two`);

    for (const flight of this.flights.filter(({ txIds }) => !this.signings.has(txIds.at(-1)))) {
      // A bump or a filler adds no work.
      if (flight.txIds.length === 1 && flight.occurrences.length > 0) {
        this.#countUnmined(flight.signer);
        checkNotPaused(this, flight.occurrences[0].task, flight.txIds[0]);
      }
      const { purpose } = this.world.signedIn(flight).at(-1);
      const signing = { ...flight.occurrences[0], signedAtMs: flight.signedAtMs, purpose, plan };
      for (const txId of [...flight.txIds, ...this.world.signedIn(flight).map(({ id }) => id)]) {
        if (!this.signings.has(txId)) this.signings.set(txId, signing);
      }
      for (const transaction of this.world.signedIn(flight)) this.#signed(transaction, flight, signing);
    }
  }

  sent({ id, from, purpose }: Transaction, plan: Part) {
    this.note(
      `  send ${id} ${JSON.stringify(purpose, (_, value) => (typeof value === "bigint" ? `${value}` : value))}`,
    );
    const isStored = this.flights.some((each) =>
      this.world.signedIn(each).some((signed) => signed.id === id),
    );
    if (!isStored) return this.fail("stored before sent", `${id} is in no stored flight`);
    const isOtherKey = from !== this.world.keys[plan.key].address;
    if (isOtherKey || !isAllowed(purpose, plan)) this.fail("allow-list", `the config does not allow ${id}`);
  }

  flightsOf({ signer }: Part) {
    return this.#flightsBySigner.get(signer) ?? [];
  }

  #gatherFlights() {
    const signers = [...this.#flightsBySigner.keys()].filter((signer) => !this.retired.has(signer));
    this.flights = signers.flatMap((signer) => this.flightsOf({ signer }));
  }

  #mayFail(task: string, reason: string, txId?: string) {
    // A reorg or a stale node can make a call of `polled` look due when it is not.
    const hasReverted = ({ id, succeeded }) => id === txId && !succeeded;
    if (task === "polled" && (this.world.landings().some(hasReverted) || this.facts.ever(`undone ${txId}`)))
      return true;
    if (task === "wage" && /daily_amount/.test(reason)) {
      const wages = [...this.signings.values()].filter((signing) => signing.task === task);
      return wages.length >= 2 || this.accepted.filter(({ job }) => job === task).length > 2;
    }
    if (task === "coded" && /price feed is down|no answer within/.test(reason))
      return this.facts.ever("code trouble");
    if (/the job changed after/.test(reason)) return this.facts.ever("deploy");
    return ["moody", "oversized", this.world.moodyTask].includes(task);
  }

  /** Grants the excuses of a transaction that was made from a false answer. */
  #signed({ id, purpose, overCap, isFromFalseCount }: Transaction, { txIds }, { key }: Signing) {
    if (purpose.job) this.facts.mark(`job's transaction ${id}`);
    if (overCap) this.fail("fee cap", `${id} ${overCap}`);
    const wasTold = (...facts: string[]) => this.facts.within(ANSWER_KEPT_MS, ...facts);
    this.excuses.inherit(id, txIds[0]);
    if (purpose.amount && wasTold("inflates the balance")) {
      this.excuses.grant("signed on an overstated balance", id);
    }
    if (
      purpose.job === "counted" &&
      heightOf(key) > this.world.height() &&
      this.facts.ever(...FALSE_HEIGHTS)
    ) {
      this.excuses.grant("signed for an overstated height", id);
    }
    if (isFromFalseCount) this.excuses.grant("cannot be replaced", id);
    if (
      purpose.job &&
      this.time.nowMs() < Number.parseInt(key, 10) &&
      wasTold("clock skew") &&
      wasTold("old head")
    ) {
      this.excuses.grant("signed by a fast clock with no fresh block", id);
    }
  }

  #countUnmined(key: string) {
    const { length } = this.flights.filter(({ signer, mined }) => signer === key && !mined);
    if (length > this.world.settings.max_in_flight) this.fail("max_in_flight", `${length} are unmined`);
    if (length === this.world.settings.max_in_flight) this.facts.mark("full sender");
  }
}

/** A run that a retired signer had in flight is named only in its record's reason. */
function runNamedIn(reason: string) {
  const [, run] = /^the run (\S+): its signer left/.exec(reason) ?? [];
  return run && { run, tick: Number(run) ? new Date(Number(run)).toISOString() : undefined };
}

function isAllowed(purpose: Transaction["purpose"], plan: Part) {
  if (typeof purpose === "string")
    return purpose === "filler" || (purpose === "registry" && plan.hasRegistry);
  return "sweepTo" in purpose
    ? purpose.sweepTo === plan.sweepTo
    : plan.jobs[purpose.job ?? purpose.argumentOf]?.target === purpose.target;
}
