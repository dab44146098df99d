// Limits that the keeper's simulations depend on. The figures are a real algod's.
import { afterAll, expect, it } from "vitest";
import { abiCall } from "../../../devnet/algorand.ts";
import { startAlgod } from "../../support/algod.ts";
import { appCall, simulate } from "./support.ts";

const chain = await startAlgod();
afterAll(() => chain.stop());
const app = await chain.deployJobTarget();
await chain.reach(20);

it.each([
  [990n, undefined],
  [991n, expect.stringContaining("is not available. It's outside")],
])("a window of %i rounds decides whether the block 11 rounds back can be read", async (rounds, failure) => {
  const call = await appCall(chain, app, abiCall("read_past_block()void"));
  Object.assign(call, { lastValid: call.firstValid + rounds });
  expect((await simulate(chain, [call]))["failure-message"]).toEqual(failure);
});

it.each([
  [0, 13],
  [415, 8],
])(
  "with %i extra opcodes, a target that needs 9,000 makes %i inner calls",
  async (extraOpcodeBudget, inners) => {
    const call = await appCall(chain, app, abiCall("ensure_budget(uint64)void", 9_000), { fee: 20_000n });
    const { "txn-results": results } = await simulate(chain, [call], { extraOpcodeBudget });
    expect(results[0]["txn-result"]["inner-txns"]).toHaveLength(inners);
  },
);

it.each([
  [23, undefined],
  [24, expect.stringContaining("program logs too large. 1056 bytes")],
])("a program's logs hold 1,024 bytes, which %i events do or do not fit", async (events, failure) => {
  const call = await appCall(
    chain,
    app,
    abiCall("open(uint64,uint64,address)void", 1, events, chain.funder.address),
  );
  expect((await simulate(chain, [call]))["failure-message"]).toEqual(failure);
});
