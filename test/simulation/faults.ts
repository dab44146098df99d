import { LEASE_MS } from "../../keeper/core/budget.ts";
import { setPaused } from "./checks/pauses.ts";
import { KMS_REFUSALS, WRONG_KEY } from "./kms.ts";
import { changedPlan, type Plan, planWithMoves, signersOf } from "./plan.ts";
import type { Platform } from "./platform.ts";
import type { Random } from "./random.ts";
import { SLOW_NODE_MS, TROUBLES } from "./wire.ts";

export const MAX_SKEW_MS = 15_000;
const MAX_ROLLOUT_MS = 10_000;

/** No keeper can see through these, so they mostly test the excuses. They are told less often than the others. */
const BELIEVABLE_LIES = [
  "shows no balance",
  "inflates the balance",
  "inflates the round",
  "lists no box",
  "invents a confirmation",
  "invents a pool error",
  "blames the target and passes it on",
];

/** Starts a fault, and may return what ends it. */
type Fault = (platform: Platform, random: Random) => (() => void) | undefined;

function set<Holder>(holder: Holder, changes: Partial<Holder>, usual: Partial<Holder>) {
  Object.assign(holder, changes);
  return () => void Object.assign(holder, usual);
}

/** One node, or all of them at once. */
function onNodes({ wire, witness }: Platform, random: Random, changes: object) {
  const chosen = random.pick([[0], [0], [1], [0, 1]]);
  witness.note(
    `  on node ${chosen}: ${JSON.stringify(changes, (key, value) => (key === "stale" ? "" : value))}`,
  );
  const usual = Object.fromEntries(Object.keys(changes).map((key) => [key, undefined]));
  const ends = chosen.map((node) => set(wire.nodes[node], changes, usual));
  return () => {
    for (const end of ends) end();
  };
}

function troubleOf(random: Random, onlySends: boolean) {
  return { kind: random.pick(TROUBLES), share: random.pick([0.2, 0.5, 1]), onlySends };
}

function deploy(platform: Platform, random: Random, plan: Plan): undefined {
  const signer = random.pick(signersOf(platform.plan));
  const isStaggered = (plan.hasSecondSigner || platform.plan.hasSecondSigner) && random.chance(0.5);
  const late = isStaggered ? { signer, byMs: random.between(0, MAX_ROLLOUT_MS) } : undefined;
  platform.deploy(plan, { lingers: random.chance(0.3), late });
}

const FAULTS: Record<string, Fault> = {
  crash: ({ objects }, random) =>
    void Object.assign(random.pick(objects).instance, { diesIn: random.between(0, 80) }),
  "crash after a send": ({ objects }, random) =>
    void Object.assign(random.pick(objects).instance, { diesIn: "after a send" }),
  "expired lease"({ objects, witness, time }, random) {
    const { instance } = random.pick(objects);
    instance.stallMs = LEASE_MS + random.between(-5_000, 40_000);
    witness.note(`  until ${new Date(time.nowMs() + instance.stallMs).toISOString()} or later`);
    return () => void Object.assign(instance, { stallMs: 0 });
  },
  alarms: ({ objects }, random) =>
    set(
      random.pick(objects).alarm,
      { behaviour: random.pick(["late", "doubled", "lost"] as const) },
      { behaviour: "punctual" },
    ),
  "clock skew": (platform, random) =>
    set(platform, { skewMs: random.between(-MAX_SKEW_MS, MAX_SKEW_MS) }, { skewMs: 0 }),
  "spent quota": (platform) => set(platform, { isQuotaSpent: true }, { isQuotaSpent: false }),
  deploy: (platform, random) => deploy(platform, random, changedPlan(platform.plan, random, platform.world)),
  "moved job": (platform, random) => deploy(platform, random, planWithMoves(platform.plan, random)),
  "bad link": (platform, random) => onNodes(platform, random, { trouble: troubleOf(random, false) }),
  "bad sends": (platform, random) => onNodes(platform, random, { trouble: troubleOf(random, true) }),
  "bad webhook": ({ wire }, random) =>
    set(wire.webhook, { trouble: troubleOf(random, false) }, { trouble: undefined }),
  "stale node": (platform, random) =>
    onNodes(platform, random, {
      stale: platform.world.staleView(random.between(2_000, 25_000), random.chance(0.3)),
    }),
  "lying node"(platform, random) {
    const lies = platform.world.lies.flatMap((lie) => Array(BELIEVABLE_LIES.includes(lie) ? 1 : 6).fill(lie));
    return onNodes(platform, random, { lie: random.pick(lies) });
  },
  "refusing target"({ world }) {
    world.setMoody(true);
    return () => world.setMoody(false);
  },
  "unreachable signer": ({ objects }, random) =>
    set(
      random.pick(objects),
      { trouble: random.pick(["throws", "hangs", "answers late"] as const) },
      { trouble: undefined },
    ),
  "crash after a signature": ({ objects }, random) =>
    void Object.assign(random.pick(objects).instance, { diesIn: "after a signature" }),
  "troubled KMS"({ wire, witness }, random) {
    const changes = random.chance(0.4)
      ? { trouble: troubleOf(random, false) }
      : { lie: random.pick([...KMS_REFUSALS, WRONG_KEY]) };
    witness.note(`  ${JSON.stringify(changes)}`);
    return set(wire.kms, changes, { trouble: undefined, lie: undefined });
  },
  "bad relay": ({ wire }, random) =>
    set(wire.relay, { trouble: troubleOf(random, random.chance(0.5)) }, { trouble: undefined }),
  "troubled code": ({ code }, random) =>
    set(code, { trouble: random.pick(["throws", "hangs", "is slow"] as const) }, { trouble: undefined }),
  "slow node": (platform, random) => onNodes(platform, random, { slowMs: SLOW_NODE_MS }),
  "top-up"(platform, random) {
    const { world, plan } = platform;
    world.fund(world.keys[plan.key].address, (world.reserve * BigInt(random.between(1, 8))) / 4n);
    // So that the keeper sees it, and sweeps, while other faults are at work.
    return () => platform.commandEach((keeper) => keeper.scan());
  },
  command(platform, random) {
    const task = random.pick([...Object.keys(platform.plan.jobs), "0", "1"]);
    const [name, ...args] = random.pick([["retryNow", task], ["retryNow", task], ["clearBackoff"], ["scan"]]);
    platform.witness.note(`  ${name} ${args}`);
    platform.witness.commands.push({ name, task: args[0] });
    return void platform.objectOf(task).command((keeper) => keeper[name](...args));
  },
  pause(platform) {
    platform.commandEach((keeper) => keeper.pause());
    return () => platform.commandEach((keeper) => keeper.resume());
  },
  "paused job"(platform, random) {
    const job = random.pick(Object.keys(platform.plan.jobs));
    if (!job) return undefined;
    void setPaused(platform, job, true);
    return () => void setPaused(platform, job, false);
  },
};

