import { stringify } from "smol-toml";
import { MIN_KMS_REQUEST_BUDGET } from "../../keeper/config/limits.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { type JobPlan, jobPlan, jobTable } from "./jobs.ts";
import { arnOf, KMS_CREDENTIALS, KMS_URL } from "./kms.ts";
import type { Random } from "./random.ts";
import type { World } from "./world.ts";

const NETWORK = "simulated";
export const WEBHOOK = "http://alerts.test/s3cret-webhook-path";
export const NODE_TOKEN = "s3cret-node-token";
export const NODE_PATH = "/s3cret-node-path-0123456789abcdef";
export const RELAY = `http://relay.test${NODE_PATH}`;

export const HOOK_SECRET = `whsec_${btoa("s3cret-hook-0123456789abcdef0123")}`;

/** What the operator has deployed. */
export interface Plan {
  jobs: Record<string, JobPlan>;
  /** Which of two accounts the sweep pays. */
  sweepTo?: number;
  hasRegistry: boolean;
  key: number;
  nodes: number;
  requestBudget: number;
  isCapped: boolean;
  /** Whether each job has a `daily_spend` of its own, in place of the network's. */
  capsEachJob?: boolean;
  hasSecondSigner?: boolean;
  /** Whether the keys are in a KMS, and not in secrets. */
  hasKms?: boolean;
  /** Whether calls go to a relay, by `send_rpc`. */
  isPrivate?: boolean;
  /** Whether upkeeps go through the key's relay app, on a chain that has one. */
  hasArcronRelay?: boolean;
}

/** `first` stands for the network's own key. */
export type Signer = "first" | "second";

/** One signer's share of a plan. */
export interface Part extends Plan {
  signer: Signer;
}

/** The first signer has one of the two keys before it. */
const SECOND_SIGNERS_KEY = 2;
const parts = new WeakMap<Plan, Record<Signer, Part>>();

export function signersOf({ hasSecondSigner }: Plan): Signer[] {
  return hasSecondSigner ? ["first", "second"] : ["first"];
}

export function signerOf({ jobs }: Plan, task: string): Signer {
  return jobs[task]?.signer ?? "first";
}

export function fullNameOf({ signer }: Part) {
  return signer === "first" ? NETWORK : `${NETWORK}/${signer}`;
}

/** It is the same object each time, so that a part can be a key. */
export function partOf(plan: Plan, signer: Signer): Part {
  if (!parts.has(plan)) {
    const share = (signer: Signer) => {
      const jobs = Object.entries(plan.jobs).filter(([job]) => signerOf(plan, job) === signer);
      return { ...plan, signer, jobs: Object.fromEntries(jobs) };
    };
    const second = { ...share("second"), key: SECOND_SIGNERS_KEY, hasRegistry: false, sweepTo: undefined };
    parts.set(plan, { first: share("first"), second });
  }
  return parts.get(plan)[signer];
}

export function firstPlan(random: Random, world: World, { nearMidnight, nearClockChange }): Plan {
  const jobs = Array.from({ length: random.between(0, 3) }, () => random.pick(world.jobs));
  if (nearClockChange || (nearMidnight && random.chance(0.2))) jobs.push("dated");
  const hasSecondSigner = (jobs.length > 0 && random.chance(0.12)) || undefined;
  const signer = () => (hasSecondSigner && random.chance(0.5) ? "second" : undefined);
  const hasKms = random.chance(0.12) || undefined;
  return {
    hasSecondSigner,
    hasKms,
    hasArcronRelay: (world.arcronRelays && random.chance(0.4)) || undefined,
    isPrivate: (world.answerAsRelay && random.chance(0.15)) || undefined,
    jobs: Object.fromEntries(jobs.map((job) => [job, { ...jobPlan(job, random, world), signer: signer() }])),
    sweepTo: random.chance(0.5) ? 0 : undefined,
    hasRegistry: jobs.length === 0 || random.chance(0.3),
    key: 0,
    nodes: random.between(1, 2),
    requestBudget: random.pick([45, 45, hasKms ? MIN_KMS_REQUEST_BUDGET : world.leastBudget]),
    isCapped: random.chance(nearMidnight ? 0.6 : 0.12),
    capsEachJob: random.chance(0.3) || undefined,
  };
}

