import { randomInt } from "node:crypto";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { stringify } from "smol-toml";
import { asJson } from "../../cli/local/log-lines.ts";
import { connectAlgorand, startAlgorandStandIn } from "../../devnet/algorand.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { startFaultProxy } from "../../devnet/fault-proxy.ts";
import { startGeth } from "../../devnet/geth.ts";
import { meter } from "../../devnet/profiles/metered.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { MINUTE_MS, startOfPeriodMs } from "../../keeper/core/time.ts";
import { Random } from "../simulation/random.ts";
import { startKeeper } from "../support/keeper.ts";
import { algorandSide } from "./algorand.ts";
import { evmSide } from "./evm.ts";
import { storedBytes, workerdBytes } from "./footprint.ts";
import { breakLinks, flood, killNowAndThen } from "./mischief.ts";
import { judgeChain, judgeFootprint, judgeLog } from "./verdict.ts";

/** A round is two minutes of faults, and one each of recovery, quiet and flood. */
const ROUND_MINUTES = 5;
/** The keeper starts and is paused between two ticks, so that there is no doubt which ticks it owes. */
const START_AHEAD_MS = 18_000;
const PAUSE_AFTER_MS = 15_000;

const sleepUntil = (timeMs: number) => sleep(Math.max(0, timeMs - Date.now()));

// Local workerd seldom does a full collection, and its uncollected garbage would look like a leak.
process.env.MINIFLARE_WORKERD_V8_FLAGS = "--gc-global";

try {
  await using cleanup = new AsyncDisposableStack();
  const checks = await soak(readOptions(), cleanup);
  for (const [holds, text] of checks) console.log(`${holds ? "ok    " : "FAILED"} ${text}`);
  process.exitCode = checks.every(([holds]) => holds) ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}

function readOptions() {
  const options = {
    minutes: { type: "string", default: "30" },
    seed: { type: "string", default: String(randomInt(1e6)) },
    log: { type: "string" },
    "stand-in": { type: "boolean" },
  } as const;
  const { values } = parseArgs({ options });
  const rounds = Number(values.minutes) / ROUND_MINUTES;
  if (!Number.isInteger(rounds) || rounds < 1)
    throw new Error(`--minutes takes a multiple of ${ROUND_MINUTES}.`);
  if (!/^\d{1,15}$/.test(values.seed)) throw new Error("--seed takes a whole number.");
  return { rounds, seed: Number(values.seed), standIn: values["stand-in"], log: values.log };
}

