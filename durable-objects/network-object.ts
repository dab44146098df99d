import { DurableObject } from "cloudflare:workers";
import type { ChannelStatus } from "../keeper/alerts/types.ts";
import type { KeeperConfig } from "../keeper/config/types.ts";
import type { Keeper } from "../keeper/core/keeper.ts";
import type { HistoryQuery, NumberedEntry } from "../keeper/core/ports/store.ts";
import { SECOND_MS } from "../keeper/core/time.ts";
import type { Report, RetryResult, TaskPage, TaskQuery, TaskView } from "../keeper/core/views/types.ts";
import { wakeBy } from "./alarm.ts";
import { type Network, openOwnNetwork } from "./open.ts";

/** The Worker's bindings: this namespace, and its variables and secrets. */
export type Env = { KEEPER: DurableObjectNamespace<NetworkObject>; [variable: string]: unknown };

/** Lets a `run` that is starting go first, so that it logs `started` once. */
const FIRST_WAKE_MS = SECOND_MS;

export interface Status {
  report: Report;
  channels: ChannelStatus[];
}

/** What the heartbeat needs. A whole report can cost more to receive than the Free plan gives a cron trigger. */
export type HealthSummary = Pick<Report, "causes" | "service">;

export interface Overview extends Status {
  tasks: TaskPage;
  history: NumberedEntry[];
}

/** One network's alarm and storage. It decides nothing: each method hands over to the keeper. */
export class NetworkObject extends DurableObject<Env> {
  readonly #config: KeeperConfig | undefined;
  #opened?: Network;
  #alarmSeenTo = false;

  /** There is no config while it cannot be loaded. */
  constructor(ctx: DurableObjectState, env: Env, config: KeeperConfig | undefined) {
    super(ctx, env);
    this.#config = config;
  }

  /** An object whose network has left the config lets its alarm lapse. The cron trigger can revive it. */
  override async alarm(): Promise<void> {
    if (this.#open()) await this.#tick();
  }

  /** The cron trigger's call: runs what the alarm has not, and makes sure that it is set. */
  async tick(): Promise<HealthSummary | undefined> {
    await this.#tick();
    return this.#health();
  }

  async status(): Promise<Status> {
    const { keeper, dispatcher } = this.#network;
    await this.#startIfIdle();
    return { report: keeper.report(), channels: dispatcher.status() };
  }

  /** All that the dashboard's overview shows, for one request of the quota. */
  async overview(tasks: TaskQuery, history: HistoryQuery): Promise<Overview> {
    return { ...(await this.status()), tasks: this.tasks(tasks), history: this.history(history) };
  }

  tasks(query: TaskQuery): TaskPage {
    return this.#network.keeper.tasks(query);
  }

  task(id: string): TaskView | undefined {
    return this.#network.keeper.task(id);
  }

  history(query: HistoryQuery): NumberedEntry[] {
    return this.#network.keeper.history(query);
  }

  retryNow(id: string): Promise<RetryResult> {
    return this.#command((keeper) => keeper.retryNow(id));
  }

  clearBackoff(id?: string): Promise<number> {
    return this.#command((keeper) => keeper.clearBackoff(id));
  }

  async order(command: "scan" | "pause" | "resume"): Promise<void> {
    await this.#command((keeper) => keeper[command]());
  }

  async start(): Promise<void> {
    await this.#network.keeper.start();
    await this.#tick();
  }

  async once(): Promise<{ ok: boolean; health?: HealthSummary }> {
    const { keeper, dispatcher } = this.#network;
    const { ok } = await keeper.once();
    await dispatcher.flush();
    return { ok, health: this.#health() };
  }

  async drain(): Promise<void> {
    const { keeper, dispatcher } = this.#network;
    await keeper.drain();
    await dispatcher.deliver();
  }

  // Opened on first use, so that a failure reaches the caller with its cause.
  #open(): Network | undefined {
    this.#opened ??= this.#config && openOwnNetwork(this.#config, this.ctx, this.env.KEEPER);
    return this.#opened;
  }

  get #network(): Network {
    const network = this.#open();
    if (!network) throw new Error("this network is new to a deploy that has not reached its object yet");
    return network;
  }

  /** Nothing, where no heartbeat listens: a report looks at every task. */
  #health(): HealthSummary | undefined {
    if (!this.#config?.alerts.heartbeat) return undefined;
    const { causes, service } = this.#network.keeper.report();
    return { causes, service };
  }

  /** The keeper catches what a pass throws, so the alarm is always set again. Cloudflare would give up on it. */
  async #tick(): Promise<void> {
    this.#alarmSeenTo = true;
    await this.#carryOn(await this.#network.keeper.tick());
  }

  /** A new cron trigger can take 15 minutes to fire, and under `wrangler dev` it never does. */
  async #startIfIdle(): Promise<void> {
    if (this.#alarmSeenTo) return;
    this.#alarmSeenTo = true;
    await wakeBy(this.ctx.storage, Math.max(this.#network.keeper.wakeAtMs(), Date.now() + FIRST_WAKE_MS));
  }

  async #command<Result>(run: (keeper: Keeper) => Promise<Result>): Promise<Result> {
    const { keeper } = this.#network;
    const result = await run(keeper);
    await this.#carryOn(keeper.wakeAtMs());
    return result;
  }

  async #carryOn(wakeAtMs: number): Promise<void> {
    await wakeBy(this.ctx.storage, wakeAtMs);
    // Alarms run one at a time, so waiting here for a slow webhook would hold up the next pass.
    this.ctx.waitUntil(this.#deliverAlerts());
  }

  async #deliverAlerts(): Promise<void> {
    const againAtMs = await this.#network.dispatcher.deliver();
    if (againAtMs !== undefined) await wakeBy(this.ctx.storage, againAtMs);
  }
}
