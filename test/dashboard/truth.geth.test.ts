// What the pages say, held against a real geth.
import { parseEther } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { describe, expect, test } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../keeper/core/time.ts";
import { Target, useWorld } from "../evm/scenarios/world.ts";
import { CHROMIUM, visit } from "./browser.ts";
import { serveKeeper, TOKEN } from "./served.ts";

const PAYEE = `0x${"5f".repeat(20)}`;
const PAY = `to = "${PAYEE}"`;

describe.skipIf(!CHROMIUM)("in Chromium, on geth", () => {
  const world = useWorld();

  /** A keeper with one job, named `job`. Its table can use the target, and a daily tick that is a minute or two away. */
  async function open(table, { funds = parseEther("100") } = {}) {
    const { node, clock, owner, newScene } = world();
    const scene = await newScene({ funds });
    const tickMs = (Math.floor(clock.nowMs() / MINUTE_MS) + 2) * MINUTE_MS;
    const daily = `cron = "${new Date(tickMs).getUTCMinutes()} ${new Date(tickMs).getUTCHours()} * * *"`;
    const toml = `[networks.local]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = ["${node.url}"]
      key = "\${KEY}"\nconfirmations = 1\n[networks.local.jobs.job]\n${table({ daily, target: scene.target })}`;
    const link = { isCut: false };
    const served = await serveKeeper({
      toml,
      variables: { KEY: scene.key },
      clock,
      fetch: (url, init) => (link.isCut ? Promise.reject(new TypeError("fetch failed")) : fetch(url, init)),
    });
    await served.keeper.tick();
    const executed = (runs) =>
      served.runUntil(() => served.events("executed").length >= runs, {
        withinMs: 5 * MINUTE_MS,
        pollMs: 2_000,
      });
    const balance = () => owner.getBalance({ address: scene.address });
    return { ...scene, ...served, node, clock, owner, tickMs, link, executed, balance };
  }

  /** A daily job whose call reverts, a little after its grace has ended. */
  async function revertingJob() {
    const scene = await open(
      ({ daily, target }) =>
        `${daily}\ngrace = "20s"\nto = "${target}"\ncall = "workWhileOpen(uint256)"\nargs = [1]`,
    );
    await scene.owner.writeContract({ address: scene.target, abi: Target.abi, functionName: "close" });
    await scene.runFor(scene.tickMs + 52_000 - scene.clock.nowMs());
    return scene;
  }

  const figure = (page, name) =>
    page.locator(".figures > div", { has: page.locator("dt", { hasText: name }) });
  const amountsIn = async (locator) =>
    (await locator.locator("data").evaluateAll((all) => all.map(({ value }) => value))).map(BigInt);

  test("after eight runs that carry value, the net, the balance and the history are the chain's", async () => {
    const { url, owner, target, executed, balance } = await open(
      ({ target }) =>
        `every = "10s"\nto = "${target}"\ncall = "work(uint256)"\nargs = [1]\nvalue = "0.01 ETH"`,
    );
    const before = await balance();
    await executed(8);
    const [after, value] = [await balance(), await owner.getBalance({ address: target })];
    expect(value).toBe(parseEther("0.08"));

    const page = await visit(url);
    expect(await amountsIn(figure(page, "Net"))).toEqual([after - before, 0n, before - after - value, value]);
    expect(await figure(page, "Net").innerText()).toMatch(/-0\.08.*Earned 0 ETH.*Fees.*Value 0\.08 ETH/s);
    expect((await amountsIn(figure(page, "Spendable")))[0]).toBe(after);

    await page.getByRole("link", { name: "job", exact: true }).click();
    await page.getByRole("heading", { name: "History" }).waitFor();
    const rows = await page.locator(".history tbody tr").all();
    expect(rows).toHaveLength(8);
    for (const row of rows) {
      const receipt = await owner.getTransactionReceipt({ hash: await row.locator("td code").textContent() });
      expect(await amountsIn(row)).toEqual([receipt.gasUsed * receipt.effectiveGasPrice, parseEther("0.01")]);
    }
  });

  test("an account that is emptied shows within a boundary, at no cost in requests", async () => {
    const { url, key, owner, runFor, balance, keeper, requests } = await open(
      () => `at = "2099-01-01T00:00"\ntransfer = { ${PAY}, amount = "1 wei" }`,
    );
    await runFor(MINUTE_MS);
    const gasPrice = 2n * (await owner.getGasPrice());
    const value = (await balance()) - 21_000n * gasPrice;
    const account = privateKeyToAccount(key);
    await owner.sendTransaction({ account, to: owner.account.address, value, gas: 21_000n, gasPrice });
    expect(await balance()).toBe(0n);

    const [asked, { passes, rowsWritten }] = [requests.length, keeper.report().today];
    await runFor(MINUTE_MS);
    const { today } = keeper.report();
    // One pass reads the head in one request. It writes its state, its fencing number and its alarm.
    expect([today.passes - passes, requests.length - asked]).toEqual([1, 1]);
    expect(today.rowsWritten - rowsWritten).toBeLessThanOrEqual(3 + 1);
    const page = await visit(url);
    expect(await figure(page, "Spendable").innerText()).toMatch(/\n0 ETH\s+Read (now|\d+s ago)/);
    expect(await page.locator("h1").innerText()).not.toBe("All is well");
  });

  test("the runway of an empty account is none", async () => {
    const { url } = await open(({ daily }) => `${daily}\ntransfer = { ${PAY}, amount = "1 wei" }`, {
      funds: 0n,
    });
    expect(await figure(await visit(url), "Runway").innerText()).toMatch(/None\s+The account is empty/);
  });

  test("after one run of a daily job, the runway is the number of runs that the balance pays for", async () => {
    const { url, executed, balance } = await open(
      ({ daily }) => `${daily}\ntransfer = { ${PAY}, amount = "1 wei" }`,
    );
    const before = await balance();
    await executed(1);
    const after = await balance();
    const runs = (after / (before - after)).toLocaleString("en-US");
    expect(await figure(await visit(url), "Runway").innerText()).toContain(`\n${runs} runs`);
  });

  test("after its grace, a reverting daily job is next tried at tomorrow's tick", async () => {
    const { url, tickMs } = await revertingJob();
    const tomorrow = new Date(tickMs + DAY_MS).toISOString();
    const page = await visit(`${url}/dashboard/local/job`);
    const nextTry = page.locator(".facts div", { hasText: "Next try" }).locator("time");
    expect([await nextTry.getAttribute("datetime"), await nextTry.innerText()]).toEqual([
      tomorrow,
      "in 23h 59m",
    ]);
    expect(await (await fetch(`${url}/networks/local/tasks/job`)).json()).toMatchObject({
      retry_at: tomorrow,
    });
    expect(await page.locator("main").innerText()).not.toMatch(/\dT\d\d:/);
  });

  test("an outage, and then a pause, is on every page", async () => {
    const { url, link, runFor, keeper } = await open(
      ({ daily }) => `${daily}\ntransfer = { ${PAY}, amount = "1 wei" }`,
    );
    const page = await visit(url);
    async function expectEverywhere(...patterns) {
      for (const path of ["/", "/dashboard/local", "/dashboard/local/job"]) {
        await page.goto(url + path);
        for (const pattern of patterns) expect(await page.locator("main").innerText(), path).toMatch(pattern);
      }
    }
    link.isCut = true;
    await runFor(3 * MINUTE_MS);
    await expectEverywhere(/No node has answered for [12]m/, /scanned 3m( \ds)? ago/);
    link.isCut = false;
    await keeper.pause();
    await runFor(MINUTE_MS);
    await expectEverywhere(/The operator has paused this network/, /^(?!.*No node)/s);
  });

  test("Retry now is refused while the network is paused, and changes nothing", async () => {
    const { url, keeper, requests } = await revertingJob();
    await keeper.pause();
    const [task, asked] = [keeper.task("job"), requests.length];
    const page = await visit(`${url}/dashboard/local/job`);
    const before = await page.locator("main").innerText();
    expect(before).toMatch(/Last error.*closed/s);
    await page.getByRole("button", { name: "Retry now" }).click();
    await page.getByRole("textbox", { name: "Admin token" }).fill(TOKEN);
    const answer = page.waitForResponse("**/retry-now/job");
    await page.getByRole("button", { name: "Continue" }).click();
    expect((await answer).status()).toBe(409);
    await page.getByRole("status").filter({ hasText: "the network is paused" }).waitFor();
    await page.reload();
    expect(await page.locator("main").innerText()).toBe(before);
    expect([keeper.task("job"), requests.length]).toEqual([task, asked]);
  });
});
