import { Earnings } from "./checks/earnings.ts";
import { Routes } from "./checks/routes.ts";
import { Code } from "./code.ts";
import { configOf, type Plan, type Signer, signerOf, signersOf } from "./plan.ts";
import type { Random } from "./random.ts";
import { SignerObject } from "./signer-object.ts";
import type { Time } from "./time.ts";
import { Wire } from "./wire.ts";
import type { Witness } from "./witness.ts";
import type { World } from "./world.ts";

interface Rollout {
  /** The old instances finish what they are doing beside their successors, with only the fence between them. */
  lingers?: boolean;
  /** The deploy reaches one signer's object this much later than the other's. */
  late?: { signer: Signer; byMs: number };
}

/** Cloudflare, as the Worker uses it: an object for each signer, the cron trigger, and deploys. */
export class Platform {
  readonly time: Time;
  readonly world: World;
  readonly witness: Witness;
  readonly random: Random;
  readonly wire: Wire;
  readonly code: Code;
  readonly routes: Routes;
  readonly earnings: Earnings;
  /** How far the keeper's clock is ahead of true time. */
  skewMs = 0;
  isQuotaSpent = false;
  /** Requests, writes and commits so far. */
  effects = 0;
  /** The instance that has this effect dies at its next step. */
  fatalEffect?: number;
  /** Each runs once, as the next transaction leaves. */
  readonly ambushes: (() => void)[] = [];
  readonly deploys: { plan: Plan; atMs: number }[] = [];
  /** Those of signers that have left the config are kept too. */
  readonly everyObject = new Map<Signer, SignerObject>();

  constructor(time: Time, world: World, witness: Witness, random: Random) {
    this.time = time;
    this.world = world;
    this.witness = witness;
    this.random = random;
    this.wire = new Wire(time, world, witness, random);
    this.code = new Code(witness, random);
    this.routes = new Routes(witness);
    this.earnings = new Earnings(witness);
    time.after(60_000 - (time.nowMs() % 60_000), () => {
      time.every(60_000, () => this.tick());
      this.tick();
    });
  }

  readonly nowMs = () => this.time.nowMs() + this.skewMs;

  get plan(): Plan {
    return this.deploys.at(-1)?.plan;
  }

  /** The objects of the signers that are in the config. */
  get objects(): SignerObject[] {
    return signersOf(this.plan)
      .map((signer) => this.everyObject.get(signer))
      .filter((object) => !object.isRetired);
  }

  objectOf(task: string): SignerObject {
    return this.everyObject.get(signerOf(this.plan, task));
  }

  deploy(plan: Plan, { lingers = false, late }: Rollout = {}) {
    const { witness, time, everyObject } = this;
    witness.note(`deploy ${JSON.stringify({ ...plan, lingers, late })}`);
    for (const job of Object.keys(this.plan?.jobs ?? {})) {
      if (!plan.jobs[job]) witness.facts.mark(`job removed: ${job}`);
    }
    if (this.plan) witness.facts.mark("deploy");
    if (plan.isCapped) witness.facts.mark("cap");
    const number = this.deploys.push({ plan, atMs: time.nowMs() });
    const signers = new Set([...everyObject.keys(), ...signersOf(plan)]);
    const deployment = { number, plan, signers, config: configOf(plan, this.world) };
    for (const signer of signers) {
      const object = everyObject.get(signer) ?? new SignerObject(this, signer);
      if (everyObject.has(signer) && late?.signer === signer)
        time.after(late.byMs, () => object.restart(deployment));
      else object.restart(deployment, lingers);
      everyObject.set(signer, object);
    }
  }

  /** The cron trigger. */
  tick() {
    for (const object of this.objects) void object.tick();
  }

  /** An operator's command, which goes to every signer. */
  commandEach(run: (keeper) => Promise<unknown>) {
    for (const object of this.objects) void object.command(run);
  }
}
