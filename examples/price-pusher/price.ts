// Pushes a price when it has moved, or when the one on chain is old. The contract remembers the last price, so the
// job stores nothing, and a push that fails is simply tried again on the next run.
import { defineJob } from "edgekeeper/jobs";
import { parseAbi, parseUnits } from "viem";

const abi = parseAbi([
  "function latest() view returns (uint256 price, uint256 updatedAt)",
  "function update(uint256 price)",
]);

const DECIMALS = 8;
const MIN_MOVE_BPS = 50n;
const MAX_AGE_SECONDS = 3_600;

export default defineJob(async ({ client, params, secrets, trigger }) => {
  const [response, [lastPrice, updatedAt]] = await Promise.all([
    fetch(params.url, { headers: { authorization: `Bearer ${secrets.API_TOKEN}` } }),
    client.readContract({ address: params.feed, abi, functionName: "latest" }),
  ]);
  if (!response.ok) throw new Error(`the price API answered ${response.status}`);
  const { amount } = (await response.json()) as { amount: string };
  const price = parseUnits(amount, DECIMALS);
  if (price <= 0n) throw new Error(`the price API gave ${amount}`);

  const move = price > lastPrice ? price - lastPrice : lastPrice - price;
  const isFresh = trigger.dueMs / 1_000 - Number(updatedAt) < MAX_AGE_SECONDS;
  if (isFresh && move * 10_000n < lastPrice * MIN_MOVE_BPS)
    return { skip: `${amount} is close to the last price` };
  return { calls: [{ to: params.feed, abi, functionName: "update", args: [price] }] };
});
