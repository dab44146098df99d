import { expect, test } from "vitest";
import { ACTIONS, CODE_FILES, payee } from "./every-action.ts";
import { CONTRACTS, REQUESTED, startWorld } from "./world.ts";

const world = await startWorld();

test.each([
  ["cron", () => 'cron = "* * * * *"\ntimezone = "Asia/Tokyo"'],
  ["every", () => 'every = "30s"'],
  ["at", () => `at = "${new Date(world.clock.nowMs() + 10_000).toISOString().slice(0, 19)}"`],
  ["a period in blocks", () => 'every = "10 blocks"'],
  ["block", () => 'on = "block"'],
  ["manual", () => 'on = "manual"'],
  ["webhook", () => `on = { webhook = "\${HOOK}" }`],
  ["event", (oracle) => `on = { event = "${REQUESTED}", address = "${oracle.address}" }`],
])("%s triggers every kind of action", async (kind, triggerOf) => {
  const [oracle, tally] = [await world.deploy(CONTRACTS.Oracle), await world.deploy(CONTRACTS.Tally)];
  const names = Object.keys(ACTIONS);
  const jobs = names.map((name, id) => [name, `${triggerOf(oracle)}\n${ACTIONS[name](tally.address, id)}`]);
  const paid = () => world.client.getBalance({ address: payee(names.indexOf("transfer")) });
  const paidBefore = await paid();
  const keeper = await world.keeper(Object.fromEntries(jobs), { files: CODE_FILES });

  await oracle.write("request", 0, 1);
  if (kind === "manual" || kind === "webhook") {
    for (const name of names) await keeper.keeper.submit(name, "1", { kind, body: "{}" });
  }
  const executed = () => new Set(keeper.events("executed").map(({ job }) => job));
  await keeper.runUntil(() => executed().size === names.length, { withinMs: 90_000, pollMs: 500 });

  const marked = new Set((await tally.logs("Marked")).map(({ args }) => names[args.id]));
  expect(marked).toEqual(new Set(names.filter((name) => name !== "transfer")));
  expect(await paid()).toBeGreaterThan(paidBefore);
  expect(keeper.events("execute_failed")).toEqual([]);
});