/** One edit, such as an operator deploys while transactions are in the air. */
export function changedPlan(old: Plan, random: Random, world: World): Plan {
  const plan = structuredClone(old);
  const job = random.pick([...Object.keys(plan.jobs), random.pick(world.jobs)]);
  random.pick([
    () => {
      if (plan.jobs[job]) delete plan.jobs[job];
      else plan.jobs[job] = jobPlan(job, random, world);
    },
    () => {
      for (const each of Object.values(plan.jobs)) each.target = 1 - each.target;
    },
    () => {
      const { target = 0, signer } = plan.jobs[job] ?? {};
      plan.jobs[job] = { ...jobPlan(job, random, world), target, signer };
    },
    () => Object.assign(plan, { sweepTo: random.pick([0, 1, undefined]) }),
    () => Object.assign(plan, { hasRegistry: !plan.hasRegistry }),
    () => Object.assign(plan, { key: 1 - plan.key }),
    () => Object.assign(plan, { nodes: 3 - plan.nodes }),
    () => Object.assign(plan, { isPrivate: world.answerAsRelay && !plan.isPrivate }),
  ])();
  return plan;
}

/** Moves some jobs to the other signer, which is added if need be. A signer that is left with none may be removed. */
export function planWithMoves(old: Plan, random: Random): Plan {
  const plan = structuredClone(old);
  const jobs = Object.values(plan.jobs);
  const chosen = random.pick(jobs);
  for (const job of jobs) {
    if (job === chosen || random.chance(0.3)) job.signer = job.signer ? undefined : "second";
  }
  plan.hasSecondSigner = jobs.some(({ signer }) => signer) || random.chance(0.6);
  return plan;
}

/** What a plan makes use of, for the summary of a batch. */
export function featuresOf(plan: Plan, world: World): string[] {
  const used = {
    registry: plan.hasRegistry,
    sweep: plan.sweepTo !== undefined,
    caps: plan.isCapped,
    "job caps": plan.isCapped && plan.capsEachJob,
    "second signer": plan.hasSecondSigner,
    KMS: plan.hasKms,
    block_time: world.settings.block_time === `${world.blockMs}ms`,
    "Arcron relay": plan.hasRegistry && plan.hasArcronRelay,
    Safe: Object.values(plan.jobs).some(({ via }) => via),
    send_rpc: plan.isPrivate,
    "rekeyed account": world.keys[plan.key].isRekeyed,
  };
  const jobs = Object.keys(plan.jobs).map((job) => `job ${job}`);
  return [...jobs, ...Object.keys(used).filter((name) => used[name])];
}

/** Through the real loader, from text. */
export function configOf(plan: Plan, world: World) {
  const { coin, reserve, dailySpend, sweepAccounts, keys } = world;
  const cap = plan.isCapped ? { daily_spend: coin(dailySpend) } : {};
  const jobs = Object.entries(plan.jobs).map(([name, job]) => [
    name,
    { ...jobTable(name, job, world), ...(plan.capsEachJob && cap) },
  ]);
  const network = {
    ...world.settings,
    rpc: Array.from({ length: plan.nodes }, (_, node) => ({
      url: `http://node${node}.test${referenceTo("NODE_PATH")}`,
      token: referenceTo("NODE_TOKEN"),
    })),
    send_rpc: plan.isPrivate ? [referenceTo("RELAY")] : undefined,
    ...keyTable(plan, plan.key, world),
    registry: plan.hasRegistry ? world.registry : undefined,
    relay: plan.hasRegistry && plan.hasArcronRelay ? world.arcronRelays[plan.key] : undefined,
    request_budget: plan.requestBudget,
    min_balance: coin(minBalanceOf(world)),
    ...(!plan.capsEachJob && cap),
    sweep:
      plan.sweepTo === undefined
        ? undefined
        : { to: sweepAccounts[plan.sweepTo], above: coin(reserve / 10n), reserve: coin(reserve) },
    signers: plan.hasSecondSigner ? { second: keyTable(plan, SECOND_SIGNERS_KEY, world) } : undefined,
    jobs: Object.fromEntries(jobs),
  };
  const toml = stringify({ alerts: { webhook: referenceTo("WEBHOOK") }, networks: { [NETWORK]: network } });
  const secrets = Object.fromEntries(keys.map(({ secret }, key) => [`KEY_${key}`, secret]));
  return loadConfig(toml, {
    ...secrets,
    ...KMS_CREDENTIALS,
    NODE_PATH,
    NODE_TOKEN,
    RELAY,
    WEBHOOK,
    HOOK_SECRET,
  });
}

function keyTable({ hasKms }: Plan, key: number, { keys }: World) {
  const { address, isRekeyed } = keys[key];
  if (hasKms) return { key: { aws_kms: arnOf(key), endpoint: KMS_URL }, address };
  return { key: referenceTo(`KEY_${key}`), address: isRekeyed && address };
}

export function minBalanceOf({ float }: World) {
  return float / 10n;
}
