import { createHash } from "node:crypto";
import { messageOf } from "../core/errors.ts";
import type { Fetch, Log } from "../core/ports/context.ts";
import type { Outbox, OutboxLease } from "../core/ports/store.ts";
import { type Clock, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import {
  type Attempt,
  advance,
  type ChannelCursor,
  dropOldest,
  forUrl,
  isDead,
  KEPT_FOR_DEAD_CHANNEL,
  MAX_BATCH,
  START,
} from "./channel-cursor.ts";
import type { Channel } from "./channels/channel.ts";
import { channelsOf } from "./channels/index.ts";
import { POST_TIMEOUT_MS, post } from "./post.ts";
import type { AlertSettings, ChannelAlert, ChannelName, ChannelStatus } from "./types.ts";

/** One message for each channel. Added to a pass's 45 requests, that stays under the Free plan's 50. */
const MAX_MESSAGES = 4;
const LEASE_RETRY_MS = 5 * SECOND_MS;
const FLUSH_MS = 10 * SECOND_MS;
/** Fewer failures in a row are a rate limit or a passing fault. */
const FAILURES_WORTH_REPORTING = 3;
const WITHHELD = "The channel refused this alert's text. See the dashboard.";

type Cursors = Partial<Record<ChannelName, ChannelCursor>>;

type Numbered = ChannelAlert & { number: number };

export interface DispatcherDeps {
  outbox: Outbox;
  settings: AlertSettings;
  clock: Clock;
  fetch: Fetch;
  log: Log;
}

export function createDispatcher(deps: DispatcherDeps): AlertDispatcher {
  return new AlertDispatcher(deps);
}

/** Takes one network's alerts from its outbox to each channel, in order, until the channel accepts them. */
export class AlertDispatcher {
  readonly #deps: DispatcherDeps;
  readonly #channels: Channel[];
  #running: Promise<void> | undefined;
  /** Keeps the alarm from spinning while a delivery runs, or while none can. */
  #heldUntilMs = 0;

  constructor(deps: DispatcherDeps) {
    this.#deps = deps;
    this.#channels = channelsOf(deps.settings);
  }

  /** Sends one message to each channel that is ready for one, and says when to come back. */
  async deliver(maxMessages = MAX_MESSAGES): Promise<number | undefined> {
    this.#running ??= this.#round(maxMessages)
      .catch((error) => {
        this.#deps.log("outbox_failed", { reason: messageOf(error) });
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
    const { clock } = this.#deps;
    const deadlineMs = clock.nowMs() + FLUSH_MS;
    while ((await this.deliver()) !== undefined) {
      const next = this.#behind().find(({ cursor }) => cursor.failures === 0);
      const atMs = next && Math.max(next.cursor.nextAtMs, this.#heldUntilMs, clock.nowMs());
      if (atMs === undefined || atMs > deadlineMs) return;
      await clock.sleep(atMs - clock.nowMs());
    }
  }

  /** When to call `deliver` next. Undefined while no alert waits. */
  wakeAtMs(): number | undefined {
    const soonestMs = this.#deps.clock.nowMs() + 1;
    if (this.#heldUntilMs >= soonestMs) return this.#heldUntilMs;
    const [first] = this.#behind();
    return first && Math.max(first.cursor.nextAtMs, soonestMs);
  }

  status(): ChannelStatus[] {
    const cursors = this.#cursors();
    return this.#channels.map((channel) => {
      const { name } = channel;
      const cursor = cursorOf(channel, cursors);
      const waiting = this.#countWaiting(cursor);
      const { failures, reason } = cursor;
      return { name, waiting, failures, reason, problem: problemOf(name, cursor, waiting) };
    });
  }

  async #round(maxMessages: number): Promise<void> {
    const { outbox, clock } = this.#deps;
    this.#dropForDeadChannels();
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

  /** The outbox keeps whatever any channel still lacks, so one dead channel would make it grow for ever. */
  #dropForDeadChannels(): void {
    const { outbox, clock, log } = this.#deps;
    for (const { channel, cursor } of this.#behind().filter((each) => isDead(each.cursor, clock.nowMs()))) {
      const next = dropOldest(cursor, this.#countWaiting(cursor), outbox.newest() ?? 0);
      const lease = next && outbox.lease();
      if (!next || !lease) continue;
      try {
        this.#save(channel, next, lease);
      } finally {
        lease.release();
      }
      log("alerts_dropped", { channel: channel.name, alerts: next.dropped });
    }
  }

  async #serve(channel: Channel, cursor: ChannelCursor, lease: OutboxLease): Promise<void> {
    const { outbox, clock, fetch } = this.#deps;
    const waiting = outbox.after(cursor.through, Math.min(cursor.batch, channel.maxAlerts ?? MAX_BATCH));
    const unsent = withDroppedNotice(waiting, cursor);
    const { alerts, message } = fitMessage(channel, cursor.withhold ? unsent.map(withoutText) : unsent);
    const through = Math.max(...alerts.map(({ number }) => number));
    const backlog = through < (outbox.newest() ?? 0);

    lease.assertLease();
    const sentAtMs = clock.nowMs();
    const body = JSON.stringify(message);
    const answer = await post(fetch, channel.url, body, channel.sign?.(body, sentAtMs));
    const attempt = {
      sentAtMs,
      answeredAtMs: clock.nowMs(),
      answer,
      count: alerts.length,
      through,
      backlog,
      urlFingerprint: urlFingerprint(channel),
    };

    // The cursor is saved at once, so that a crash during a slower channel's request cannot repeat this message.
    const next = advance(cursor, attempt, channel.gapMs);
    this.#save(channel, next, lease);
    this.#log(channel, attempt, next);
  }

  #save(channel: Channel, cursor: ChannelCursor, lease: OutboxLease): void {
    const cursors = { ...this.#cursors(), [channel.name]: cursor };
    lease.save(cursors, Math.min(...this.#channels.map((each) => cursorOf(each, cursors).through)));
  }

  #countWaiting({ through }: ChannelCursor): number {
    const { outbox } = this.#deps;
    const [oldest] = outbox.after(through, 1);
    return oldest ? (outbox.newest() ?? 0) - oldest.number + 1 : 0;
  }

  #log(
    { name: channel }: Channel,
    { answer, count: alerts, answeredAtMs }: Attempt,
    next: ChannelCursor,
  ): void {
    const { log } = this.#deps;
    const retry_in_seconds = Math.ceil((next.nextAtMs - answeredAtMs) / SECOND_MS);
    if (answer.outcome === "accepted") log("alerts_delivered", { channel, alerts });
    else log("alerts_undelivered", { channel, alerts, reason: answer.reason, retry_in_seconds });
  }

  /** The channels that have alerts waiting, the soonest first. */
  #behind(): { channel: Channel; cursor: ChannelCursor }[] {
    const newest = this.#channels.length > 0 && this.#deps.outbox.newest();
    if (!newest) return [];
    const cursors = this.#cursors();
    return this.#channels
      .map((channel) => ({ channel, cursor: cursorOf(channel, cursors) }))
      .filter(({ cursor }) => cursor.through < newest)
      .sort((a, b) => a.cursor.nextAtMs - b.cursor.nextAtMs);
  }

  #cursors(): Cursors {
    return this.#deps.outbox.progress<Cursors>(() => ({}));
  }

  #holdFor(ms: number): void {
    this.#heldUntilMs = this.#deps.clock.nowMs() + ms;
  }
}

