import { DurableObject } from "cloudflare:workers";
import type { ChannelStatus } from "../keeper/alerts/types.ts";
import type { KeeperConfig } from "../keeper/config/types.ts";
import type { Handover } from "../keeper/core/jobs/handover.ts";
import type { Keeper } from "../keeper/core/keeper.ts";
import type { PauseResult } from "../keeper/core/pass/pause.ts";
import type { Submission } from "../keeper/core/pass/submit.ts";
import type { RunCode } from "../keeper/core/ports/code.ts";
import type { TriggerInput } from "../keeper/core/ports/jobs.ts";
import type { DaysQuery, DayTotals, HistoryQuery, NumberedEntry } from "../keeper/core/ports/store.ts";
import { SECOND_MS } from "../keeper/core/time.ts";
import type { Report, RetryResult, TaskPage, TaskQuery, TaskView } from "../keeper/core/views/types.ts";
import { wakeBy } from "./alarm.ts";
import { damageOf } from "./damage.ts";
import { ownBinding, storedBinding } from "./directory/binding.ts";
import { type Assignment, assign } from "./directory/directory.ts";
import type { Tenant, Traces } from "./directory/match.ts";
import { readTraces } from "./directory/traces.ts";
import { handOverRetired, type Network, openStoredNetwork } from "./open.ts";
import { askSignersIn } from "./other-signers.ts";
import { sqlDriver } from "./sql-driver.ts";

/** The Worker's bindings: this namespace, and its variables and secrets. */
export type Env = { KEEPER: DurableObjectNamespace<NetworkObject>; [variable: string]: unknown };

/** Leaves `edgekeeper run` time to call `start` first, so that `started` is logged only once. */
const FIRST_WAKE_MS = SECOND_MS;

export interface Status {
  report: Report;
  channels: ChannelStatus[];
}

/** What the heartbeat needs. Receiving a whole report can take more CPU than the Free plan gives a cron run. */
export type HealthSummary = Pick<Report, "causes" | "service">;

export interface Overview extends Status {
  tasks: TaskPage;
  history: NumberedEntry[];
}

/**
 * One signer's alarm and storage. The class decides nothing: each method hands over to the keeper. A chain's
 * directory is an object of this class too, so that a deployment needs only one binding.
 */
export class NetworkObject extends DurableObject<Env> {
  readonly #config: KeeperConfig | undefined;
  readonly #runCodeOn?: (network: string) => RunCode;
  #opened?: Network;
  #hasCheckedAlarm = false;

  /** `config` is undefined while the config cannot be loaded. */
  constructor(
    ctx: DurableObjectState,
    env: Env,
    config: KeeperConfig | undefined,
    runCodeOn?: (network: string) => RunCode,
  ) {
    super(ctx, env);
    this.#config = config;
    this.#runCodeOn = runCodeOn;
  }

  /** Called on a directory object. */
  assign(tenants: Tenant[]): Promise<Assignment[]> {
    return assign(this.ctx.storage, this.env.KEEPER, tenants);
  }

  /** Called by a directory, on an object that the directory does not list yet. */
  traces(): Traces | undefined {
    return readTraces(sqlDriver(this.ctx.storage), storedBinding(this.ctx.storage));
  }

