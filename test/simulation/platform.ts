import { Instance } from "./instance.ts";
import { configOf, type Plan } from "./plan.ts";
import type { Random } from "./random.ts";
import { Storage } from "./storage.ts";
import type { Time } from "./time.ts";
import { Wire } from "./wire.ts";
import type { Witness } from "./witness.ts";
import type { World } from "./world.ts";

/** Cloudflare runs an alarm again this long after it died. */
const ALARM_RETRY_MS = 2_000;

/** Cloudflare, as durable-objects/ uses it: one alarm, the cron trigger, commands, and instances that come and go. */
export class Platform {
  readonly time: Time;
  readonly world: World;
  readonly witness: Witness;
  readonly storage: Storage;
  readonly wire: Wire;
  /** How far the keeper's clock is ahead of true time. */
  skewMs = 0;
  alarms: "punctual" | "late" | "doubled" | "lost" = "punctual";
  /** Requests, writes and commits so far. */
  effects = 0;
  /** The instance that has this effect dies at its next step. */
  fatalEffect?: number;
  /** Each runs once, as the next transaction leaves. */
  readonly ambushes: (() => void)[] = [];
  readonly plans: Plan[] = [];
  readonly #random: Random;
  #config;
  #instance?: Instance;
  #alarm?: { atMs: number; timer };
  #runningAlarm?: Instance;

  constructor(time: Time, world: World, witness: Witness, random: Random) {
    this.time = time;
    this.world = world;
    this.witness = witness;
    this.storage = new Storage(witness);
    this.wire = new Wire(time, world, witness, random);
    this.#random = random;
    time.after(60_000 - (time.nowMs() % 60_000), () => {
      time.every(60_000, () => this.tick());
      this.tick();
    });
  }

  readonly nowMs = () => this.time.nowMs() + this.skewMs;

  get plan(): Plan {
    return this.plans.at(-1);
  }

  get instance(): Instance {
    this.#instance ??= new Instance(this, this.plan, this.#config);
    return this.#instance;
  }

  /** An instance that `lingers` finishes what it is doing beside its successor, with only the fence between them. */
  deploy(plan: Plan, lingers = false) {
    if (this.#instance && !lingers) this.crash(this.#instance);
    this.witness.note(`deploy ${JSON.stringify(plan)}`);
    // An earlier key's transaction can be neither resent nor replaced, only waited out.
    if (this.plan && plan.key !== this.plan.key) this.witness.excused.add("prompt recovery");
    this.plans.push(plan);
    this.#config = configOf(plan, this.world);
    this.#instance = new Instance(this, plan, this.#config);
  }

  crash(instance: Instance) {
    this.witness.note("crash");
    instance.isDead = true;
    if (this.#instance === instance) this.#instance = undefined;
    if (this.#runningAlarm !== instance) return;
    this.#endAlarm();
    this.#wakeBy(this.nowMs() + ALARM_RETRY_MS);
  }

  tick(): Promise<void> {
    const { instance } = this;
    return instance.invoke(async () => {
      const wakeAtMs = await instance.keeper.tick();
      if (!instance.isDead && !(Number.isInteger(wakeAtMs) && wakeAtMs > this.nowMs())) {
        this.witness.fail("no hot loop", `the next wake, ${wakeAtMs}, is not a whole and later time`);
      }
      this.#carryOn(instance, wakeAtMs);
    });
  }

  command(run: (keeper) => Promise<unknown>): Promise<void> {
    const { instance } = this;
    return instance.invoke(async () => {
      this.witness.output("a command's answer", JSON.stringify((await run(instance.keeper)) ?? null));
      this.#carryOn(instance, instance.keeper.wakeAtMs());
    });
  }

  #carryOn(instance: Instance, wakeAtMs: number) {
    if (instance.isDead) return;
    this.#wakeBy(wakeAtMs);
    void instance.invoke(async () => {
      const againAtMs = await instance.dispatcher.deliver();
      if (againAtMs !== undefined && !instance.isDead) this.#wakeBy(againAtMs);
    });
  }

  #wakeBy(atMs: number) {
    // Setting the alarm is a write too.
    if (this.storage.isQuotaSpent || this.alarms === "lost" || this.#alarm?.atMs <= atMs) return;
    this.time.cancel(this.#alarm?.timer);
    const lateMs = this.alarms === "late" ? this.#random.between(0, 25_000) : 0;
    this.#alarm = { atMs, timer: this.time.after(atMs - this.nowMs() + lateMs, () => this.#ring()) };
  }

  /** Alarms run one at a time. */
  async #ring() {
    if (this.#runningAlarm) {
      this.#alarm.timer = undefined;
      return;
    }
    this.#alarm = undefined;
    this.witness.woke();
    if (this.alarms === "doubled") this.time.after(this.#random.between(0, 200), () => this.tick());
    const { instance } = this;
    this.#runningAlarm = instance;
    await this.tick();
    if (this.#runningAlarm === instance) this.#endAlarm();
  }

  #endAlarm() {
    this.#runningAlarm = undefined;
    if (this.#alarm && !this.#alarm.timer) this.#alarm.timer = this.time.after(0, () => this.#ring());
  }
}
