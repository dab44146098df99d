// Providers that ration calls, or lack something optional. Every tick must still run.
import { describe, expect, test } from "vitest";
import { meter, shed } from "../../../devnet/profiles/metered.ts";
import * as quirks from "../../../devnet/profiles/quirks.ts";
import { expectAllRun } from "./expectations.ts";
import { useWorld } from "./world.ts";

describe("a provider", () => {
  const getWorld = useWorld();

  test.each([
    [40, { callsPerSecond: 25 }],
    [5, { callsPerSecond: 6 }],
    [5, { callsPerSecond: 6, bare: true }],
    [5, { callsPerSecond: 6, retryAfterSeconds: 2 }],
  ])("serves %i jobs under a limit of %j", async (count, limit) => {
    const scene = await getWorld().newScene();
    const counts = meter(scene.proxy, { ...limit, clock: getWorld().clock });
    await expectAllRun(scene, count);
    expect(counts.refused).toBeGreaterThan(0);
    expect(counts.early).toBe(0);
  });

  test.each([
    ["sheds a fifth of its requests with 403", (proxy) => shed(proxy, { percent: 20 })],
    ["takes no block in an estimate", quirks.estimateTakesNoBlock],
    [
      "says so with another code",
      (proxy) => quirks.estimateTakesNoBlock(proxy, { code: -32000, message: "bad" }),
    ],
    ["words its batch cap as a rate limit", quirks.batchCapAsRateLimit],
    ["has a backend that is a block behind", (proxy) => quirks.laggingBackend(proxy, { every: 7 })],
    ["refuses every height but the latest", (proxy) => quirks.onlyLatest(proxy, "refused")],
    ["answers for the latest height whatever it is asked", (proxy) => quirks.onlyLatest(proxy, "ignored")],
  ])("serves every job when it %s", async (_, addFault) => {
    const scene = await getWorld().newScene();
    const fault = addFault(scene.proxy);
    await expectAllRun(scene, 6);
    expect(fault.hits).toBeGreaterThan(0);
  });
});
