import { setTimeout as sleep } from "node:timers/promises";
import { loadConfig } from "../../keeper/config/load.ts";
import { openNetwork } from "../../keeper/network.ts";
import { nodeSqlite } from "./sqlite.ts";

const WALL_CLOCK = { nowMs: () => Date.now(), sleep };

/**
 * The whole keeper in plain Node, without workerd. Passing the same `sql` to a second one is a restart.
 * `requests` holds the URL of each request that it has made.
 */
export function openKeeper({
  toml = "",
  variables = {},
  network = undefined,
  clock = WALL_CLOCK,
  fetch = globalThis.fetch,
  sql = nodeSqlite(),
  runCode = undefined,
  project = undefined,
}) {
  const config = loadConfig(toml, variables, project);
  const logs = [];
  const requests = [];
  const { keeper, outbox } = openNetwork(config, network ?? config.networks[0].name, {
    sql,
    clock,
    runCode,
    fetch(url, init) {
      requests.push(url);
      return fetch(url, init);
    },
    write: (line) => logs.push(JSON.parse(line)),
  });

  /** Ticks as the alarm would, until `isDone` gives something true, and returns that. */
  async function runUntil(isDone, { withinMs = 60_000, pollMs = 100 } = {}) {
    const byMs = clock.nowMs() + withinMs;
    let wakeAtMs = 0;
    for (;;) {
      if (clock.nowMs() >= wakeAtMs) wakeAtMs = await keeper.tick();
      const result = await isDone();
      if (result) return result;
      if (clock.nowMs() > byMs) {
        const tail = logs.slice(-15).map((line) => JSON.stringify(line));
        throw new Error(`Still waiting for ${isDone} after ${withinMs} ms:\n${tail.join("\n")}`);
      }
      wakeAtMs = Math.min(wakeAtMs, keeper.wakeAtMs());
      await clock.sleep(Math.max(1, Math.min(wakeAtMs - clock.nowMs(), byMs - clock.nowMs(), pollMs)));
    }
  }

  function runFor(ms) {
    const endMs = clock.nowMs() + ms;
    return runUntil(() => clock.nowMs() >= endMs, { withinMs: ms, pollMs: ms });
  }

  const events = (name) => logs.filter((line) => line.event === name);
  return { keeper, outbox, sql, logs, events, requests, runUntil, runFor };
}
