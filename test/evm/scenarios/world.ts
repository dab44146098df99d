import { createWalletClient, custom, parseEther, publicActions } from "viem";
import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from "viem/accounts";
import { foundry } from "viem/chains";
import { beforeAll } from "vitest";
import { startAnvil } from "../../../devnet/anvil.ts";
import { callNode } from "../../../devnet/call-node.ts";
import { deployContract, mined } from "../../../devnet/evm-registry.ts";
import { FaultProxy } from "../../../devnet/fault-proxy.ts";
import { startGeth } from "../../../devnet/geth.ts";
import { SEND, transactionIn } from "../../../devnet/profiles/calls.ts";
import { callsOf } from "../../../devnet/rpc-faults.ts";
import { compileSolidity } from "../../../scripts/solc.ts";
import { openKeeper } from "../../support/harness.ts";
import { miningClock } from "../support/mining-clock.ts";

export const ON_GETH = process.env.EDGEKEEPER_TEST_EVM === "geth";
export const { Target } = compileSolidity(["test/evm/scenarios/Target.sol"]);
export const BLOCK_MS = 2_000;

/**
 * A chain on a mining clock: anvil, or a real geth under `npm run test:geth`. It uses nothing that only one
 * of them can do. A profile always runs on anvil.
 */
export async function startWorld({
  profile = undefined,
  amsterdam = false,
  anvilFlags = [],
  gethFlags = [],
  beforeBlock = async (): Promise<unknown> => undefined,
} = {}) {
  const flags = ["--gas-limit", "60000000", "--chain-id", String(profile?.chainId ?? 31337), ...anvilFlags];
  const node =
    ON_GETH && !profile
      ? await startGeth({ manualMining: true, amsterdam, args: gethFlags })
      : await startAnvil({ manualMining: true, args: flags });
  const clock = await miningClock(node, {
    blockMs: BLOCK_MS,
    async beforeBlock(seconds) {
      await profile?.beforeBlock?.(node.url, seconds);
      await beforeBlock();
    },
  });
  await clock.nextBlock();
  const owner = miningWallet(node, clock);
  const world = { node, clock, owner, profile, stop: node.stop };
  return { ...world, newScene: (options = {}) => newScene(world, options) };
}

/** A wallet whose every transaction is mined before the send returns. */
function miningWallet({ url, chainId, keys }, clock) {
  async function request({ method, params = [] }) {
    // anvil fills in a tip even where gas is free. Without this method, viem works out the fees itself.
    if (method === "eth_fillTransaction")
      throw Object.assign(new Error("Method not found"), { code: -32601 });
    const result = await callNode(url, method, ...params);
    // geth puts a transaction in its pool in the background, so it can miss the next block.
    const isMined = () => callNode(url, "eth_getTransactionReceipt", result).catch(() => null);
    if (method === SEND)
      do await clock.nextBlock();
      while (!(await isMined()));
    return result;
  }
  return createWalletClient({
    account: privateKeyToAccount(keys[0]),
    chain: { ...foundry, id: chainId },
    transport: custom({ request }, { retryCount: 0 }),
    cacheTime: 0,
  }).extend(publicActions);
}

/** A new key, target and proxy, so that scenarios can follow each other on one chain. */
async function newScene({ node, clock, owner, profile }, { funds = parseEther("100") }) {
  const key = generatePrivateKey();
  const address = privateKeyToAddress(key);
  if (funds > 0n) await owner.sendTransaction({ to: address, value: funds });
  const target = await deployContract(owner, Target.bytecode);
  const contract = { address: target, abi: Target.abi };
  const proxy = new FaultProxy(node.url);

  function start({ settings = "", jobs = {}, rpc = [node.url], fetch = proxy.fetch, sql = undefined }) {
    const toml = [
      `plan = "paid"\n[networks.local]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = ${JSON.stringify(rpc)}`,
      `key = "\${KEY}"\nconfirmations = 1\n${settings}`,
      ...Object.entries(jobs).map(([name, table]) => `[networks.local.jobs.${name}]\n${table}`),
    ].join("\n");
    const run = openKeeper({ toml, variables: { KEY: key }, clock, fetch, sql });
    /** The end of the log, to show beside a failed expectation. */
    const log = () =>
      run.logs
        .filter(({ event }) => !["executed", "sent", "alert", "scan", "heartbeat"].includes(event))
        .slice(-8)
        .map(({ network, level, ...line }) => `\n${JSON.stringify(line).slice(0, 330)}`)
        .join("");
    return { ...run, log };
  }

  return {
    key,
    address,
    target,
    proxy,
    /** The inside of a job's table. `call` is on the target, and `more` is further lines of TOML. */
    job: (every, call, args = [], more = "") =>
      `every = "${every}"\nto = "${target}"\ncall = "${call}"\nargs = ${JSON.stringify(args)}\n${more}`,
    want: (slot) =>
      mined(owner, owner.writeContract({ ...contract, functionName: "want", args: [slot, slot] })),
    runs: async (slot) =>
      Number(await owner.readContract({ ...contract, functionName: "runs", args: [slot] })),
    /** Every transaction that the keeper has tried to send, repeats included. */
    sends: () =>
      proxy.requests
        .flatMap(callsOf)
        .filter(({ method }) => method === SEND)
        .map(transactionIn),

    /** Opens the keeper two seconds past a minute, so that every run of a scenario meets the same ticks. */
    async open(options) {
      await profile?.apply(proxy, { url: node.url, clock });
      clock.isHalted = true;
      await clock.sleep(60_000 - (clock.nowMs() % 60_000));
      clock.isHalted = false;
      await clock.nextBlock();
      return start(options);
    },
    /** Restarts a keeper on its stored state, with this config. */
    reopen: ({ sql }, options) => start({ ...options, sql }),
  };
}

/** Starts one world for the tests of the enclosing `describe`, and returns a getter for it. */
export function useWorld(options = {}) {
  let world;
  beforeAll(async () => {
    world = await startWorld(options);
    return world.stop;
  });
  return () => world;
}
