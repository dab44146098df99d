import { wakeBy } from "../../durable-objects/alarm.ts";
import type { Platform } from "./platform.ts";
import type { Random } from "./random.ts";
import { QUOTA_ERROR } from "./storage.ts";

/** Cloudflare runs an alarm again this long after its handler died. */
const RETRY_MS = 2_000;

/** A Durable Object's one alarm, as Cloudflare runs it. The keeper's own code decides when to set it. */
export class Alarm {
  /** A lost alarm stays set, and never fires. */
  behaviour: "punctual" | "late" | "doubled" | "lost" = "punctual";
  readonly #platform: Platform;
  readonly #random: Random;
  #set?: { atMs: number; timer?: object; isWaiting?: boolean };
  #runningIn?: object;

  constructor(platform: Platform, random: Random) {
    this.#platform = platform;
    this.#random = random;
  }

  wakeBy(atMs: number) {
    const setAlarm = async (timeMs: number) => {
      if (this.#platform.storage.isQuotaSpent) throw new Error(QUOTA_ERROR);
      this.#schedule(timeMs);
    };
    return wakeBy({ getAlarm: async () => this.#set?.atMs ?? null, setAlarm }, atMs);
  }

  died(instance: object) {
    if (this.#runningIn !== instance) return;
    this.#end();
    if (!this.#set) this.#schedule(this.#platform.nowMs() + RETRY_MS);
  }

  #schedule(atMs: number) {
    const { time, nowMs } = this.#platform;
    time.cancel(this.#set?.timer);
    this.#set = { atMs };
    if (this.behaviour === "lost") return;
    const lateMs = this.behaviour === "late" ? this.#random.between(0, 25_000) : 0;
    this.#set.timer = time.after(atMs - nowMs() + lateMs, () => this.#ring());
  }

  /** Alarms run one at a time. */
  async #ring() {
    const platform = this.#platform;
    if (this.#runningIn) {
      this.#set.isWaiting = true;
      return;
    }
    this.#set = undefined;
    platform.witness.woke();
    if (this.behaviour === "doubled")
      platform.time.after(this.#random.between(0, 200), () => platform.tick());
    const { instance } = platform;
    this.#runningIn = instance;
    await platform.tick();
    if (this.#runningIn === instance) this.#end();
  }

  #end() {
    this.#runningIn = undefined;
    if (this.#set?.isWaiting) this.#set.timer = this.#platform.time.after(0, () => this.#ring());
  }
}
