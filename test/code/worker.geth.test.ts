import { createPublicClient, http } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { startGeth } from "../../devnet/geth.ts";
import { serveOnLoopback } from "../../devnet/serve.ts";
import { startKeeper } from "../support/keeper.ts";
import { ALLOW, TARGET, writeFolder } from "./project.ts";

/** Adds its first argument to slot 0. */
const ADDER = "0x6004356000540160005500";
const SECRET = "sk-live-0123456789";

const FILES = {
  "add.ts": `import { parseAbi } from "viem";
    const abi = parseAbi(["function update(uint256)"]);
    BigInt.prototype.toJSON = function () { return String(this); };
    export default async ({ client, params, secrets, storage }) => {
      const total = BigInt(await client.getStorageAt({ address: params.to, slot: "0x0" }));
      if (await storage.get("sent")) return { skip: "total " + total + " in " + (await storage.get("landed")) };
      const amounts = await (await fetch(params.api, { headers: { key: secrets.API_KEY } })).json();
      await storage.set("sent", true);
      return { calls: amounts.map((amount) => ({ to: params.to, abi, functionName: "update", args: [amount] })) };
    };
    export const onSuccess = ({ storage, txIds }) => storage.set("landed", txIds.length);`,
  "throws.ts": `export default ({ secrets }) => {
    console.log("using", secrets.API_KEY, Object.keys(process.env));
    void Promise.reject(new Error("stray " + secrets.API_KEY));
    throw new Error("refused " + secrets.API_KEY);
  };`,
  "hangs.ts": "export default () => new Promise(() => {});",
  "fn/schema.json": "{}",
  "fn/index.ts": `import { Web3Function } from "@gelatonetwork/web3-functions-sdk";
    Web3Function.onRun(async ({ multiChainProvider }) => {
      const code = await multiChainProvider.default().getCode("${TARGET}");
      return { canExec: false, message: "found " + code };
    });`,
};

test("in workerd, code jobs send their calls, fail by themselves, and keep their storage through kill -9", async () => {
  const geth = await startGeth({ blockTimeSeconds: 1, accounts: { [TARGET]: { code: ADDER } } });
  onTestFinished(geth.stop);
  const api = await serveOnLoopback((request) =>
    Response.json(request.headers.get("key") === SECRET && [3, 4]),
  );
  onTestFinished(api.stop);
  const jobs = {
    add: `run = "add.ts"\nsecrets = ["API_KEY"]\nparams = { to = "${TARGET}", api = "${api.url}" }`,
    throws: 'run = "throws.ts"\nsecrets = ["API_KEY"]',
    hangs: 'run = "hangs.ts"\ntimeout = "5m"',
    gelato: 'web3_function = "fn/index.ts"',
  };
  const toml = `[networks.local]
    chain = "evm"
    chain_id = ${geth.chainId}
    rpc = "${geth.url}"
    key = "\${KEY}"
    confirmations = 1
    ${Object.entries(jobs)
      .map(([name, keys]) => `[networks.local.jobs.${name}]\nevery = "2s"\n${ALLOW}\n${keys}`)
      .join("\n")}`;
  const keeper = await startKeeper({
    toml,
    folder: writeFolder(FILES),
    variables: { KEY: geth.keys[1], API_KEY: SECRET },
  });
  onTestFinished(() => keeper.stop());
  const taskOf = async (name) => JSON.stringify((await keeper.get(`/networks/local/tasks/${name}`)).body);
  const shows = (name, text) =>
    expect.poll(() => taskOf(name), { timeout: 40_000, interval: 500 }).toContain(text);

  await shows("add", "total 7 in 2");
  await shows("gelato", `found ${ADDER}`);
  await shows("throws", "throws.ts:4: refused [redacted]");
  expect(keeper.logged("executed")[0].fee, "amounts are still numbers").not.toBeTypeOf("string");

  await keeper.restart();
  await new Promise((resolve) => setTimeout(resolve, 6_000));
  const chain = createPublicClient({ transport: http(geth.url) });
  expect(Number(await chain.getStorageAt({ address: TARGET, slot: "0x0" }))).toBe(7);
  expect(keeper.events.filter((event) => Object.values(event).join().includes(SECRET))).toEqual([]);
});