  /** Called by another of the network's signers, which is taking these jobs over. */
  async handOver(jobs: string[]): Promise<Handover> {
    if (!this.#config) throw new Error("the config cannot be loaded");
    // This also sets the alarm, so that a keeper which has not met the new config yet lets the jobs go at once.
    if (await this.#open()) return this.#command((keeper) => keeper.handOver(jobs));
    return handOverRetired(this.ctx.storage, jobs);
  }

  /** An object whose network has left the config sets no new alarm. The cron trigger can revive it later. */
  override async alarm(): Promise<void> {
    if (damageOf(this.env, this.ctx.id)) return;
    const network = await this.#open();
    if (network) await this.#tick(network);
  }

  /** Called by the cron trigger. Runs a pass that the alarm has missed, and makes sure that the alarm is set. */
  async tick(): Promise<HealthSummary | undefined> {
    const network = await this.#network();
    await this.#tick(network);
    return this.#health(network);
  }

  async status(): Promise<Status> {
    const { keeper, dispatcher } = await this.#network();
    await this.#startIfIdle(keeper);
    return { report: keeper.report(), channels: dispatcher.status() };
  }

  /** All that the dashboard's overview shows, in one billed request. */
  async overview(tasks: TaskQuery, history: HistoryQuery): Promise<Overview> {
    return { ...(await this.status()), tasks: await this.tasks(tasks), history: await this.history(history) };
  }

  async tasks(query: TaskQuery): Promise<TaskPage> {
    return (await this.#network()).keeper.tasks(query);
  }

  async task(id: string): Promise<TaskView | undefined> {
    return (await this.#network()).keeper.task(id);
  }

  async history(query: HistoryQuery): Promise<NumberedEntry[]> {
    return (await this.#network()).keeper.history(query);
  }

  async days(query: DaysQuery): Promise<DayTotals[]> {
    return (await this.#network()).keeper.days(query);
  }

  /** Answers once the run is stored. It never waits for a pass. */
  submit(job: string, key: string, trigger: TriggerInput): Promise<Submission> {
    return this.#command((keeper) => keeper.submit(job, key, trigger));
  }

  retryNow(id: string, runKey?: string): Promise<RetryResult> {
    return this.#command((keeper) => keeper.retryNow(id, runKey));
  }

  clearBackoff(id?: string): Promise<number> {
    return this.#command((keeper) => keeper.clearBackoff(id));
  }

  setPaused(id: string, isPaused: boolean): Promise<PauseResult> {
    return this.#command((keeper) => keeper.setPaused(id, isPaused));
  }

  async order(command: "scan" | "pause" | "resume"): Promise<void> {
    await this.#command((keeper) => keeper[command]());
  }

  async start(): Promise<void> {
    const network = await this.#network();
    await network.keeper.start();
    await this.#tick(network);
  }

  async once(): Promise<{ ok: boolean; health?: HealthSummary }> {
    const network = await this.#network();
    const { ok } = await network.keeper.once();
    await network.dispatcher.flush();
    return { ok, health: this.#health(network) };
  }

  async drain(): Promise<void> {
    const { keeper, dispatcher } = await this.#network();
    await keeper.drain();
    await dispatcher.deliver();
  }

  // The network is opened on first use, so that a failure reaches the caller with its cause.
  async #open(): Promise<Network | undefined> {
    if (this.#opened || !this.#config) return this.#opened;
    const binding = await ownBinding(this.#config, this.ctx, this.env.KEEPER);
    if (!binding) return undefined;
    const { name, otherSigners } = binding;
    this.#opened ??= openStoredNetwork(this.#config, name, this.ctx, {
      runCode: this.#runCodeOn?.(name.replace(/\/.*/, "")),
      askOtherSigners: otherSigners.length > 0 ? askSignersIn(this.env.KEEPER, otherSigners) : undefined,
    });
    return this.#opened;
  }

  async #network(): Promise<Network> {
    const network = await this.#open();
    if (!network) throw new Error("this network is new to a deploy that has not reached its object yet");
    return network;
  }

  /** Returns undefined unless a heartbeat is configured, because making a report visits every task. */
  #health({ keeper }: Network): HealthSummary | undefined {
    if (!this.#config?.alerts.heartbeat) return undefined;
    const { causes, service } = keeper.report();
    return { causes, service };
  }

  /** Cloudflare gives up on an alarm that keeps throwing, so the keeper catches what a pass throws. */
  async #tick(network: Network): Promise<void> {
    this.#hasCheckedAlarm = true;
    await this.#setAlarmAndDeliver(network, await network.keeper.tick());
  }

  /** A new cron trigger can take 15 minutes to fire, and under `wrangler dev` it never does. */
  async #startIfIdle(keeper: Keeper): Promise<void> {
    if (this.#hasCheckedAlarm) return;
    this.#hasCheckedAlarm = true;
    await wakeBy(this.ctx.storage, Math.max(keeper.wakeAtMs(), Date.now() + FIRST_WAKE_MS));
  }

  async #command<Result>(run: (keeper: Keeper) => Result | Promise<Result>): Promise<Result> {
    const network = await this.#network();
    const result = await run(network.keeper);
    await this.#setAlarmAndDeliver(network, network.keeper.wakeAtMs());
    return result;
  }

  async #setAlarmAndDeliver(network: Network, wakeAtMs: number): Promise<void> {
    await wakeBy(this.ctx.storage, wakeAtMs);
    // Alarms run one at a time, so waiting here for a slow webhook would hold up the next pass.
    this.ctx.waitUntil(this.#deliverAlerts(network));
  }

  async #deliverAlerts({ dispatcher }: Network): Promise<void> {
    const againAtMs = await dispatcher.deliver();
    if (againAtMs !== undefined) await wakeBy(this.ctx.storage, againAtMs);
  }
}
