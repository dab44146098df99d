// The pages of tasks, over a whole keeper and the stand-in for algod.
import { describe, expect, test } from "vitest";
import { MINUTE_MS } from "../../keeper/core/time.ts";
import { algorandToml } from "../algorand/support/config.ts";
import { WEBHOOK } from "../algorand/support/job-scene.ts";
import { scene } from "../algorand/support/scene.ts";
import { CHROMIUM, REFRESH_MS, visit } from "./browser.ts";
import { serveKeeper, TOKEN } from "./served.ts";

async function open(world, more = "", options = {}) {
  const { registry, account, clock, node } = world;
  const served = await serveKeeper({
    toml: algorandToml({ urls: ["http://127.0.0.1:1"], registry, more }),
    variables: { KEEPER_MNEMONIC: account.mnemonic },
    clock,
    fetch: node.fetch,
    ...options,
  });
  await served.runUntil(() => served.events("scan").length > 0);
  return served;
}

const texts = (locator) =>
  locator.allInnerTexts().then((all) => all.map((text) => text.replace(/\s+/g, " ").trim()));

describe.skipIf(!CHROMIUM)("in Chromium", () => {
  test("among 300 tasks the exact id is first, the chips count the matches, and a page too far is the last", async () => {
    const world = await scene();
    world.seed(300, (index) => (index === 179 || index === 5 ? { balance: 0n } : {}), 100_000);
    const { url } = await open(world);
    const page = await visit(`${url}/dashboard/local?page=99`);
    expect(await page.locator(".pager span").innerText()).toBe("300 tasks, page 6 of 6");
    expect(await page.locator("tbody tr").count()).toBe(50);

    async function search(text) {
      await page.getByRole("searchbox").fill(text);
      await page.keyboard.press("Enter");
      await page.waitForURL(`**?search=${encodeURIComponent(text)}`);
      return { ids: await texts(page.locator("tbody a")), chips: await texts(page.locator(".chip")) };
    }
    expect(await search("#217")).toEqual({ ids: ["#217"], chips: ["All 1", "Waiting 1"] });
    expect(await search("#79")).toEqual({
      ids: ["#79", "#179", "#279"],
      chips: ["All 3", "Starved 1", "Waiting 2"],
    });
    expect((await search("79")).ids[0]).toBe("#79");
    // Every task's target has these digits too.
    const digits = String(world.target).slice(0, 2);
    const { ids, chips } = await search(digits);
    expect([ids[0], chips]).toEqual([`#${digits}`, ["All 300", "Starved 2", "Waiting 298"]]);
  });

  test("a row's link keeps the focus while other rows come and overtake it", async () => {
    const world = await scene();
    world.seed(2, () => ({}), 100_000);
    const { url, runFor } = await open(world);
    const pages = [await visit(url), await visit(`${url}/dashboard/local`)];
    for (const page of pages) await page.getByRole("link", { name: "#1" }).focus();
    world.seed(1, () => ({ balance: 0n }), 100_000);
    await runFor(MINUTE_MS);
    for (const page of pages) {
      await page.clock.runFor(REFRESH_MS);
      await expect
        .poll(() => texts(page.locator("tbody a")), { timeout: 30_000 })
        .toEqual(["#2", "#0", "#1"]);
      expect(await texts(page.locator(":focus"))).toEqual(["#1"]);
    }
  });

  test("Pause and Resume on a task's page steer only that task, and a disabled job has no buttons", async () => {
    const world = await scene();
    const table = `every = "30s"\nto = ${world.target}\ncall = "tick()uint64"`;
    const jobs = ["one", "other", "off"].map((name) => `[networks.local.jobs.${name}]\n${table}`);
    const { url, runFor, events } = await open(world, `${jobs.join("\n")}\nenabled = false`);
    const ran = () => new Set(events("executed").map(({ job }) => job));
    const page = await visit(`${url}/dashboard/local/one`);
    await page.getByRole("button", { name: "Pause" }).click();
    await page.getByRole("textbox", { name: "Admin token" }).fill(TOKEN);
    await page.getByRole("button", { name: "Continue" }).click();
    await page.getByRole("heading", { name: "Why it is not running" }).waitFor();
    await runFor(MINUTE_MS);
    expect(ran()).toEqual(new Set(["other"]));
    expect(await (await fetch(url)).text()).toContain("3 tasks on 1 network, with 2 paused.");

    await page.locator("button:not([aria-busy])", { hasText: "Resume" }).click();
    await page.getByRole("button", { name: "Pause" }).waitFor();
    await runFor(MINUTE_MS);
    expect(ran()).toEqual(new Set(["one", "other"]));
    await page.goto(`${url}/dashboard/local/off`);
    expect(await page.locator("main button").count()).toBe(0);
  });

  test("a job's page says what is queued, why each run happened, and what its code said", async () => {
    const world = await scene();
    const call = `to = ${world.target}\ncall = "tick()uint64"`;
    const jobs = `[networks.local.jobs.hook]\n${WEBHOOK}\nmanual = true\n${call}
      [networks.local.jobs.tick]\nevery = "30s"\n${call}
      [networks.local.jobs.rounds]\nevery = "10 rounds"\n${call}
      [networks.local.jobs.price]\nevery = "30s"\nrun = "price.ts"\nallow = [{ to = ${world.target}, call = "tick()uint64" }]`;
    const runCode = async ({ storage }) => ({
      kind: "skip",
      note: "unchanged",
      output: ["price is 7"],
      storage,
    });
    const { url, keeper, runFor } = await open(world, jobs, { runCode, project: { read: () => ({}) } });
    await keeper.pause();
    keeper.submit("hook", "manual-1", { kind: "manual" });
    for (let order = 1; order <= 11; order++)
      keeper.submit("hook", `order-${order}`, { kind: "webhook", body: '{"card":"private"}' });

    const page = await visit(`${url}/dashboard/local`);
    expect(await page.locator("tr", { hasText: "On a webhook" }).innerText()).toContain("12 queued");
    await page.goto(`${url}/dashboard/local/hook`);
    expect((await texts(page.locator("#queue tbody tr"))).slice(0, 2)).toEqual([
      "By hand, manual-1 Queued now",
      "Webhook order-1 Queued now",
    ]);
    expect(await page.locator("#queue").innerText()).toContain("And 2 more.");
    expect(await page.content()).not.toContain("private");

    await keeper.resume();
    await runFor(2 * MINUTE_MS);
    const causesOf = async (job) => {
      await page.goto(`${url}/dashboard/local/${job}`);
      return texts(page.locator(".history tbody th small"));
    };
    expect(await causesOf("hook")).toEqual(expect.arrayContaining(["By hand, manual-1", "Webhook order-11"]));
    expect(await page.locator("#queue").count()).toBe(0);
    expect(await causesOf("tick")).toContain("Tick of 4 Jan 2027, 09:01:00 UTC");
    expect(await page.locator("main").innerText()).toMatch(/Last run\s+4 Jan 2027, 09:0/);
    expect((await causesOf("rounds"))[0]).toMatch(/^Due at round [\d,]*0$/);
    await causesOf("price");
    expect(await texts(page.locator("#reason, #output"))).toEqual([
      "Last check its code skipped: unchanged",
      "Output of the code's last run price is 7",
    ]);
  });
});
