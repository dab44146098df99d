import { describe, test } from "vitest";
import { PROFILES } from "../../../devnet/profiles/index.ts";
import * as quirks from "../../../devnet/profiles/quirks.ts";
import { expectAllRun, expectOnlyItFails, withGasLimit } from "./expectations.ts";
import { jobSuite } from "./job-suite.ts";
import { registrySuite } from "./registry-suite.ts";
import { useWorld } from "./world.ts";

/** These profiles refuse some calls whatever the keeper does. */
const FAULTY = ["monad", "metered"];
const HIDING_GAS = ["monad", "frontier"];

describe.each(Object.entries(PROFILES))("as %s", (name, profile) => {
  const getWorld = useWorld({ profile });
  jobSuite(getWorld, { nodeFaults: FAULTY.includes(name), reportsGasUsed: !HIDING_GAS.includes(name) });
  registrySuite(getWorld);
});

describe.each([
  ["serves only the latest state", (proxy) => quirks.onlyLatest(proxy, "refused")],
  ["ignores a block number", (proxy) => quirks.onlyLatest(proxy, "ignored")],
  ["words its batch cap as a rate limit", (proxy) => quirks.batchCapAsRateLimit(proxy)],
  ["takes no block in an estimate", (proxy) => quirks.estimateTakesNoBlock(proxy)],
])("on a node that %s", (_, apply) => registrySuite(useWorld({ profile: { apply } })));

describe("a refusal by the pool", () => {
  const oversized = (scene) => scene.job("10s", "record(bytes)", [`0x${"00".repeat(96_000)}`]);
  const unaffordable = (scene) => scene.job("10s", "work(uint256)", [2], 'value = "500 ETH"');

  describe.each([
    ["arbitrum", "a transaction over 95,000 bytes", oversized, /oversized|95,?000/],
    ["besu", "too much gas", (scene) => withGasLimit(scene, 16_900_000), /gas.limit/i],
    ["besu", "too much value", unaffordable, /fund|balance|pay/i],
    ["monad", "too much gas", (scene) => withGasLimit(scene, 31_000_000), /30,?000,?000/],
    ["polygon", "a fee over one coin", (scene) => withGasLimit(scene, 9_000_000), /cap/],
  ])("as %s", (name, what, job, reason) => {
    const getWorld = useWorld({ profile: PROFILES[name] });
    test(`${what} fails that job alone`, async () => {
      const scene = await getWorld().newScene();
      const settings = 'max_fee = "10 ETH"\ndaily_spend = "1000 ETH"';
      await expectOnlyItFails(scene, { settings, job: job(scene), reason });
    });
  });
});

describe("a chain whose gas is free", () => {
  const getWorld = useWorld({ anvilFlags: quirks.FREE_GAS_FLAGS });

  test("serves every job from an empty account, which is healthy", async () => {
    const scene = await getWorld().newScene({ funds: 0n });
    quirks.quoteFreeGas(scene.proxy);
    await expectAllRun(scene, 2);
  });
});
