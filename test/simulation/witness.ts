import { createHash } from "node:crypto";
import { decode } from "../../keeper/store/codec.ts";
import { NODE_PATH, NODE_TOKEN, type Plan, WEBHOOK } from "./plan.ts";
import type { Time } from "./time.ts";
import type { Transaction, World } from "./world.ts";

/** Several times what a busy minute needs. A loop that waits for nothing passes it within a second. */
const MAX_WAKES_A_MINUTE = 200;

/** Sees all that leaves the keeper, and holds it to the rules that must hold at every moment. */
export class Witness {
  /** The first rule that was broken. */
  violation?: { check: string; detail: string };
  /** Checks that a lie of this run has made impossible to keep. */
  readonly excused = new Set<string>();
  /** By transaction id, from the flights that were stored. */
  readonly occurrences = new Map<string, { task: string; key: string }>();
  /** Ids of the alerts that were stored and that no webhook has accepted, with when they were made. */
  readonly undelivered = new Map<string, number>();
  /** By transaction id, the config under which it was first sent. */
  readonly sentUnder = new Map<string, Plan>();
  /** Ids of jobs' transactions that counted as failures on a lying node's word. */
  readonly slandered = new Set<string>();
  flights = [];
  /** When the keeper first stored its state, which is when its jobs began. */
  firstStoredMs?: number;
  readonly #time: Time;
  readonly #world: World;
  readonly #secrets: string[];
  readonly #print?: (line: string) => void;
  readonly #digest = createHash("sha256");
  readonly #wakesMs: number[] = [];
  #storedText = "";

  constructor(time: Time, world: World, print?: (line: string) => void) {
    this.#time = time;
    this.#world = world;
    this.#print = print;
    const keys = world.keys.map(({ secret }) => secret.replace(/^0x/, ""));
    this.#secrets = [...keys, NODE_TOKEN, NODE_PATH.slice(1), new URL(WEBHOOK).pathname.slice(1)];
  }

  fail(check: string, detail: string) {
    if (this.excused.has(check) || this.violation) return;
    this.violation = { check, detail };
    this.note(`VIOLATION ${check}: ${detail}`);
  }

  note(text: string) {
    const line = `${new Date(this.#time.nowMs()).toISOString().slice(11, 23)} ${text}`;
    this.#digest.update(line);
    this.#print?.(line);
  }

  /** Of everything that happened, to compare two runs by. */
  digest() {
    return this.#digest.digest("hex");
  }

  output(where: string, text: string | Buffer) {
    const secret = this.#secrets.find((each) => text.includes(each));
    if (secret) this.fail("no secret", `${where} holds ${secret.slice(0, 12)}…`);
  }

  logged(line: string) {
    this.note(`  log ${line}`);
    this.output("a log line", line);
    const { event, job, upkeep_id, task_index, task, tx_id, reason, stack } = JSON.parse(line);
    const id = String(job ?? upkeep_id ?? task_index ?? task);
    if (event === "execute_failed" && id !== "moody" && id !== this.#world.moodyTask) {
      if (job && tx_id && reason === this.#world.inventedReason) this.slandered.add(tx_id);
      else this.fail("no false backoff", `${id} backed off: ${reason}`);
    }
    const isCrash = stack !== undefined || event === "pass_failed" || event === "outbox_failed";
    if (isCrash && !/quota|lease \d+ has ended/.test(reason)) this.fail("no exception", stack ?? reason);
  }

  woke() {
    const nowMs = this.#time.nowMs();
    this.#wakesMs.push(nowMs);
    if (nowMs - this.#wakesMs.at(-MAX_WAKES_A_MINUTE) < 60_000) {
      this.fail("no hot loop", `${MAX_WAKES_A_MINUTE} alarms within a minute`);
    }
  }

  storedState() {
    this.firstStoredMs ??= this.#time.nowMs();
  }

  storedAlerts(text: string) {
    for (const { id } of decode<{ id: string }[]>(text)) this.undelivered.set(id, this.#time.nowMs());
  }

  storedFlights(rows: string[]) {
    this.#storedText = rows.join();
    this.flights = rows.map((row) => decode(row));
    const occurrences = this.flights.flatMap(({ scope, occurrences }) =>
      occurrences.map(({ task, key }) => `${scope} ${task} ${key}`),
    );
    const twice = occurrences.find((each, index) => occurrences.indexOf(each) < index);
    if (twice) this.fail("one live flight", `${twice} has two`);

    for (const flight of this.flights.filter(({ txIds }) => !this.occurrences.has(txIds.at(-1)))) {
      // A bump or a filler adds no work.
      if (flight.txIds.length === 1 && flight.occurrences.length > 0) this.#countUnmined(flight.signer);
      for (const txId of flight.txIds) this.occurrences.set(txId, flight.occurrences[0]);
      for (const { id, overCap } of this.#world.signedIn(flight)) {
        if (overCap) this.fail("fee cap", `${id} ${overCap}`);
      }
    }
  }

  sent({ id, storedAs, purpose }: Transaction, plan: Plan) {
    this.note(
      `  send ${id} ${JSON.stringify(purpose, (_, value) => (typeof value === "bigint" ? `${value}` : value))}`,
    );
    if (!this.sentUnder.has(id)) this.sentUnder.set(id, plan);
    if (!this.#storedText.includes(storedAs)) this.fail("stored before sent", `${id} is in no stored flight`);
    const signer = this.flights.find(({ txIds }) => txIds.includes(id))?.signer;
    const isOldKey = signer !== undefined && signer !== this.#world.keys[plan.key].address;
    if (isOldKey || !isAllowed(purpose, plan)) this.fail("allow-list", `the config does not allow ${id}`);
  }

  #countUnmined(key: string) {
    const { length } = this.flights.filter(({ signer, mined }) => signer === key && !mined);
    if (length > this.#world.settings.max_in_flight) this.fail("max_in_flight", `${length} are unmined`);
  }
}

function isAllowed(purpose: Transaction["purpose"], plan: Plan) {
  if (typeof purpose === "string")
    return purpose === "filler" || (purpose === "registry" && plan.hasRegistry);
  return "job" in purpose
    ? plan.jobs[purpose.job]?.target === purpose.target
    : purpose.sweepTo === plan.sweepTo;
}
