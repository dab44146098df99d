import { askSignersIn } from "../../durable-objects/other-signers.ts";
import { freezeAndHandOver } from "../../keeper/core/jobs/handover.ts";
import { openStore } from "../../keeper/store/store.ts";
import { Alarm } from "./alarm.ts";
import { Instance } from "./instance.ts";
import { type Part, type Plan, partOf, type Signer, signersOf } from "./plan.ts";
import type { Platform } from "./platform.ts";
import { Storage } from "./storage.ts";

export interface Deployment {
  number: number;
  plan: Plan;
  /** The signers that the network has, or has had. */
  signers: Set<Signer>;
  config: object;
}

/** One signer's Durable Object, as durable-objects/ uses it: its storage, its alarm, and instances that come and go. */
export class SignerObject {
  readonly signer: Signer;
  readonly storage: Storage;
  readonly alarm: Alarm;
  /** Set by a fault: how it treats a call from another signer. */
  trouble?: "throws" | "hangs" | "answers late";
  readonly #platform: Platform;
  #deployment: Deployment;
  #instance?: Instance;
  #lingering: Instance[] = [];

  constructor(platform: Platform, signer: Signer) {
    this.#platform = platform;
    this.signer = signer;
    this.storage = new Storage(platform);
    this.alarm = new Alarm(platform, this);
  }

  get isRetired() {
    return !signersOf(this.#deployment.plan).includes(this.signer);
  }

  get part(): Part {
    return partOf(this.#deployment.plan, this.signer);
  }

  get instance(): Instance {
    this.#instance ??= new Instance(this.#platform, this, this.#deployment.config, this.#askOthers());
    return this.#instance;
  }

  restart(deployment: Deployment, lingers = false) {
    if (deployment.number < this.#deployment?.number) return;
    this.#deployment = deployment;
    // An instance with no successor has no fence to stop it, and Cloudflare ends it.
    const running = [...this.#lingering, this.#instance].filter((instance) => instance && !instance.isDead);
    this.#lingering = lingers && !this.isRetired ? running : [];
    for (const instance of running) if (!this.#lingering.includes(instance)) this.crash(instance);
    this.#instance = undefined;
    this.#platform.witness.setRetired(this.signer, this.isRetired);
  }

  crash(instance: Instance) {
    const { witness } = this.#platform;
    witness.note(`crash of ${this.signer}`);
    witness.facts.mark("crash");
    instance.isDead = true;
    if (this.#instance === instance) this.#instance = undefined;
    this.alarm.died(instance);
  }

  tick(): Promise<void> {
    const { instance } = this;
    const { witness, nowMs } = this.#platform;
    return instance.invoke(async () => {
      const wakeAtMs = await instance.keeper.tick();
      if (!instance.isDead && !(Number.isInteger(wakeAtMs) && wakeAtMs > nowMs())) {
        witness.fail("no hot loop", `the next wake, ${wakeAtMs}, is not a whole and later time`);
      }
      await this.#carryOn(instance, wakeAtMs);
    });
  }

  /** Returns undefined if the caller would have got an error. */
  async command<Answer>(run: (keeper) => Answer | Promise<Answer>): Promise<Answer | undefined> {
    if (this.isRetired) return undefined;
    const { instance } = this;
    let answer: Answer | undefined;
    await instance.invoke(async () => {
      const result = await run(instance.keeper);
      this.#platform.witness.answered(result);
      await this.#carryOn(instance, instance.keeper.wakeAtMs());
      answer = result;
    });
    return answer;
  }

  async handOver(jobs: string[]) {
    const { time, random, witness, nowMs } = this.#platform;
    const { trouble } = this;
    await time.sleep(random.between(1, 20));
    if (trouble === "hangs") await new Promise(() => {});
    const answer = this.isRetired
      ? freezeAndHandOver(openStore(this.storage.driver(this.part), { nowMs }).store, jobs)
      : await this.command((keeper) => keeper.handOver(jobs));
    if (!answer || trouble === "throws") throw new Error("the object was reset");
    witness.note(
      `  ${this.signer} hands over [${[...answer.copies.keys()]}], and is busy with [${answer.busy}]`,
    );
    const copy = structuredClone(answer);
    await time.sleep(random.between(1, trouble === "answers late" ? 4_000 : 20));
    return copy;
  }

  #askOthers() {
    const others = [...this.#deployment.signers].filter((signer) => signer !== this.signer);
    const getByName = (signer: Signer) => this.#platform.everyObject.get(signer);
    return others.length > 0 ? askSignersIn({ getByName }, others) : undefined;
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
