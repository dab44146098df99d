import { Webhook } from "standardwebhooks";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { nodeSql } from "../../cli/local/node-sql.ts";
import { ConnectionLost } from "../../devnet/serve.ts";
import { type AlertDispatcher, createDispatcher } from "../../keeper/alerts/dispatcher.ts";
import { pingHeartbeat } from "../../keeper/alerts/heartbeat.ts";
import { alertsTable } from "../../keeper/config/alerts.ts";
import type { LogFields } from "../../keeper/core/ports/context.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../keeper/core/time.ts";
import type { SqlDriver } from "../../keeper/store/driver.ts";
import { appendAlerts } from "../../keeper/store/outbox.ts";
import { openStore } from "../../keeper/store/store.ts";
import { alertNumber, CHANNELS, inTurn, type Receiver, SECRET, startReceiver, status } from "./receiver.ts";

let nowMs: number;
let receiver: Receiver;
let sql: SqlDriver;
let logs: LogFields[];
let dispatcher: AlertDispatcher;
const clock = {
  nowMs: () => nowMs,
  async sleep(ms) {
    nowMs += ms;
  },
};
const log = (event, fields) => logs.push({ event, ...fields });

beforeEach(async () => {
  nowMs = Date.UTC(2026, 0, 1);
  receiver = await startReceiver(clock.nowMs);
  sql = nodeSql();
  logs = [];
  restart();
});
afterEach(async () => {
  vi.useRealTimers();
  await receiver.stop();
});

/** A new dispatcher with nothing but the database, as after a crash. */
function restart(settings = receiver.settings) {
  dispatcher = createDispatcher({ outbox: openStore(sql, clock).outbox, settings, clock, fetch, log });
}

const only = (channel) => ({ [channel]: receiver.settings[channel] });
const enqueue = (...alerts) => appendAlerts(sql, alerts);
const numbered = (count, first = 1) =>
  Array.from({ length: count }, (_, index) => alertNumber(first + index));
const rowsChanged = () => sql.run("SELECT total_changes() AS rows")[0].rows;
const gapsMs = (channel) =>
  receiver
    .to(channel)
    .slice(1)
    .map(({ atMs }, index) => atMs - receiver.to(channel)[index].atMs);

/** Plays the alarm for this long, or until nothing waits. */
async function runFor(ms, between = () => {}) {
  const endMs = nowMs + ms;
  for (let wakeAtMs = await dispatcher.deliver(); wakeAtMs <= endMs; wakeAtMs = await dispatcher.deliver()) {
    expect(wakeAtMs).toBeGreaterThan(nowMs);
    nowMs = wakeAtMs;
    between();
  }
  nowMs = endMs;
}

test("writes no row and asks for no alarm while nothing waits", async () => {
  enqueue(alertNumber(1));
  await runFor(MINUTE_MS);
  const before = rowsChanged();
  expect(await dispatcher.deliver()).toBeUndefined();
  expect(rowsChanged()).toBe(before);
});

test("every channel accepts each alert once, through 429s, 500s, cut connections and restarts", async () => {
  const cut = () => {
    throw new ConnectionLost();
  };
  for (const channel of CHANNELS) {
    receiver.answer[channel] = inTurn(
      status(429, { "retry-after": "7" }),
      status(500),
      undefined,
      cut,
      status(503),
    );
  }
  for (const alert of numbered(6)) {
    enqueue(alert);
    await runFor(5 * SECOND_MS, restart);
  }
  await runFor(HOUR_MS, restart);
  for (const channel of CHANNELS) {
    expect(numbered(6).map(({ id }) => receiver.times(channel, id))).toEqual([1, 1, 1, 1, 1, 1]);
  }
  expect(openStore(sql, clock).outbox.after(0, 10)).toEqual([]);
});

