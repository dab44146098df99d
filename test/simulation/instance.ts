import { AsyncLocalStorage } from "node:async_hooks";
import { createDispatcher } from "../../keeper/alerts/dispatcher.ts";
import { openNetwork } from "../../keeper/network.ts";
import { KMS_URL } from "./kms.ts";
import { fullNameOf, type Part, RELAY, WEBHOOK } from "./plan.ts";
import type { Platform } from "./platform.ts";
import type { SignerObject } from "./signer-object.ts";

/** Cloudflare's 50, less the largest `request_budget`. */
const ALERT_REQUESTS = 4;
const NEVER = new Promise<never>(() => {});

const invocation = new AsyncLocalStorage<{ node: number; webhook: number }>();

/**
 * One life of a Durable Object. All that the keeper does to the world is a query, a request or a sleep,
 * so dying before any one of those is dying at any await, and in the middle of a transaction too.
 */
export class Instance {
  readonly keeper;
  readonly dispatcher;
  isDead = false;
  /** It dies at this many more steps, or at the first step after it has sent a transaction or had a KMS sign one. */
  diesIn: number | "after a send" | "after a signature" = Number.POSITIVE_INFINITY;
  /** The next reply, or the next sleep, is held up this long: its pass outlives its lease. */
  stallMs = 0;
  readonly #platform: Platform;
  readonly #object: SignerObject;
  readonly #part: Part;

  constructor(platform: Platform, object: SignerObject, config, askOthers) {
    const { part } = object;
    this.#platform = platform;
    this.#object = object;
    this.#part = part;
    const clock = { nowMs: platform.nowMs, sleep: (ms) => this.#wait(platform.time.sleep(ms)) };
    const fetch = (url, init) => this.#fetch(url, init);
    const readers = [platform.witness, platform.routes, platform.earnings];
    const write = (line) => {
      if (!this.isDead) for (const reader of readers) reader.logged(line);
    };
    const sql = object.storage.driver(
      part,
      () => this.#step(),
      () => this.#countEffect(),
    );
    const runCode = async (request) => {
      const answer = await platform.code.run(request, part);
      return this.isDead ? NEVER : answer;
    };
    const wake = () => void this.invoke(() => object.alarm.wakeBy(clock.nowMs() + 1));
    const askOtherSigners = askOthers && ((jobs) => this.#wait(askOthers(jobs)));
    const host = { sql, clock, fetch, write, runCode, wake, askOtherSigners };
    const { keeper, outbox, log } = openNetwork(config, fullNameOf(part), host);
    this.keeper = keeper;
    this.dispatcher = createDispatcher({ outbox, settings: config.alerts, clock, fetch, log });
  }

  /** One event of the runtime, with its own count of requests. */
  async invoke(work: () => Promise<unknown>) {
    try {
      await invocation.run({ node: 0, webhook: 0 }, work);
    } catch (error) {
      const isExpected = this.isDead || /quota|lease \d+ has ended/.test(error.message);
      if (!isExpected) this.#platform.witness.fail("no exception", error.stack);
    }
  }

  #step() {
    if (!this.isDead && typeof this.diesIn === "number" && this.diesIn-- <= 0) this.#object.crash(this);
    if (this.isDead) throw new Error("the instance is gone");
  }

  #countEffect() {
    if (++this.#platform.effects === this.#platform.fatalEffect) this.diesIn = 0;
  }

  async #wait<Result>(promise: Promise<Result>): Promise<Result> {
    await promise.catch(() => {});
    const { stallMs } = this;
    this.stallMs = 0;
    if (stallMs > 0) await this.#platform.time.sleep(stallMs);
    return this.isDead ? NEVER : promise;
  }

  #fetch(url: string, init: RequestInit) {
    this.#step();
    const { wire, witness, routes } = this.#platform;
    const made = invocation.getStore();
    if (url === WEBHOOK ? ++made.webhook > ALERT_REQUESTS : ++made.node > this.#part.requestBudget) {
      witness.fail("request budget", `one invocation made ${made.node} + ${made.webhook} requests`);
    }
    const reply = wire.fetch(url, init, (transactions) => {
      for (const transaction of transactions) {
        witness.sent(transaction, this.#part);
        routes.sent(transaction, this.#part, url === RELAY);
      }
      for (const ambush of this.#platform.ambushes.splice(0)) ambush();
      if (this.diesIn === "after a send") this.diesIn = 0;
    });
    this.#countEffect();
    if (url === KMS_URL && this.diesIn === "after a signature") {
      return this.#wait(reply).finally(() => Object.assign(this, { diesIn: 0 }));
    }
    return this.#wait(reply);
  }
}
