import { Buffer } from "node:buffer";
import type { AlgorandConfig, AlgorandJob, AppCall } from "../../config/types.ts";
import { max } from "../../core/bigints.ts";
import type { Transfers } from "../../core/ports/chain.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import type { Actions, Decision, JobDescription, Run } from "../../core/ports/jobs.ts";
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
export class AlgorandActions implements Actions<Call> {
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

  async decide(runs: Run[]): Promise<Decision<Call>[]> {
    let checksLeft = this.#context.budget.requestsFor("Algorand checks");
    const taken = runs.filter(({ job }) => !this.#jobs.get(job)?.when || checksLeft-- > 0);
    const { results, errors } = await inParallel(taken, (run) => this.#check(run));
    if (errors.length > 0 && results.size === 0) throw errors[0];
    return taken.flatMap((run) => results.get(run) ?? []);
  }

  async #check(run: Run): Promise<Decision<Call> | undefined> {
    const job = this.#jobs.get(run.job);
    if (!job) return undefined;
    if (this.#address === undefined) {
      return {
        run,
        kind: "skip",
        note: "not checked, since a watcher needs an address to check from",
      };
    }
    const call = { body: bodyOf(job.call), leases: [`edgekeeper job ${job.name} ${run.key}`] };
    const isDue: Decision<Call> = { run, kind: "send", calls: [call] };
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
      return { run, kind: "failed", failure: { kind: "check_failed", cause: "keeper", reason } };
    }
    if (simulated.failure) {
      // With no fee to offer, a condition fails whatever it would have said.
      if (payer.spendable < RESERVE.least) {
        const reason = `${from} has too little ALGO to ask its condition`;
        return {
          run,
          kind: "failed",
          failure: { kind: "check_failed", cause: from === this.#address ? "keeper" : "task", reason },
        };
      }
      const { cause, reason } = classifySimulation(simulated, from);
      if (revertIsFalse && cause !== "keeper") return { run, kind: "skip", note: reason };
      return {
        run,
        kind: "failed",
        failure: { kind: "check_failed", cause, reason: `its condition failed: ${reason}` },
      };
    }
    const answer = simulated.members[0] && returnValue(simulated.members[0].effects);
    if (answer?.length !== 1) {
      return {
        run,
        kind: "failed",
        failure: { kind: "check_failed", cause: "task", reason: "its condition returned no bool" },
      };
    }
    return answer[0] === ARC4_TRUE ? isDue : { run, kind: "skip" };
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