test.each([401, 404, 410])(
  "a webhook that answers %i is tried seldom, and a new URL at once",
  async (code) => {
    restart(only("discord"));
    receiver.answer.discord = status(code);
    enqueue(alertNumber(1));
    await runFor(MINUTE_MS);
    expect(dispatcher.status()[0].problem.text).toContain(`HTTP ${code}`);
    await runFor(7 * DAY_MS, () => restart(only("discord")));
    expect(receiver.to("discord").length).toBeLessThan(16);
    expect([gapsMs("discord")[0], gapsMs("discord").at(-1)]).toEqual([5 * MINUTE_MS, DAY_MS]);

    receiver.answer.discord = undefined;
    restart({ discord: `${receiver.settings.discord}-new` });
    await dispatcher.deliver();
    expect(receiver.times("discord", alertNumber(1).id)).toBe(1);
    expect(dispatcher.status()[0].problem).toBeUndefined();
  },
);

test("a dead channel's backlog is bounded, and one alert says how many were dropped", async () => {
  const settings = { ...only("webhook"), ...only("slack") };
  restart(settings);
  receiver.answer.webhook = status(404);
  const stored = () => openStore(sql, clock).outbox.after(0, 10_000).length;
  for (let hour = 0; hour < 20; hour++) {
    enqueue(...numbered(300, 1 + 300 * hour));
    await runFor(HOUR_MS, () => restart(settings));
    expect(stored()).toBeLessThanOrEqual(1_100);
  }
  expect(dispatcher.status()).toMatchObject([{ waiting: 0 }, { waiting: 1_000 }]);

  receiver.answer.webhook = undefined;
  await runFor(DAY_MS);
  const [notice, ...rest] = receiver.alerts();
  expect(notice).toMatchObject({ kind: "alerts_dropped", text: expect.stringMatching(/^5000 alerts/) });
  expect(rest.map(({ id }) => id)).toEqual(numbered(1_000, 5_001).map(({ id }) => id));
  expect([receiver.times("slack", "dropped"), stored()]).toEqual([0, 0]);
});

test("an outage of under an hour drops nothing, however many alerts wait", async () => {
  restart(only("webhook"));
  receiver.answer.webhook = status(500);
  enqueue(...numbered(1_500));
  await runFor(50 * MINUTE_MS);
  receiver.answer.webhook = undefined;
  await runFor(HOUR_MS);
  expect(receiver.alerts().map(({ id }) => id)).toEqual(numbered(1_500).map(({ id }) => id));
});

test("a dead channel neither holds up nor repeats the others, and catches up when it is back", async () => {
  receiver.answer.slack = status(503);
  for (const alert of numbered(3)) {
    enqueue(alert);
    await runFor(HOUR_MS);
    expect(receiver.alerts().at(-1).id).toBe(alert.id);
  }
  expect(dispatcher.status().filter(({ waiting }) => waiting)).toMatchObject([
    { name: "slack", waiting: 3, reason: "HTTP 503" },
  ]);
  expect(gapsMs("slack").slice(0, 3)).toEqual([1_000, 2_000, 4_000]);
  expect(gapsMs("slack").at(-1)).toBe(5 * MINUTE_MS);

  receiver.answer.slack = undefined;
  await runFor(HOUR_MS);
  for (const channel of CHANNELS)
    expect(numbered(3).map(({ id }) => receiver.times(channel, id))).toEqual([1, 1, 1]);
  expect(dispatcher.status().map(({ waiting, failures }) => waiting + failures)).toEqual([0, 0, 0, 0]);
});

test("a crash while one channel hangs repeats that message alone, with the same id", async () => {
  const hang = Promise.withResolvers();
  receiver.answer.slack = inTurn(() => hang.promise);
  enqueue(alertNumber(1));
  const crashed = dispatcher.deliver();
  await vi.waitUntil(() => logs.length === 3 && receiver.to("slack").length === 1, 30_000);
  expect(dispatcher.wakeAtMs()).toBeGreaterThan(nowMs + SECOND_MS);

  restart();
  await runFor(HOUR_MS);
  hang.resolve();
  await crashed;
  expect(CHANNELS.map((channel) => receiver.times(channel, "id-1-x"))).toEqual([1, 2, 1, 1]);
  expect(logs.at(-1).event).toBe("outbox_failed");
});

