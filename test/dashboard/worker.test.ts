import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { abiCall } from "../../devnet/algorand.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { deployMoody, moodyNetwork } from "../alerts/moody.ts";
import { HOSTILE } from "../alerts/receiver.ts";
import { startAlgod } from "../support/algod.ts";
import { ADMIN_TOKEN, startKeeper, type TestKeeper } from "../support/keeper.ts";
import { findProgram } from "../support/programs.ts";
import { CHROMIUM, tabTo, visit } from "./browser.ts";

const promtool = findProgram("promtool");
const running = [];
let moody: Awaited<ReturnType<typeof deployMoody>>;
let keeper: TestKeeper;
let toml: string;

beforeAll(async () => {
  const [anvil, chain] = await Promise.all([startAnvil({ blockTimeSeconds: 0.5 }), startAlgod()]);
  running.push(anvil, chain);
  moody = await deployMoody(anvil);
  await moody.refuse(HOSTILE);
  const [registry, target] = [await chain.deployRegistry(), await chain.deployDemoTarget()];
  const upkeep = {
    target,
    callArgs: abiCall("tick()uint64"),
    nextRound: 9_000_000n,
    intervalRounds: 1_000_000n,
  };
  chain.standIn.seedUpkeeps(registry, 10_000, () => upkeep);
  toml = `${moodyNetwork(anvil, moody)}
    [networks.large]
    chain = "algorand"
    genesis = "localnet"
    rpc = [{ url = "${chain.url}", token = "${chain.token}" }]
    registry = ${registry}
    watch_only = true`;
  keeper = await startKeeper({ toml, variables: { KEY: anvil.keys[0] } });
  running.push(keeper);
  await keeper.waitFor("execute_failed");
  await keeper.waitFor("scan", { network: "large" });
});
afterAll(() => Promise.all(running.map((part) => part.stop())));

async function enterToken(page, token) {
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type(token);
  await page.keyboard.press("Enter");
}

test("/metrics counts the tasks, and does not quote a revert", async () => {
  const response = await fetch(`${keeper.url}/metrics`);
  const text = await response.text();
  expect(response.headers.get("content-type")).toBe("text/plain; version=0.0.4; charset=utf-8");
  expect(text).toContain('edgekeeper_tasks{network="large",source="registry",state="waiting"} 10000\n');
  expect(text).toContain('edgekeeper_tasks{network="anvil",source="jobs",state="failing"} 1\n');
  expect(text).not.toContain("evil");
});

test.skipIf(!promtool)("/metrics passes promtool", async () => {
  const { body: input } = await keeper.get("/metrics");
  expect(execFileSync(promtool, ["check", "metrics"], { input, encoding: "utf8" })).toBe("");
});

test("a page stays small at 10,000 tasks, and a wrong address gets a page too", async () => {
  for (const [path, status] of [
    ["/", 200],
    ["/dashboard/large?page=200", 200],
    ["/dashboard/large/10000", 404],
    ["/dashboard/nowhere", 404],
    ["/dashboard", 200],
    ["/dashboard/", 200],
    ["/dashboard/large/", 200],
    ["/dashboard/large/1/more", 404],
  ]) {
    const response = await fetch(keeper.url + path);
    expect(response.status).toBe(status);
    expect(response.headers.get("content-security-policy")).toMatch("default-src 'none'");
    expect((await response.text()).length).toBeLessThan(50_000);
  }
});

