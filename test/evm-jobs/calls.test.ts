import { encodeFunctionData, parseEther } from "viem";
import { describe, expect, test } from "vitest";
import { onCall } from "../../devnet/rpc-faults.ts";
import { DAY_MS } from "../../keeper/core/time.ts";
import { CONTRACTS, newAddress, startWorld } from "./world.ts";

const world = await startWorld();
const MANNERS = ["is standard", "returns false", "returns nothing"];
const MANUAL = 'on = "manual"';
const tokenOf = (manner, supply) =>
  world.deploy(CONTRACTS.Token, MANNERS.indexOf(manner), world.address, supply);
const balanceOf = (address) => world.client.getBalance({ address });
const runByHand = ({ keeper }, job = "job", key = "1") => keeper.submit(job, key, { kind: "manual" });
const failure = async (keeper) =>
  (await keeper.runUntil(() => keeper.events("execute_failed")[0], { pollMs: 2_000 })).reason;

test("a weekly wage is one table, and is paid once a week", async () => {
  const to = newAddress();
  const keeper = await world.keeper({
    wage: `cron = "0 9 * * 5"\ntransfer = { to = "${to}", amount = "0.5 ETH" }`,
  });
  for (const week of [1, 2]) {
    const friday = new Date(world.clock.nowMs());
    friday.setUTCHours(9, 0, 0, 0);
    while (friday.getUTCDay() !== 5 || friday <= world.clock.nowMs()) friday.setTime(+friday + DAY_MS);
    world.clock.isHalted = true;
    await world.clock.sleep(friday - world.clock.nowMs() - 10_000);
    world.clock.isHalted = false;
    await keeper.executed(week);
    await keeper.runFor(10_000);
    expect(await balanceOf(to)).toBe(BigInt(week) * parseEther("0.5"));
  }
});

test("coin that is transferred counts against daily_spend", async () => {
  const to = newAddress();
  const job = `${MANUAL}\ntransfer = { to = "${to}", amount = "0.6 ETH" }`;
  const keeper = await world.keeper({ job }, { settings: 'daily_spend = "1 ETH"' });
  await runByHand(keeper, "job", "1");
  await runByHand(keeper, "job", "2");
  await keeper.runFor(20_000);
  expect(await balanceOf(to)).toBe(parseEther("0.6"));
  expect(keeper.events("deferred")[0].reason).toContain("daily_spend");
});

test("payments that webhooks ask for stop at daily_amount", async () => {
  const to = newAddress();
  const keeper = await world.keeper({
    job: `on = { webhook = "\${HOOK}" }
      transfer = { to = "{body.to}", amount = "{body.wei}", max_amount = "40 wei", daily_amount = "100 wei" }`,
  });
  const post = (key, wei) =>
    keeper.keeper.submit("job", key, { kind: "webhook", body: JSON.stringify({ to, wei }) });
  expect(await post("large", 41)).toMatchObject({ outcome: "misfit" });
  for (const key of ["a", "b", "c"]) await post(key, 40);
  await keeper.runFor(20_000);
  expect(await balanceOf(to)).toBe(80n);
});

describe.each(MANNERS)("a token that %s", (manner) => {
  test("is paid while the balance lasts, and then fails without a fee", async () => {
    const [token, to] = [await tokenOf(manner, 10), newAddress()];
    const keeper = await world.keeper({
      job: `${MANUAL}\ntransfer = { token = "${token.address}", to = "${to}", amount = 7 }`,
    });
    await runByHand(keeper);
    await keeper.executed(1);
    await runByHand(keeper, "job", "2");
    expect(await failure(keeper)).toMatch(manner === "returns false" ? /returned false/ : /too poor/);
    expect(await token.read("balanceOf", to)).toBe(7n);
    expect(await world.client.getTransactionCount({ address: world.address })).toBe(1);
  });
});

test("a token that returns false only in its block is not booked as paid", async () => {
  const [token, to] = [await tokenOf("returns false", 10), newAddress()];
  const keeper = await world.keeper({
    job: `${MANUAL}\ntransfer = { token = "${token.address}", to = "${to}", amount = 7 }`,
  });
  await runByHand(keeper, "job", "1");
  await runByHand(keeper, "job", "2");
  expect(await failure(keeper)).toContain("logged no transfer");
  expect(keeper.events("executed")).toHaveLength(1);
});