/** These come in many forms, so they are drawn more often. */
const WEIGHTS = { "lying node": 6, deploy: 3, "stale node": 2, "top-up": 2 };

/** These faults can harm only a config that has their feature. Such a config gets them on top of the others. */
const FEATURE_FAULTS: Record<string, (plan: Plan) => unknown> = {
  "troubled code": ({ jobs }) => jobs.coded,
  "target that reverts only when mined": ({ jobs }) => jobs.moody,
  "troubled KMS": ({ hasKms }) => hasKms,
  "crash after a signature": ({ hasKms }) => hasKms,
  "bad relay": ({ isPrivate }) => isPrivate,
  "relay that holds or drops": ({ isPrivate }) => isPrivate,
  "early proposer": ({ hasRegistry, hasArcronRelay }) => hasRegistry && hasArcronRelay,
  "moved job": ({ hasSecondSigner }) => hasSecondSigner,
  "unreachable signer": ({ hasSecondSigner }) => hasSecondSigner,
};

/**
 * Plans a storm of faults that all end within `stormMs`. Each run draws on only some kinds, since a few that
 * recur reach deeper than all at once. Returns the kinds.
 */
export function planStorm(platform: Platform, random: Random, stormMs: number): string[] {
  const { time, witness, world } = platform;
  const all = Object.entries({ ...FAULTS, ...world.mishaps });
  const weighted = all
    .filter(([name]) => !(name in FEATURE_FAULTS))
    .flatMap((fault) => Array(WEIGHTS[fault[0]] ?? 1).fill(fault));
  const kinds = Array.from({ length: random.between(2, 7) }, () => random.pick(weighted));
  const episodes = Array.from({ length: random.between(4, 6 + stormMs / 15_000) }, () => random.pick(kinds));
  const ofFeatures = all
    .filter(([name]) => FEATURE_FAULTS[name]?.(platform.plan))
    .flatMap((fault) => Array(random.between(0, 3)).fill(fault));
  // Sometimes they come alone, so that no other fault can take the blame for what they do.
  if (ofFeatures.length > 0 && random.chance(0.15)) episodes.length = 0;
  episodes.push(...ofFeatures);
  const calmMs = time.nowMs() + stormMs;

  function begin(name: string, start: Fault) {
    const lastsMs = Math.min(random.between(2_000, random.pick([15_000, 90_000])), calmMs - time.nowMs() - 1);
    if (lastsMs < 0) return;
    witness.note(`fault: ${name}`);
    witness.firstFaultMs ??= time.nowMs();
    witness.faults.add(name);
    witness.facts.mark(name);
    const end = start(platform, random);
    if (!end) return;
    const endFact = witness.facts.begin(name);
    time.after(lastsMs, () => {
      witness.note(`over: ${name}`);
      endFact();
      end();
    });
  }

  for (const [name, start] of episodes) {
    // Half wait for a transaction to leave, which is when they can do most harm.
    const ambush = () => platform.ambushes.push(() => begin(name, start));
    const startMs = Math.max(0, random.between(-5_000, stormMs - 1_000));
    time.after(startMs, random.chance(0.5) ? ambush : () => begin(name, start));
  }
  return [...new Set(episodes.map(([name]) => name))];
}
