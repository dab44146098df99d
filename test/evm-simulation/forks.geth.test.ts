import { afterAll, describe } from "vitest";
import { startGeth } from "../../devnet/geth.ts";
import { deployTarget } from "./simulator.ts";
import { simulationSuite } from "./suite.ts";

describe.each([
  ["Osaka", false],
  ["Amsterdam", true],
])("on geth, at %s", async (_, amsterdam) => {
  const geth = await startGeth({ amsterdam });
  afterAll(() => geth.stop());
  simulationSuite(geth, await deployTarget(geth));
});