describe.skipIf(!CHROMIUM)("in Chromium", () => {
  test("10,000 tasks are paged and searched", async () => {
    const page = await visit(keeper.url);
    await page.getByRole("link", { name: "All 10,000 tasks" }).click();
    await page.getByRole("link", { name: "Next" }).click();
    await page.getByText("10,000 tasks, page 2 of 200").waitFor();
    expect(await page.locator("tbody a").first().innerText()).toBe("#50");
    await page.getByRole("searchbox").fill("9876");
    await page.keyboard.press("Enter");
    await page.getByRole("link", { name: "#9876" }).click();
    await page.getByRole("heading", { name: "Task #9876" }).waitFor();
  });

  test("pause and resume need the token, and work by keyboard", async () => {
    const page = await visit(keeper.url);
    const paused = async () => (await keeper.get("/health")).body.networks[0].paused;
    await tabTo(page, page.getByRole("button", { name: "Pause" }));
    await page.keyboard.press("Enter");
    await enterToken(page, "not-the-token");
    await page.getByRole("status").filter({ hasText: "refused" }).waitFor();
    expect(await paused()).toBe(false);

    await page.keyboard.press("Enter");
    await enterToken(page, ADMIN_TOKEN);
    await page.locator("button:not([aria-busy])", { hasText: "Resume" }).waitFor();
    expect(await paused()).toBe(true);
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Pause" }).waitFor();
    expect(await paused()).toBe(false);
  });

  test("a hostile revert stays text from the overview to the retry, and a run links to its transaction", async () => {
    const page = await visit(keeper.url);
    const script = "<script>alert(1)</script>";
    expect(await page.locator(".verdict").innerText()).toContain(script);
    await page.getByRole("link", { name: "Job moody is failing" }).click();
    expect(await page.locator("pre").innerText()).toContain(script);
    await page.getByRole("button", { name: "Retry now" }).click();
    await enterToken(page, ADMIN_TOKEN);
    await page.getByRole("status").filter({ hasText: script }).waitFor();
    expect(await page.locator("script, img").count()).toBe(2);

    await moody.refuse("");
    await page.locator("button:not([aria-busy])", { hasText: "Retry now" }).click();
    const { tx_id } = await keeper.waitFor("executed");
    await page.reload();
    const link = await page
      .locator("tr", { hasText: "Executed" })
      .last()
      .getByRole("link")
      .getAttribute("href");
    expect(link).toBe(`https://explorer.example/tx/${tx_id}`);
  });

  test("with private_reads, nothing shows until the token is given, or once it is forgotten", async () => {
    await keeper.restart({ toml: `private_reads = true\n${toml}` });
    for (const path of ["/", "/dashboard/anvil", "/dashboard/anvil/moody", "/metrics"]) {
      const response = await fetch(keeper.url + path);
      expect([response.status, /anvil|moody/.test(await response.text())]).toEqual([401, false]);
    }
    const page = await visit(keeper.url);
    await page.getByRole("button", { name: "Enter token" }).click();
    await enterToken(page, ADMIN_TOKEN);
    await page.getByRole("link", { name: "moody", exact: true }).waitFor();

    // Each link is answered with its own page at once, and Back returns to the same place.
    const refused = [];
    page.on("response", (response) => response.status() === 401 && refused.push(response.url()));
    await page.goto(`${keeper.url}/dashboard/large`);
    const link = page.getByRole("link", { name: "#40" });
    await link.scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate("scrollY");
    expect(scrolled).toBeGreaterThan(1_000);
    await link.click();
    await page.getByRole("heading", { name: "History" }).waitFor();
    await page.goBack();
    await expect.poll(() => page.evaluate("scrollY"), { timeout: 30_000 }).toBe(scrolled);
    await page.getByRole("link", { name: "Metrics" }).click();
    await page.getByText("edgekeeper_build_info").waitFor();
    expect(refused).toEqual([]);

    const [{ name, value }] = await page.context().cookies();
    const statusWith = async (cookie, path, method = "GET") =>
      (await fetch(keeper.url + path, { method, headers: { cookie: `${name}=${cookie}` } })).status;
    expect(value).not.toContain(ADMIN_TOKEN);
    expect(await statusWith(value, "/networks/anvil/tasks")).toBe(200);
    expect(await statusWith(value, "/networks/anvil/pause", "POST")).toBe(401);
    expect(await statusWith(`9${value}`, "/networks/anvil/tasks")).toBe(401);

    await page.goto(keeper.url);
    await page.getByRole("button", { name: "Forget token" }).click();
    await page.getByRole("heading", { name: "This keeper is private" }).waitFor();
    expect(await page.context().cookies()).toEqual([]);
  });
});