describe("approve, then deposit", () => {
  async function start(approved) {
    const [token, vault] = [await tokenOf("is standard", 10), await world.deploy(CONTRACTS.Vault)];
    const keeper = await world.keeper({
      job: `${MANUAL}\ncalls = [
        { to = "${token.address}", call = "approve(address,uint256)", args = ["${vault.address}", ${approved}] },
        { to = "${vault.address}", call = "deposit(address,uint256)", args = ["${token.address}", 4] },
      ]`,
    });
    await runByHand(keeper);
    return { keeper, deposited: () => token.read("balanceOf", vault.address) };
  }

  test("are sent in order", async () => {
    const { keeper, deposited } = await start(4);
    await keeper.executed(1);
    expect(await deposited()).toBe(4n);
  });

  test("are not begun when the second would fail", async () => {
    const sends = onCall(world.proxy, "eth_sendRawTransaction", (_call, forward) => forward());
    const { keeper } = await start(3);
    expect(await failure(keeper)).toMatch(/later call.*not approved/);
    expect(sends.hits).toBe(0);
  });

  test("from code, are each sent once although the keeper restarts between them", async () => {
    const [token, vault] = [await tokenOf("is standard", 10), await world.deploy(CONTRACTS.Vault)];
    const job = `${MANUAL}\nrun = "job.ts"\nallow = [
      { to = "${token.address}", call = "approve(address,uint256)" },
      { to = "${vault.address}", call = "deposit(address,uint256)" },
    ]`;
    const files = {
      "job.ts": `import { parseAbi } from "viem";
        const abi = parseAbi(["function approve(address,uint256)", "function deposit(address,uint256)"]);
        export default () => ({ calls: [
          { to: "${token.address}", abi, functionName: "approve", args: ["${vault.address}", 4n] },
          { to: "${vault.address}", abi, functionName: "deposit", args: ["${token.address}", 4n] },
        ] });`,
    };
    const sentCount = () => world.client.getTransactionCount({ address: world.address });
    const first = await world.keeper({ job }, { files });
    await runByHand(first);
    await first.runUntil(() => first.events("sent").length > 0);
    await world.clock.nextBlock();
    expect(await sentCount()).toBe(1);

    await (await world.keeper({ job }, { files, sql: first.sql })).executed(1);
    expect([await sentCount(), await token.read("balanceOf", vault.address)]).toEqual([2, 4n]);
  });
});

test("`data` is sent as it is, and an argument may be an amount with a unit", async () => {
  const tally = await world.deploy(CONTRACTS.Tally);
  const data = encodeFunctionData({ abi: CONTRACTS.Tally.abi, functionName: "mark", args: [7] });
  const keeper = await world.keeper({
    job: `${MANUAL}\ncalls = [
      { to = "${tally.address}", data = "${data}", value = "3 wei" },
      { to = "${tally.address}", call = "mark(uint256)", args = ["1.5 gwei"] },
    ]`,
  });
  await runByHand(keeper);
  await keeper.executed(1);
  expect((await tally.logs("Marked")).map(({ args }) => [args.id, args.value])).toEqual([
    [7n, 3n],
    [1_500_000_000n, 0n],
  ]);
});

test("with skip_on_revert a revert is no failure, and with an abi it is in the contract's words", async () => {
  const tally = await world.deploy(CONTRACTS.Tally);
  await tally.write("setShut", true);
  const keeper = await world.keeper(
    {
      job: `every = "4s"\nto = "${tally.address}"\nabi = "Tally.json"\ncall = "mark"\nargs = [7]\nskip_on_revert = true`,
    },
    { files: { "Tally.json": JSON.stringify(CONTRACTS.Tally) } },
  );
  await keeper.runFor(20_000);
  expect(keeper.keeper.task("job").reason).toContain("Shut(7)");

  await tally.write("setShut", false);
  await keeper.executed(1, 12_000);
  expect(keeper.events("execute_failed")).toEqual([]);
});
