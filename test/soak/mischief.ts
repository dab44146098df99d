import { setTimeout as sleep } from "node:timers/promises";
import { answer, drop, hang, loseReply } from "../../devnet/fault-proxy.ts";
import type { Random } from "../simulation/random.ts";
import type { TestKeeper } from "../support/keeper.ts";

const FAULTS = {
  "403": answer(403, "Daily quota exceeded"),
  "429": answer(429, { message: "Too many requests" }),
  "502": answer(502, "<html>Bad gateway</html>"),
  nonsense: answer(200, "{}"),
  "dropped connection": drop(),
  hang: hang(),
  "lost reply": loseReply(),
  "late delivery": (_request, forward) => sleep(12_000).then(() => forward()),
};

/** Keeps a fault on one of the proxies, or on all of them, until the time is up. Returns how many there were. */
export async function breakLinks(random: Random, proxies, isSend, untilMs: number) {
  let count = 0;
  for (; Date.now() < untilMs; count++) {
    const fault = random.pick(Object.values(FAULTS));
    const when = random.pick([undefined, isSend, () => random.chance(0.4)]);
    const chosen = random.chance(0.5) ? proxies : [random.pick(proxies)];
    const rules = chosen.map((proxy) => proxy.add(fault, { when }));
    await sleep(Math.min(random.between(3_000, 25_000), untilMs - Date.now()));
    for (const rule of rules) rule.remove();
  }
  return count;
}

/** Kills workerd at random, half the time with a transaction on the wire, and starts it again. */
export async function killNowAndThen(random: Random, keeper: TestKeeper, links, untilMs: number) {
  let count = 0;
  for (; Date.now() < untilMs - 45_000; count++) {
    await sleep(random.between(2_000, 15_000));
    if (random.chance(0.5)) await nextSend(links);
    await keeper.kill();
    await sleep(random.between(0, 5_000));
    await keeper.restart();
  }
  return count;
}

/** Waits for the keeper's next send, or for ten seconds if the faults prevent one. */
async function nextSend(links) {
  const { promise, resolve } = Promise.withResolvers<void>();
  const watch = (_request, forward) => {
    resolve();
    return forward();
  };
  const rules = links.flatMap(({ proxies, side }) =>
    proxies.map((proxy) => proxy.add(watch, { when: side.isSend })),
  );
  await Promise.race([promise, sleep(10_000)]);
  for (const rule of rules) rule.remove();
}

const FLOOD_CLIENTS = 8;
/** Each client waits this long between requests, so that the flood leaves the chains some of the machine. */
const FLOOD_GAP_MS = 25;

/** Requests the public routes until the time is up, with queries that no cache has seen. Counts each status. */
export async function flood(url: string, networks: string[], untilMs: number, statuses: Map<number, number>) {
  const paths = (count: number) => [
    ...["/", "/check", "/health", "/metrics", "/openapi.json"].map((path) => `${path}?unseen=${count}`),
    ...networks.flatMap((name) => [
      `/check?network=${name}`,
      `/networks/${name}/tasks?limit=${1 + (count % 100)}`,
      `/networks/${name}/tasks/${count}`,
      `/networks/${name}/history?before=${count + 1}`,
    ]),
  ];
  let count = 0;
  const client = async () => {
    while (Date.now() < untilMs) {
      const all = paths(count);
      const response = await fetch(url + all[count++ % all.length]);
      await response.arrayBuffer();
      statuses.set(response.status, (statuses.get(response.status) ?? 0) + 1);
      await sleep(FLOOD_GAP_MS);
    }
  };
  await Promise.all(Array.from({ length: FLOOD_CLIENTS }, client));
}