async function soak({ rounds, seed, standIn, log }, cleanup: AsyncDisposableStack) {
  const own = (running) => cleanup.adopt(running, () => running.stop());
  const algod = own(standIn ? await startAlgorandStandIn() : connectAlgorand(process.env));
  console.log(
    `Soak with seed ${seed}, on ${standIn ? "anvil and a stand-in for algod" : "geth and a real algod"}.`,
  );
  const evmNode = own(await (standIn ? startAnvil : startGeth)({ blockTimeSeconds: 1 }));
  const [algorand, evm] = await Promise.all([algorandSide(algod), evmSide(evmNode)]);
  const links = [];
  for (const [name, side] of Object.entries({ algorand, evm })) {
    const proxies = [own(await startFaultProxy(side.url)), own(await startFaultProxy(side.url))];
    // The two providers refuse in different ways: only the second says how long to wait.
    const { callsPerSecond } = side;
    const meters = [
      meter(proxies[0], { callsPerSecond }),
      meter(proxies[1], { callsPerSecond, bare: true, retryAfterSeconds: 1 }),
    ];
    links.push({ name, side, proxies, meters, requests: { quiet: 0, flooded: 0 } });
  }
  const networks = links.map(({ name, side, proxies }) => [
    name,
    side.network(proxies.map(({ url }) => url)),
  ]);
  const variables = Object.assign({}, ...links.map(({ side }) => side.variables));
  // A predicate that is checked in every one-second block would use up the Free plan's daily quota.
  const toml = stringify({ plan: "paid", networks: Object.fromEntries(networks) });

  // Bundling is slow, so it is done before the clock matters.
  const keeper = own(await startKeeper({ toml, variables, start: false }));
  const beginMs = startOfPeriodMs(Date.now() + START_AHEAD_MS, MINUTE_MS) + MINUTE_MS;
  await sleepUntil(beginMs - START_AHEAD_MS);
  await keeper.restart({ start: true });
  if (keeper.logged("started").some(({ time }) => Date.parse(time) >= beginMs)) {
    throw new Error("The machine is too busy: the keeper took until its first tick to start.");
  }
  const stage = { keeper, links, random: new Random(seed, "soak"), statuses: new Map(), faults: 0, kills: 0 };
  const minutes = { quiet: [], flooded: [] };
  const samples = [];
  // workerd is not killed in the later rounds, so that a leak has time to show.
  const killedRounds = Math.ceil(rounds / 3);
  for (let round = 0; round < rounds; round++) {
    await playRound(stage, beginMs + round * ROUND_MINUTES * MINUTE_MS, round < killedRounds, minutes);
    samples.push({ memory: workerdBytes(), ...storedBytes(keeper.stateDir) });
    console.log(
      `Minute ${(round + 1) * ROUND_MINUTES}: ${stage.faults} faults and ${stage.kills} kills so far.`,
    );
  }

  const endMs = beginMs + rounds * ROUND_MINUTES * MINUTE_MS + PAUSE_AFTER_MS;
  await sleepUntil(endMs);
  const health = await keeper.get("/health");
  for (const { name } of links) await keeper.post(`/networks/${name}/pause`);
  await sleep(PAUSE_AFTER_MS);
  const run = { startMs: beginMs - START_AHEAD_MS, endMs, minutes };
  const checks = [];
  for (const { name, side, requests } of links)
    checks.push(...judgeChain(name, await side.audit(), requests, run));
  for (const { name, side, meters } of links) {
    const [served, refused] = ["served", "refused"].map((count) => meters[0][count] + meters[1][count]);
    console.log(
      `${name}: at ${side.callsPerSecond} calls a second, ${served} were served and ${refused} refused.`,
    );
  }
  if (log) writeFileSync(log, keeper.events.map((event) => `${asJson(event)}\n`).join(""));
  const answers = [...stage.statuses].map(([status, count]) => `${count} × ${status}`).join(", ");
  return [
    ...checks,
    [!stage.statuses.has(500) && stage.statuses.has(200), `the flood was answered ${answers}`],
    [health.status === 200, `/health answered ${health.status} at the end`],
    ...judgeFootprint(samples, killedRounds),
    ...judgeLog(keeper.events, Object.values(variables)),
  ];
}

async function playRound(stage, fromMs: number, kills: boolean, minutes) {
  const { keeper, links, random, statuses } = stage;
  const [calmMs, quietMs, floodMs, endMs] = [2, 3, 4, 5].map((minute) => fromMs + minute * MINUTE_MS);
  await sleepUntil(fromMs);
  const [killed, ...faults] = await Promise.all([
    kills ? killNowAndThen(random, keeper, links, calmMs) : 0,
    ...links.map(({ proxies, side }) => breakLinks(random, proxies, side.isSend, calmMs)),
  ]);
  stage.kills += killed;
  for (const count of faults) stage.faults += count;

  const countRequests = (phase?: string) => {
    for (const { proxies, requests } of links) {
      const count = proxies.flatMap((proxy) => proxy.takeRequests()).length;
      if (phase) requests[phase] += count;
    }
  };
  await sleepUntil(quietMs);
  countRequests();
  await sleepUntil(floodMs);
  countRequests("quiet");
  await flood(
    keeper.url,
    links.map(({ name }) => name),
    endMs,
    statuses,
  );
  countRequests("flooded");
  minutes.quiet.push(quietMs);
  minutes.flooded.push(floodMs);
}
