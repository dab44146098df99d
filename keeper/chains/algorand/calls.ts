import { Buffer } from "node:buffer";
import type { AlgorandConfig, AlgorandJob, AppCall } from "../../config/types.ts";
import { max } from "../../core/bigints.ts";
import type { JobCalls, JobCheck, JobDescription, Tick, Transfers } from "../../core/ports/chain.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import { fingerprint } from "../fingerprint.ts";
import { inParallel } from "../parallel.ts";
import { returnValue } from "./effects.ts";
import { classifySimulation } from "./failures.ts";
import type { Algod } from "./node/algod.ts";
import { payerOf, simulateGroup } from "./simulator/simulate-group.ts";
import type { AppCallBody, Call } from "./types.ts";

const ARC4_TRUE = 0x80;
/** A signed payment, generously. */
const PAYMENT_BYTES = 320n;
/** Arcron's figures, in µALGO: the fee of one execution, and a hundred of them. */
const RESERVE = { least: 3_000n, usual: 300_000n };

export function describeJobs({ jobs }: AlgorandConfig): Map<string, JobDescription> {
  return new Map(
    jobs.map(({ name, call, when }) => {
      const parts = [call.appId, ...call.appArgs.map((arg) => Buffer.from(arg).toString("hex"))];
      const description = {
        target: String(call.appId),
        call: call.signature,
        condition: when && `${when.signature} on ${when.appId}`,
        fingerprint: fingerprint([...parts, ...call.accounts, ...call.apps, ...call.assets].join(" ")),
      };
      return [name, description];
    }),
  );
}

/** The operator's ARC-4 calls. */
export class AlgorandJobCalls implements JobCalls<Call> {
  readonly #algod: Algod;
  readonly #context: ChainContext;
  readonly #jobs: Map<string, AlgorandJob>;
  readonly #descriptions: Map<string, JobDescription>;
  readonly #address?: string;

  constructor(
    algod: Algod,
    context: ChainContext,
    jobs: AlgorandJob[],
    descriptions: Map<string, JobDescription>,
    address: string | undefined,
  ) {
    this.#algod = algod;
    this.#context = context;
    this.#jobs = new Map(jobs.map((job) => [job.name, job]));
    this.#descriptions = descriptions;
    this.#address = address;
  }

  describe(job: string): JobDescription {
    const description = this.#descriptions.get(job);
    if (!description) throw new Error(`no job is named ${job}`);
    return description;
  }

  async check(ticks: Tick[]): Promise<JobCheck<Call>[]> {
    // A true condition takes two more requests to act on.
    let checksLeft = Math.ceil(this.#context.budget.requestsLeft() / 3);
    const taken = ticks.filter(({ job }) => !this.#jobs.get(job)?.when || checksLeft-- > 0);
    const { results, errors } = await inParallel(taken, (tick) => this.#check(tick));
    if (errors.length > 0 && results.size === 0) throw errors[0];
    return taken.flatMap((tick) => results.get(tick) ?? []);
  }

  async #check(tick: Tick): Promise<JobCheck<Call> | undefined> {
    const job = this.#jobs.get(tick.job);
    if (!job) return undefined;
    if (this.#address === undefined) {
      return {
        ...tick,
        outcome: "not_needed",
        note: "not checked, since a watcher needs an address to check from",
      };
    }
    const call = { body: bodyOf(job.call), leases: [`edgekeeper job ${job.name} ${tick.tickMs}`] };
    const isDue: JobCheck<Call> = { ...tick, outcome: "call", call };
    if (!job.when) return isDue;

    const { from = this.#address, revertIsFalse } = job.when;
    const payer = await payerOf(
      this.#algod,
      from,
      from === this.#address ? this.#context.spendable() : undefined,
    );
    const simulated = await simulateGroup(this.#algod, payer, [{ body: bodyOf(job.when), fee: 0n }], {
      extraOpcodes: true,
    });
    if (simulated.round < this.#algod.rounds.lastReceiptRound) {
      const reason = `the node is behind our last transaction, at round ${simulated.round}`;
      this.#algod.distrust(reason);
      return { ...tick, outcome: "failed", failure: { cause: "keeper", reason } };
    }
    if (simulated.failure) {
      // With no fee to offer, a condition fails whatever it would have said.
      if (payer.spendable < RESERVE.least) {
        const reason = `${from} has too little ALGO to ask its condition`;
        return {
          ...tick,
          outcome: "failed",
          failure: { cause: from === this.#address ? "keeper" : "task", reason },
        };
      }
      const { cause, reason } = classifySimulation(simulated, from);
      if (revertIsFalse && cause !== "keeper") return { ...tick, outcome: "not_needed", note: reason };
      return { ...tick, outcome: "failed", failure: { cause, reason: `its condition failed: ${reason}` } };
    }
    const answer = simulated.members[0] && returnValue(simulated.members[0].effects);
    if (answer?.length !== 1) {
      return {
        ...tick,
        outcome: "failed",
        failure: { cause: "task", reason: "its condition returned no bool" },
      };
    }
    return answer[0] === ARC4_TRUE ? isDue : { ...tick, outcome: "not_needed" };
  }
}

export function algorandTransfers(algod: Algod): Transfers<Call> {
  return {
    reserve: RESERVE,
    async fee() {
      const { minFee, feePerByte } = await algod.params();
      return max(minFee, feePerByte * PAYMENT_BYTES);
    },
    call: (to, amount) => ({ body: { type: "payment", to, amount } }),
  };
}

function bodyOf({ appId, appArgs, accounts, apps, assets }: AppCall): AppCallBody {
  return { type: "call", appId, appArgs, references: { accounts, apps, assets, boxes: [] } };
}