test("gives up on a channel that never answers, and tries again", async () => {
  restart(only("slack"));
  const asked = Promise.withResolvers();
  receiver.answer.slack = inTurn(() => new Promise(() => asked.resolve()));
  enqueue(alertNumber(1));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const delivery = dispatcher.deliver();
  await asked.promise;
  vi.advanceTimersByTime(10 * SECOND_MS);
  await delivery;
  vi.useRealTimers();
  await runFor(MINUTE_MS);
  expect(logs).toMatchObject([{ reason: "no answer in 10000 ms" }, { event: "alerts_delivered" }]);
});

test("two calls at once send once, and no call passes its allowance", async () => {
  enqueue(alertNumber(1));
  await Promise.all([dispatcher.deliver(3), dispatcher.deliver(3)]);
  expect(CHANNELS.map((channel) => receiver.to(channel).length)).toEqual([1, 1, 1, 0]);
  await dispatcher.deliver(3);
  expect(CHANNELS.map((channel) => receiver.to(channel).length)).toEqual([1, 1, 1, 1]);
});

describe("rate limits", () => {
  const dated = { date: "Thu, 01 Jan 2026 09:00:00 GMT", "retry-after": "Thu, 01 Jan 2026 09:00:50 GMT" };
  test.each([
    ["slack", status(429, { "retry-after": "40" }), 40_000],
    ["discord", status(429, {}, { retry_after: 12.5 }), 12_500],
    ["discord", status(200, { "x-ratelimit-remaining": "0", "x-ratelimit-reset-after": "9.25" }), 9_250],
    ["telegram", status(429, {}, { parameters: { retry_after: 33 } }), 33_000],
    ["webhook", status(503, dated), 50_000],
    ["webhook", status(429, { "retry-after": "1e99" }), HOUR_MS],
    ["webhook", status(429, { "retry-after": "soon" }, "slow down"), 1_000],
  ])("%s is left alone for as long as it asks (%#)", async (channel, answer, waitMs) => {
    restart(only(channel));
    receiver.answer[channel] = inTurn(answer);
    enqueue(alertNumber(1));
    await dispatcher.deliver();
    enqueue(alertNumber(2));
    restart(only(channel));
    await runFor(2 * HOUR_MS);
    expect(gapsMs(channel)).toEqual([waitMs]);
  });

  test("a burst of 2,000 is four digests, at each service's pace, and whole on the webhook", async () => {
    enqueue(...numbered(2_000));
    await runFor(MINUTE_MS);
    expect(gapsMs("discord")).toEqual([2_000, 2_000, 2_000]);
    expect(gapsMs("slack")).toEqual([1_000, 1_000, 1_000]);
    expect(gapsMs("telegram")).toEqual([3_000, 3_000, 3_000]);
    expect(receiver.times("telegram", "500 alerts")).toBe(4);
    expect(receiver.alerts().map(({ id }) => id)).toEqual(numbered(2_000).map(({ id }) => id));
  });

  test("steady traffic settles at two messages a minute, and the first after a lull goes at once", async () => {
    restart(only("webhook"));
    for (const alert of numbered(300)) {
      enqueue(alert);
      await runFor(3 * SECOND_MS);
    }
    expect(gapsMs("webhook").slice(-3)).toEqual([30_000, 30_000, 30_000]);
    await runFor(2 * MINUTE_MS);
    enqueue(alertNumber(301));
    await dispatcher.deliver();
    expect(receiver.alerts()).toHaveLength(301);
  });
});

test("an alert that a filter refuses goes without its text, and blocks no other", async () => {
  restart(only("webhook"));
  receiver.answer.webhook = ({ text }) => (text.includes("<script>") ? status(403)() : undefined);
  enqueue(...numbered(20), alertNumber(21, { text: "<script>" }), ...numbered(20, 22));
  await runFor(MINUTE_MS);
  expect(receiver.alerts().map(({ id }) => id)).toEqual(numbered(41).map(({ id }) => id));
  expect(receiver.alerts().filter(({ text }) => !text.startsWith("Upkeep"))).toMatchObject([
    { id: "id-21-x" },
  ]);
});

