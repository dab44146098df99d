import { messageOf } from "../core/errors.ts";
import type { Fetch, Log } from "../core/ports/context.ts";
import type { NumberedAlert, Outbox, OutboxLease } from "../core/ports/store.ts";
import { type Clock, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import { type Attempt, advance, type ChannelCursor, MAX_BATCH, START } from "./channel-cursor.ts";
import type { Channel } from "./channels/channel.ts";
import { channelsOf } from "./channels/index.ts";
import { POST_TIMEOUT_MS, post } from "./post.ts";
import type { AlertSettings, ChannelName, ChannelStatus } from "./types.ts";

/** One message for each channel. Beside a pass's 45 requests, that stays under the Free plan's 50. */
const MAX_MESSAGES = 4;
const LEASE_RETRY_MS = 5 * SECOND_MS;
const FLUSH_MS = 10 * SECOND_MS;
const WITHHELD = "The channel refused this alert's text. See the dashboard.";

type Cursors = Partial<Record<ChannelName, ChannelCursor>>;

export interface DispatcherDeps {
  outbox: Outbox;
  settings: AlertSettings;
  clock: Clock;
  fetch: Fetch;
  log: Log;
}

export function createDispatcher(parts: DispatcherDeps): AlertDispatcher {
  return new AlertDispatcher(parts);
}

/** Takes one network's alerts from its outbox to each channel, in order, until the channel accepts them. */
export class AlertDispatcher {
  readonly #parts: DispatcherDeps;
  readonly #channels: Channel[];
  #running: Promise<void> | undefined;
  /** Keeps the alarm from spinning while a delivery runs, or while none can. */
  #heldUntilMs = 0;

  constructor(parts: DispatcherDeps) {
    this.#parts = parts;
    this.#channels = channelsOf(parts.settings);
  }

  /** Sends one message to each channel that is ready for one, and says when to come back. */
  async deliver(maxMessages = MAX_MESSAGES): Promise<number | undefined> {
    this.#running ??= this.#round(maxMessages)
      .catch((error) => {
        this.#parts.log("outbox_failed", { reason: messageOf(error) });
        this.#holdFor(MINUTE_MS);
      })
      .finally(() => {
        this.#running = undefined;
      });
    await this.#running;
    return this.wakeAtMs();
  }

  /** For a process about to exit: works through a backlog for a short while, but waits for no retry. */
  async flush(): Promise<void> {
    const { clock } = this.#parts;
    const deadlineMs = clock.nowMs() + FLUSH_MS;
    while ((await this.deliver()) !== undefined) {
      const next = this.#behind().find(({ cursor }) => cursor.failures === 0);
      const atMs = next && Math.max(next.cursor.nextAtMs, this.#heldUntilMs, clock.nowMs());
      if (atMs === undefined || atMs > deadlineMs) return;
      await clock.sleep(atMs - clock.nowMs());
    }
  }

  /** When to call `deliver`, or nothing while no alert waits. */
  wakeAtMs(): number | undefined {
    const soonestMs = this.#parts.clock.nowMs() + 1;
    if (this.#heldUntilMs >= soonestMs) return this.#heldUntilMs;
    const [first] = this.#behind();
    return first && Math.max(first.cursor.nextAtMs, soonestMs);
  }

  status(): ChannelStatus[] {
    const { outbox } = this.#parts;
    const newest = outbox.newest() ?? 0;
    const cursors = this.#cursors();
    return this.#channels.map(({ name }) => {
      const { through, failures, reason } = cursors[name] ?? START;
      const [oldest] = outbox.after(through, 1);
      return { name, waiting: oldest ? newest - oldest.number + 1 : 0, failures, reason };
    });
  }

  async #round(maxMessages: number): Promise<void> {
    const { outbox, clock } = this.#parts;
    const ready = this.#behind().filter(({ cursor }) => cursor.nextAtMs <= clock.nowMs());
    if (ready.length === 0) return;
    const lease = outbox.lease();
    if (!lease) return this.#holdFor(LEASE_RETRY_MS);

    this.#holdFor(POST_TIMEOUT_MS);
    const serving = ready
      .slice(0, maxMessages)
      .map(({ channel, cursor }) => this.#serve(channel, cursor, lease));
    // Every channel finishes before the lease goes, even if another has thrown.
    await Promise.allSettled(serving);
    this.#heldUntilMs = 0;
    lease.release();
    await Promise.all(serving);
  }

  async #serve(channel: Channel, cursor: ChannelCursor, lease: OutboxLease): Promise<void> {
    const { outbox, clock, fetch } = this.#parts;
    const waiting = outbox.after(cursor.through, Math.min(cursor.batch, channel.mostAlerts ?? MAX_BATCH));
    const { alerts, message } = fitMessage(channel, cursor.withhold ? waiting.map(withoutText) : waiting);
    const through = Math.max(...alerts.map(({ number }) => number));
    const backlog = through < (outbox.newest() ?? 0);

    lease.assertLease();
    const sentAtMs = clock.nowMs();
    const answer = await post(fetch, channel.url, message);
    const attempt = { sentAtMs, answeredAtMs: clock.nowMs(), answer, count: alerts.length, through, backlog };

    // Saved at once, so that a slower channel and a crash together cannot make this one repeat.
    const next = advance(cursor, attempt, channel.gapMs);
    const cursors = { ...this.#cursors(), [channel.name]: next };
    lease.save(cursors, Math.min(...this.#channels.map(({ name }) => (cursors[name] ?? START).through)));
    this.#log(channel, attempt, next);
  }

  #log(
    { name: channel }: Channel,
    { answer, count: alerts, answeredAtMs }: Attempt,
    next: ChannelCursor,
  ): void {
    const { log } = this.#parts;
    const retry_in_seconds = Math.ceil((next.nextAtMs - answeredAtMs) / SECOND_MS);
    if (answer.outcome === "accepted") log("alerts_delivered", { channel, alerts });
    else log("alerts_undelivered", { channel, alerts, reason: answer.reason, retry_in_seconds });
  }

  /** The channels that have alerts waiting, the soonest first. */
  #behind(): { channel: Channel; cursor: ChannelCursor }[] {
    const newest = this.#channels.length > 0 && this.#parts.outbox.newest();
    if (!newest) return [];
    const cursors = this.#cursors();
    return this.#channels
      .map((channel) => ({ channel, cursor: cursors[channel.name] ?? START }))
      .filter(({ cursor }) => cursor.through < newest)
      .sort((a, b) => a.cursor.nextAtMs - b.cursor.nextAtMs);
  }

  #cursors(): Cursors {
    return this.#parts.outbox.progress<Cursors>(() => ({}));
  }

  #holdFor(ms: number): void {
    this.#heldUntilMs = this.#parts.clock.nowMs() + ms;
  }
}

/** A message of as many of the oldest alerts as fit in one. */
function fitMessage(channel: Channel, alerts: NumberedAlert[]): { alerts: NumberedAlert[]; message: object } {
  const message = channel.compose(alerts);
  if (message) return { alerts, message };
  if (alerts.length === 1) throw new Error(`one alert is too long for ${channel.name}`);
  return fitMessage(channel, alerts.slice(0, Math.ceil(alerts.length / 2)));
}

function withoutText(alert: NumberedAlert): NumberedAlert {
  return { ...alert, text: WITHHELD, fix: undefined, link: undefined };
}
