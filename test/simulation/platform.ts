import { Alarm } from "./alarm.ts";
import { Code } from "./code.ts";
import { Instance } from "./instance.ts";
import { configOf, type Plan } from "./plan.ts";
import type { Random } from "./random.ts";
import { Storage } from "./storage.ts";
import type { Time } from "./time.ts";
import { Wire } from "./wire.ts";
import type { Witness } from "./witness.ts";
import type { World } from "./world.ts";

/** Cloudflare, as durable-objects/ uses it: one alarm, the cron trigger, commands, and instances that come and go. */
export class Platform {
  readonly time: Time;
  readonly world: World;
  readonly witness: Witness;
  readonly storage: Storage;
  readonly wire: Wire;
  readonly alarm: Alarm;
  readonly code: Code;
  /** How far the keeper's clock is ahead of true time. */
  skewMs = 0;
  /** Requests, writes and commits so far. */
  effects = 0;
  /** The instance that has this effect dies at its next step. */
  fatalEffect?: number;
  /** Each runs once, as the next transaction leaves. */
  readonly ambushes: (() => void)[] = [];
  readonly deploys: { plan: Plan; atMs: number }[] = [];
  #config;
  #instance?: Instance;

  constructor(time: Time, world: World, witness: Witness, random: Random) {
    this.time = time;
    this.world = world;
    this.witness = witness;
    this.storage = new Storage(witness);
    this.wire = new Wire(time, world, witness, random);
    this.alarm = new Alarm(this, random);
    this.code = new Code(witness, random);
    time.after(60_000 - (time.nowMs() % 60_000), () => {
      time.every(60_000, () => this.tick());
      this.tick();
    });
  }

  readonly nowMs = () => this.time.nowMs() + this.skewMs;

  get plan(): Plan {
    return this.deploys.at(-1)?.plan;
  }

  get instance(): Instance {
    this.#instance ??= new Instance(this, this.plan, this.#config);
    return this.#instance;
  }

  /** An instance that `lingers` finishes what it is doing beside its successor, with only the fence between them. */
  deploy(plan: Plan, lingers = false) {
    if (this.#instance && !lingers) this.crash(this.#instance);
    this.witness.note(`deploy ${JSON.stringify(plan)}`);
    for (const job of Object.keys(this.plan?.jobs ?? {})) {
      if (!plan.jobs[job]) this.witness.facts.mark(`job removed: ${job}`);
    }
    if (this.plan) this.witness.facts.mark("deploy");
    this.deploys.push({ plan, atMs: this.time.nowMs() });
    this.#config = configOf(plan, this.world);
    this.#instance = new Instance(this, plan, this.#config);
  }

  crash(instance: Instance) {
    this.witness.note("crash");
    this.witness.facts.mark("crash");
    instance.isDead = true;
    if (this.#instance === instance) this.#instance = undefined;
    this.alarm.died(instance);
  }

  tick(): Promise<void> {
    const { instance } = this;
    return instance.invoke(async () => {
      const wakeAtMs = await instance.keeper.tick();
      if (!instance.isDead && !(Number.isInteger(wakeAtMs) && wakeAtMs > this.nowMs())) {
        this.witness.fail("no hot loop", `the next wake, ${wakeAtMs}, is not a whole and later time`);
      }
      await this.#carryOn(instance, wakeAtMs);
    });
  }

  command(run: (keeper) => Promise<unknown>): Promise<void> {
    const { instance } = this;
    return instance.invoke(async () => {
      this.witness.output("a command's answer", JSON.stringify((await run(instance.keeper)) ?? null));
      await this.#carryOn(instance, instance.keeper.wakeAtMs());
    });
  }

  async #carryOn(instance: Instance, wakeAtMs: number) {
    if (instance.isDead) return;
    await this.alarm.wakeBy(wakeAtMs);
    void instance.invoke(async () => {
      const againAtMs = await instance.dispatcher.deliver();
      if (againAtMs !== undefined && !instance.isDead) await this.alarm.wakeBy(againAtMs);
    });
  }
}