function cursorOf(channel: Channel, cursors: Cursors): ChannelCursor {
  return forUrl(cursors[channel.name] ?? START, urlFingerprint(channel));
}

function urlFingerprint({ url }: Channel): string {
  return createHash("sha256").update(url).digest("hex").slice(0, 16);
}

function problemOf(name: ChannelName, cursor: ChannelCursor, waiting: number): ChannelStatus["problem"] {
  if (cursor.failures < FAILURES_WORTH_REPORTING && !cursor.goneAnswers) return undefined;
  const dropped = cursor.dropped ? `, dropped: ${cursor.dropped}` : "";
  return {
    text: `Alerts are not reaching ${name}. Waiting: ${waiting}${dropped}. Last try: ${cursor.reason}.`,
    fix: `Check alerts.${name} in the config. The newest ${KEPT_FOR_DEAD_CHANNEL} alerts are kept until it works.`,
  };
}

/** A channel that has lost alerts is told so, in a message of its own, before it gets the rest. */
function withDroppedNotice(waiting: Numbered[], { dropped, through }: ChannelCursor): Numbered[] {
  const [oldest] = waiting;
  if (!dropped || !oldest) return waiting;
  const notice: Numbered = {
    number: through,
    id: `${oldest.id}-dropped`,
    network: oldest.network,
    kind: "alerts_dropped",
    status: "event",
    atMs: oldest.atMs,
    text: `${dropped} alerts before this time were dropped, because this channel was not accepting messages.`,
    fix: "Look at the dashboard for problems that began meanwhile.",
  };
  return [notice];
}

/** Composes a message from as many of the oldest alerts as fit in one. */
function fitMessage(channel: Channel, alerts: Numbered[]): { alerts: Numbered[]; message: object } {
  const message = channel.compose(alerts);
  if (message) return { alerts, message };
  if (alerts.length === 1) throw new Error(`one alert is too long for ${channel.name}`);
  return fitMessage(channel, alerts.slice(0, Math.ceil(alerts.length / 2)));
}

function withoutText(alert: Numbered): Numbered {
  return { ...alert, text: WITHHELD, fix: undefined, link: undefined };
}