test("a channel that refuses everything loses nothing, and is not hammered", async () => {
  restart(only("telegram"));
  receiver.answer.telegram = status(400);
  enqueue(...numbered(3));
  await runFor(HOUR_MS);
  expect(receiver.to("telegram").length).toBeLessThan(40);
  receiver.answer.telegram = undefined;
  await runFor(HOUR_MS);
  expect(numbered(3).map(({ text }) => receiver.times("telegram", text))).toEqual([1, 1, 1]);
});

test("follows no redirect, and keeps no URL in a log or a row", async () => {
  receiver.answer.discord = status(307, { location: `${receiver.url}/elsewhere` });
  receiver.answer.slack = ({ url }) => new Response(url.href, { status: 500 });
  enqueue(alertNumber(1));
  await runFor(MINUTE_MS);
  expect(receiver.to("elsewhere")).toEqual([]);
  expect(dispatcher.status().map(({ reason }) => reason)).toEqual([
    "HTTP 307",
    "HTTP 500",
    undefined,
    undefined,
  ]);
  const rows = sql.run("SELECT CAST(bytes AS TEXT) FROM blobs UNION SELECT alerts FROM outbox");
  expect(JSON.stringify(rows)).toContain("HTTP 307");
  expect(JSON.stringify([logs, rows])).not.toContain(SECRET);
});

test("a password in the webhook's URL travels as a header", async () => {
  restart({ webhook: receiver.settings.webhook.replace("//", "//me:p%40ss@") });
  enqueue(alertNumber(1));
  await dispatcher.deliver();
  expect(receiver.to("webhook")[0].headers.get("authorization")).toBe(`Basic ${btoa("me:p@ss")}`);
  expect(receiver.to("webhook")[0].headers.get("user-agent")).toBe("Edgekeeper");
});

test("a flush works through a backlog, but does not wait for a failing channel", async () => {
  receiver.answer.slack = status(429, { "retry-after": "8" });
  enqueue(...numbered(120));
  await dispatcher.flush();
  expect(receiver.alerts()).toHaveLength(120);
  expect(receiver.to("slack")).toHaveLength(1);
});

describe("the heartbeat", () => {
  const healthy = { causes: [] };
  const ping = (reports) => pingHeartbeat({ settings: receiver.settings, fetch, log }, reports);

  test.each([
    ["every network is healthy", healthy, 1],
    ["one has a cause", { causes: [{ kind: "low_balance", text: "" }] }, 0],
    ["one did not answer", undefined, 0],
  ])("when %s", async (_, report, pings) => {
    await ping([healthy, report]);
    expect(receiver.to("heartbeat")).toHaveLength(pings);
  });

  test("logs a failed ping without its URL", async () => {
    await receiver.stop();
    await ping([healthy]);
    expect(logs).toEqual([{ event: "heartbeat_ping_failed", reason: "no connection" }]);
  });
});

test("with webhook_secret, each message verifies by Standard Webhooks, and a repeat keeps its id", async () => {
  const secret = `whsec_${btoa("a secret of ample length for alerts")}`;
  nowMs = Date.now();
  restart(alertsTable.parse({ webhook: receiver.settings.webhook, webhook_secret: secret }));
  receiver.answer.webhook = inTurn(status(500));
  enqueue(alertNumber(1, { text: "Ünïcode ✓" }));
  await runFor(MINUTE_MS);
  const posts = receiver
    .to("webhook")
    .map(({ text, headers }) => ({ text, headers: Object.fromEntries(headers) }));
  const verified = posts.map(({ text, headers }) => new Webhook(secret).verify(text, headers).alerts[0].text);
  expect(verified).toEqual(["Ünïcode ✓", "Ünïcode ✓"]);
  expect(posts[0].headers["webhook-id"]).toBe(posts[1].headers["webhook-id"]);
  expect(() => new Webhook(btoa("another secret")).verify(posts[0].text, posts[0].headers)).toThrow();
});
