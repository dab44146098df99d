import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { ConnectionLost, type Listening, serveOnLoopback } from "../../devnet/serve.ts";
import { ALGO, ETH } from "../../keeper/core/amount.ts";
import { findingsOf } from "../../worker/src/dashboard/findings.ts";
import { briefAmount } from "../../worker/src/dashboard/format.ts";
import { HOSTILE } from "../alerts/receiver.ts";
import { CHROMIUM, REFRESH_MS, tabTo, visit } from "./browser.ts";
import { dashboardOver, job, network, upkeep } from "./fixtures.ts";

const LOW = { kind: "low_balance", text: "0.1 ALGO is left.", fix: "Send ALGO to the keeper." };
const PAGES = ["/", "/dashboard/testnet", "/dashboard/testnet/1"];

test.each([
  [12_345_678n, ALGO, "12.34 ALGO"],
  [1_234_567_890_123n, ALGO, "1,234,567.89 ALGO"],
  [1n, ALGO, "0.000001 ALGO"],
  [-123_456_789_000_000n, ETH, "-0.0001234 ETH"],
  [0n, ETH, "0 ETH"],
  [123_456n, { symbol: "PTS", decimals: 0 }, "123,456 PTS"],
])("shows %s base units briefly", (value, coin, shown) => {
  expect(briefAmount(value, coin)).toBe(shown);
});

describe("what needs the operator", () => {
  const { today } = network("a", []).report;
  const busy = (name, plan) => network(name, [], { plan, today: { ...today, rowsWritten: 45_000 } });
  const slack = (problem) => [{ name: "slack", waiting: 2, failures: 1, problem }];
  const strangers = ["starved", "failing", "unprofitable"].map((state, id) => upkeep(id, { state }));

  test.each([
    ["strangers' broken tasks", [network("a", strangers)], []],
    ["a cause", [network("a", [], { causes: [LOW] })], ["Low balance"]],
    ["a failing job", [network("a", [job("draw", { state: "failing" })])], ["Job draw is failing"]],
    ["a stall", [network("a", [upkeep(1, { state: "stalled" })])], ["1 task stalled"]],
    ["a warning", [network("a", [], { warnings: [{ ...LOW, kind: "spend_cap" }] })], ["Spend cap reached"]],
    ["an object that is down", [{ name: "a", error: "overloaded" }], ["Not answering"]],
    ["one failed delivery", [network("a", [], {}, slack())], []],
    [
      "a dead channel",
      [network("a", [], {}, slack({ text: "HTTP 404", fix: "Check it." }))],
      ["Slack is not accepting alerts"],
    ],
    [
      "two networks that share a quota",
      [busy("a", "free"), busy("b", "free")],
      ["A Free quota is nearly spent"],
    ],
    ["the same on Paid", [busy("a", "paid"), busy("b", "paid")], []],
  ])("%s", (_, statuses, titles) => {
    expect(findingsOf(statuses).map(({ title }) => title)).toEqual(titles);
  });
});

