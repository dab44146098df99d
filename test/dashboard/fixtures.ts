import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { ALGO, ETH } from "../../keeper/core/amount.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, startOfPeriodMs } from "../../keeper/core/time.ts";
import { TASK_STATES, TROUBLED_STATES } from "../../keeper/core/views/types.ts";
import { dashboard } from "../../worker/src/dashboard/routes.ts";

// Stored states that a test cannot wait for on a chain: days of history, spent quotas, every task state.

const ALGORAND_ADDRESS = "EDGEKEEPERTESTACCOUNTAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAY5HFKQ";

export function upkeep(id, changes = {}) {
  return {
    id: String(id),
    source: "registry",
    state: "waiting",
    failures: 0,
    target: String(1_000 + id),
    call: "0x4d4d5f0b",
    schedule: "every 1,286 rounds (about 58m)",
    owner: ALGORAND_ADDRESS,
    dueHeight: 66_610_419,
    dueAtMs: Date.now() + id * 7 * MINUTE_MS,
    amounts: { balance: { value: 3_520_000n, coin: ALGO }, fee: { value: 4_000n, coin: ALGO } },
    facts: { times_executed: 12, policy: "skip ahead" },
    ...changes,
  };
}

export function job(id, changes = {}) {
  const target = `0x${"5f".repeat(20)}`;
  const schedule = "at 09:00 UTC, Monday through Friday";
  const particulars = { id, source: "jobs", target, call: "harvest(uint256)", schedule, owner: undefined };
  return upkeep(1, { ...particulars, dueHeight: undefined, amounts: {}, facts: {}, ...changes });
}

export function network(name, tasks, changes = {}, channels = []) {
  const evm = changes.chain === "evm";
  const unit = evm ? 10n ** 9n : 1n;
  const thisHourMs = startOfPeriodMs(Date.now(), HOUR_MS);
  const hours = Array.from({ length: 48 }, (_, index) => {
    const executions = 8 + ((index * 7) % 11);
    return {
      startMs: thisHourMs - (47 - index) * HOUR_MS,
      executions,
      failures: 0,
      earned: BigInt(executions) * 4_000n * unit,
      fees: BigInt(executions) * 3_000n * unit,
      value: 0n,
      lateMs: executions * 900,
      worstLateMs: 1_500 + ((index * 5) % 7) * 400,
    };
  });
  const history = Array.from({ length: 30 }, (_, index) => ({
    number: 30 - index,
    atMs: Date.now() - (index + 1) * HOUR_MS,
    tasks: tasks.slice(0, 1).map(({ id }) => id),
    outcome: "executed",
    txId: `TX${30 - index}`.padEnd(52, "Q"),
    fee: 3_000n * unit,
    earned: 4_000n * unit,
    lateMs: 2_700,
  }));
  const report = {
    name,
    chain: "algorand",
    heightName: evm ? "block" : "round",
    coin: evm ? ETH : ALGO,
    address: evm ? `0x${"a1".repeat(20)}` : ALGORAND_ADDRESS,
    registry: evm ? undefined : "1001",
    explorer: "https://explorer.example/tx/{tx}",
    plan: "free",
    watching: false,
    paused: false,
    head: { height: 66_610_400, seenAtMs: Date.now() },
    scannedAtMs: Date.now() - 12_000,
    service: "served",
    causes: [],
    warnings: [],
    tasks: tasks.length,
    counts: [...Map.groupBy(tasks, ({ source, state }) => source + state).values()].map((alike) => ({
      source: alike[0].source,
      state: alike[0].state,
      count: alike.length,
    })),
    troubled: Object.fromEntries(
      TROUBLED_STATES.map((each) => [each, tasks.filter(({ state }) => state === each)]),
    ),
    flights: 1,
    funds: { balance: 12_445_678n * unit, spendable: 12_345_678n * unit },
    fundsReadAtMs: Date.now() - 12_000,
    minBalance: 300_000n * unit,
    dailySpend: evm ? 20_000_000n * unit : undefined,
    runwayMs: evm ? 41 * DAY_MS : undefined,
    today: {
      dayMs: 0,
      nodeRequests: 5_210,
      passes: 2_841,
      rowsWritten: 9_120,
      busyMs: 900_000,
      spent: 4_100_000n * unit,
    },
    totals: {
      outcomes: {
        executed: 620,
        failed: 3,
        race_lost: 14,
        missed: 0,
        dropped: 0,
        swept: 1,
        chore: 0,
        skipped: 0,
      },
      earned: 2_480_000n * unit,
      fees: 1_860_000n * unit,
      nodeRequests: 91_000,
      nodeFaults: 2,
      lateMs: 558_500,
    },
    hours,
    ...changes,
  };
  return { name, report, channels, all: tasks, history };
}

/** The dashboard's own routes, over whatever `current` gives. */
export function dashboardOver(current) {
  const named = (name) => {
    const found = current().find((each) => each.name === name);
    if (!found) throw new HTTPException(404, { message: "No such network." });
    return found;
  };
  const tasks = (name, { state, offset, limit }) => {
    const matching = named(name)
      .all.filter((task) => !state || task.state === state)
      .sort((a, b) => TASK_STATES.indexOf(a.state) - TASK_STATES.indexOf(b.state));
    const countOf = (each) => [each, named(name).all.filter((task) => task.state === each).length];
    const counts = Object.fromEntries(TASK_STATES.map(countOf));
    return { tasks: matching.slice(offset, offset + limit), total: matching.length, counts };
  };
  const networks = {
    overviews: (query) =>
      current().map((each) => (each.error ? each : { ...each, tasks: tasks(each.name, query) })),
    status: named,
    tasks,
    task: (name, id) => named(name).all.find((task) => task.id === id),
    history: (name, { before = Infinity, limit }) =>
      named(name)
        .history.filter(({ number }) => number < before)
        .slice(0, limit),
  };
  return new Hono()
    .use((c, next) => {
      c.set("config", { privateReads: false });
      c.set("networks", networks);
      return next();
    })
    .route("/", dashboard);
}
