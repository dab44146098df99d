import { wakeBy } from "../../durable-objects/alarm.ts";
import type { Platform } from "./platform.ts";
import type { SignerObject } from "./signer-object.ts";
import { QUOTA_ERROR } from "./storage.ts";

/** Cloudflare runs an alarm again this long after its handler died. */
const RETRY_MS = 2_000;

/** A Durable Object's one alarm, as Cloudflare runs it. The keeper's own code decides when to set it. */
export class Alarm {
  /** A lost alarm stays set, and never fires. */
  behaviour: "punctual" | "late" | "doubled" | "lost" = "punctual";
  readonly #platform: Platform;
  readonly #object: SignerObject;
  #set?: { atMs: number; timer?: object; isWaiting?: boolean };
  #runningIn?: object;

  constructor(platform: Platform, object: SignerObject) {
    this.#platform = platform;
    this.#object = object;
  }

  wakeBy(atMs: number) {
    const setAlarm = async (timeMs: number) => {
      if (this.#platform.isQuotaSpent) throw new Error(QUOTA_ERROR);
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
    const { time, nowMs, random } = this.#platform;
    time.cancel(this.#set?.timer);
    this.#set = { atMs };
    if (this.behaviour === "lost") return;
    const lateMs = this.behaviour === "late" ? random.between(0, 25_000) : 0;
    this.#set.timer = time.after(atMs - nowMs() + lateMs, () => this.#ring());
  }

  /** Alarms run one at a time. */
  async #ring() {
    const { witness, time, random } = this.#platform;
    const object = this.#object;
    if (this.#runningIn) {
      this.#set.isWaiting = true;
      return;
    }
    this.#set = undefined;
    if (object.isRetired) return;
    witness.woke(object.signer);
    if (this.behaviour === "doubled")
      time.after(random.between(0, 200), () => object.isRetired || object.tick());
    const { instance } = object;
    this.#runningIn = instance;
    await object.tick();
    if (this.#runningIn === instance) this.#end();
  }

  #end() {
    this.#runningIn = undefined;
    if (this.#set?.isWaiting) this.#set.timer = this.#platform.time.after(0, () => this.#ring());
  }
}