describe.skipIf(!CHROMIUM)("in Chromium", () => {
  let server: Listening;
  let networks = [];
  let down = false;
  const app = dashboardOver(() => networks);
  beforeAll(async () => {
    server = await serveOnLoopback((request) =>
      down ? Promise.reject(new ConnectionLost()) : app.fetch(request),
    );
  });
  afterAll(() => server.stop());
  beforeEach(() => {
    networks = [
      network("testnet", [upkeep(1), upkeep(2)]),
      network("base", [job("harvest")], { chain: "evm" }),
    ];
    down = false;
  });

  test("shows each network's money, charts, quotas and tasks", async () => {
    const page = await visit(server.url);
    expect(await page.title()).toBe("All is well · Edgekeeper");
    const base = page.getByRole("region", { name: "base" });
    const text = await base.innerText();
    for (const part of [
      "0.01234 ETH",
      "41d",
      "9,120 of 100,000",
      "0.0041 ETH of 0.02 ETH",
      "Monday through Friday",
    ]) {
      expect(text).toContain(part);
    }
    const bars = base.getByRole("img", { name: "Money by hour, highest 0.000072 ETH" }).locator("rect");
    const heights = await bars.evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().height));
    expect(heights).toHaveLength(48);
    expect(heights[1] / heights[0]).toBeCloseTo(3 / 4);
  });

  test("refreshes itself, and keeps the focus and a half-typed search", async () => {
    const page = await visit(server.url);
    const search = page.getByRole("searchbox", { name: "Search tasks on base" });
    await search.fill("harv");
    networks[0] = network("testnet", [upkeep(1)], { causes: [LOW] });
    await page.clock.runFor(REFRESH_MS);
    await page.getByText(LOW.fix).waitFor();
    await page.keyboard.type("est");
    expect(await search.inputValue()).toBe("harvest");
    expect(await page.title()).toBe("1 thing to look at · Edgekeeper");
    expect(await page.getByRole("link", { name: "#2" }).count()).toBe(0);
  });

  test("a forgotten tab refreshes once a minute, until somebody touches it", async () => {
    const page = await visit(server.url);
    await page.clock.pauseAt(Date.now() + 60 * REFRESH_MS);
    const refreshesIn = async (ms) => {
      await page.evaluate("window.asked = 0; window.fetch = () => new Promise(() => window.asked++); 0");
      await page.clock.runFor(ms);
      return page.evaluate("window.asked");
    };
    expect(await refreshesIn(18 * REFRESH_MS)).toBe(3);
    await page.keyboard.press("Tab");
    expect(await refreshesIn(18 * REFRESH_MS)).toBe(18);
  });

  test("says that it is out of date while the keeper does not answer", async () => {
    const page = await visit(server.url);
    down = true;
    await page.clock.runFor(REFRESH_MS);
    await page.getByRole("alert").filter({ hasText: "out of date" }).waitFor();
    down = false;
    await page.clock.runFor(REFRESH_MS);
    await page.getByRole("alert").waitFor({ state: "hidden" });
  });

  test("leads by keyboard to a task, its explorer links and its older and newer history", async () => {
    const page = await visit(server.url);
    await tabTo(page, page.getByRole("link", { name: "#1" }));
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Task #1" }).waitFor();
    expect(await page.locator("tbody a").first().getAttribute("href")).toMatch(
      "https://explorer.example/tx/TX30",
    );
    await tabTo(page, page.getByRole("link", { name: "Older" }));
    await page.keyboard.press("Enter");
    await page.waitForURL("**/1?before=6#history");
    expect(await page.locator("tbody tr").count()).toBe(5);
    await page.goto(`${server.url}/dashboard/testnet/1?before=29&before=4`);
    for (const [address, newest] of [
      ["**/1?before=29#history", "entry-28"],
      ["**/1#history", "entry-30"],
    ]) {
      await page.getByRole("link", { name: "Newer" }).click();
      await page.waitForURL(address);
      expect(await page.locator("tbody tr").first().getAttribute("id")).toBe(newest);
    }
    expect(await page.getByRole("link", { name: "Newer" }).count()).toBe(0);
  });

  test("a phone shows the whole reason, with its time in words", async () => {
    const reason = `the tick of 2027-01-04T09:00:00.000Z did not run in time: ${"the pool is closed, ".repeat(9)}`;
    networks[0] = network("testnet", [upkeep(1, { state: "stalled", reason })]);
    const page = await visit(`${server.url}/dashboard/testnet`, { viewport: { width: 360, height: 640 } });
    const shown = page.locator(".reason");
    expect(await shown.innerText()).toContain("the tick of 4 Jan 2027, 09:00:00 UTC did not");
    const hidden = await shown.evaluate((box) => [
      box.scrollWidth - box.clientWidth,
      box.scrollHeight - box.clientHeight,
    ]);
    expect(hidden).toEqual([0, 0]);
  });

  test("an event's run names its block, and only a troubled task is said not to be running", async () => {
    const event = { facts: { trigger: "event" }, reason: "its condition is false" };
    const tasks = [job("fill", event), job("stuck", { ...event, state: "stalled" })];
    networks[1] = network("base", tasks, { chain: "evm" });
    networks[1].history[0].run = "1200:3:0";
    const page = await visit(`${server.url}/dashboard/base/fill`);
    expect(await page.locator("#entry-30").innerText()).toContain("Event 1200:3:0 in block 1,200");
    expect(await page.locator("#reason h2").innerText()).toBe("Last check");
    await page.goto(`${server.url}/dashboard/base/stuck`);
    expect(await page.locator("#reason h2").innerText()).toBe("Why it is not running");
  });

  test("each signer has its own balance, with its age, and each job names its signer", async () => {
    const signer = (name, changes) => network("base", [], { chain: "evm", signer: name, ...changes }).report;
    const empty = {
      funds: { balance: 0n, spendable: 0n },
      runwayMs: 0,
      fundsReadAtMs: Date.now() - 3_600_000,
    };
    const signers = [signer(undefined), signer("swaps", empty)];
    networks[1] = network("base", [job("swap", { signer: "swaps" })], { chain: "evm", signers });
    const page = await visit(server.url);
    expect(await page.locator('[id="base/signer/swaps"]').innerText()).toMatch(/0 ETH\s+Read 1h ago\s+None/);
    expect(await page.locator('[id="base/task/swap"]').innerText()).toContain("signed by swaps");
  });

  test("a retry posts the token, and names the transaction", async () => {
    const page = await visit(`${server.url}/dashboard/base/harvest`);
    const path = "**/networks/base/retry-now/harvest";
    await page.route(path, (route) => route.fulfill({ json: { outcome: "sent", tx_id: "0xabc" } }));
    const posted = page.waitForRequest(path);
    await page.getByRole("button", { name: "Retry now" }).click();
    await page.getByRole("textbox", { name: "Admin token" }).fill(" pasted-token ");
    await page.getByRole("button", { name: "Continue" }).click();
    await page.getByRole("status").filter({ hasText: "Sent. Transaction 0xabc" }).waitFor();
    expect((await posted).headers().authorization).toBe("Bearer pasted-token");
  });

  test("keeps hostile text as text, and within a phone's width, on every page", async () => {
    const text = `${HOSTILE}${"W".repeat(300)}`;
    const amounts = { balance: { value: 2n ** 255n, coin: { symbol: HOSTILE, decimals: 2 } } };
    const changes = {
      state: "failing",
      failures: 1,
      reason: text,
      call: text,
      schedule: text,
      dueAtMs: 1e20,
      output: [text, text],
    };
    const task = upkeep(1, { ...changes, amounts, facts: { [HOSTILE]: text } });
    networks[0] = network("testnet", [task], { causes: [{ ...LOW, text }], explorer: "javascript:{tx}" });
    const page = await visit(server.url, { viewport: { width: 320, height: 640 } });
    const echoed = encodeURIComponent(HOSTILE);
    for (const path of [
      ...PAGES,
      `/dashboard/testnet?search=${echoed}&page=x`,
      `/dashboard/testnet/${echoed}`,
    ]) {
      await page.goto(server.url + path);
      expect(await page.locator("main").textContent()).toContain("<script>alert(1)</script>");
      expect(await page.locator("main :is(script, img, [href^=javascript])").count()).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(320);
    }
  });

  test("its policy would stop a script that did get into the page", async () => {
    const page = await visit(server.url);
    await expect(page.addScriptTag({ content: "document.title = 'taken'" })).rejects.toThrow(
      "Content Security",
    );
    expect(await page.title()).not.toBe("taken");
    await expect.poll(() => page.offences.splice(0)).toHaveLength(1);
  });

  test.each(["light", "dark"])("all text has a contrast of 4.5 in %s", async (colorScheme) => {
    const states = ["stalled", "starved", "sending", "waiting"];
    networks[0] = network(
      "testnet",
      states.map((state, index) => upkeep(index + 1, { state })),
    );
    const page = await visit(server.url, { colorScheme });
    const { ground, faint } = await page.evaluate(measureContrast);
    expect(ground > 0.5 ? "light" : "dark").toBe(colorScheme);
    expect(faint).toEqual([]);
  });
});

/** Runs in the page. Paints each text's backgrounds and colour on a canvas, and applies WCAG's formula. */
function measureContrast() {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
      (byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    if (element.parentElement) behind(element.parentElement);
    return paint(getComputedStyle(element).backgroundColor);
  };
  const faint = [...document.querySelectorAll("#page :not(svg *), footer *")].filter((element) => {
    const both = [behind(element), paint(getComputedStyle(element).color)];
    return Math.max(...both) / Math.min(...both) < 4.5;
  });
  return { ground: behind(document.body), faint: faint.map(({ outerHTML }) => outerHTML) };
}
