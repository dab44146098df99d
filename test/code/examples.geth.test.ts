import { readFileSync } from "node:fs";
import { createWalletClient, http, numberToHex, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startGeth } from "../../devnet/geth.ts";
import { serveOnLoopback } from "../../devnet/serve.ts";
import { compileSolidity } from "../../scripts/solc.ts";
import { openExample } from "./example.ts";

const contracts = compileSolidity(["examples/Targets.sol"]);
let geth;

beforeAll(async () => {
  geth = await startGeth({ blockTimeSeconds: 1 });
});
afterAll(() => geth.stop());

/** Deploys the contract, and opens the example on it with a key of its own. */
async function openOn(contract, example, keyIndex, variables = {}) {
  const account = privateKeyToAccount(geth.keys[0]);
  const wallet = createWalletClient({ account, transport: http(geth.url), pollingInterval: 200 }).extend(
    publicActions,
  );
  const { abi, bytecode } = contracts[contract];
  const hash = await wallet.deployContract({ abi, bytecode });
  const { contractAddress: address } = await wallet.waitForTransactionReceipt({ hash });
  const network = { CHAIN_ID: String(geth.chainId), RPC_URL: geth.url, EVM_PRIVATE_KEY: geth.keys[keyIndex] };
  const keeper = await openExample(example, { ...network, CONTRACT: address, ...variables });
  return {
    keeper,
    read: (functionName, ...args) => wallet.readContract({ address, abi, functionName, args }),
  };
}

async function serve(handler) {
  const server = await serveOnLoopback(handler);
  onTestFinished(server.stop);
  return server.url;
}

test("price-pusher pushes a price, skips a small move, and pushes a large one", async () => {
  let amount = "2000";
  const API_TOKEN = "a-token-for-tests";
  const API_URL = await serve(({ headers }) =>
    Response.json({ amount }, { status: headers.get("authorization") === `Bearer ${API_TOKEN}` ? 200 : 401 }),
  );
  const { keeper, read } = await openOn("PriceFeed", "price-pusher", 1, { API_URL, API_TOKEN });
  await keeper.runUntil(() => keeper.events("executed").length > 0);
  amount = "2009";
  await keeper.runUntil(() => keeper.hasSkipped("2009 is close"));
  expect((await read("latest"))[0]).toBe(2000_00000000n);
  amount = "2010";
  await keeper.runUntil(async () => (await read("latest"))[0] === 2010_00000000n);
});

test("account-loop settles the overdue accounts of every page, and starts again", async () => {
  const { keeper, read } = await openOn("Ledger", "account-loop", 2);
  await keeper.runUntil(() => keeper.hasSkipped("none of 50 accounts"));
  expect(keeper.events("executed")).toHaveLength(3);
  for (const id of [40, 80, 120]) expect(await read("isOverdue", numberToHex(id, { size: 20 }))).toBe(false);
});

test("defender-action harvests once, tells Slack, and is the code that the manual shows", async () => {
  const messages = [];
  const SLACK_URL = await serve(async (request) => Response.json(messages.push((await request.json()).text)));
  const { keeper, read } = await openOn("Vault", "defender-action", 3, { SLACK_URL });
  await keeper.runUntil(() => keeper.hasSkipped("too little"));
  expect(await read("pending")).toBe(0n);
  expect(messages).toEqual([expect.stringMatching(/^Harvest 1: 0x[\da-f]{64}$/)]);
  expect(readFileSync("docs/defender.md", "utf8")).toContain(
    readFileSync("examples/defender-action/harvest.ts", "utf8"),
  );
});
