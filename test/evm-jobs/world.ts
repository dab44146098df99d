import { join } from "node:path";
import { createWalletClient, http, parseEther, publicActions } from "viem";
import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from "viem/accounts";
import { afterAll, beforeEach } from "vitest";
import { folderProject } from "../../cli/project/folder.ts";
import { openCode } from "../../cli/project/open-code.ts";
import { readConfig } from "../../cli/support/config.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { startFaultProxy } from "../../devnet/fault-proxy.ts";
import { startGeth } from "../../devnet/geth.ts";
import { callsOf } from "../../devnet/rpc-faults.ts";
import { compileSolidity } from "../../scripts/solc.ts";
import { writeFolder } from "../code/project.ts";
import { miningClock } from "../evm/support/mining-clock.ts";
import { openKeeper } from "../support/harness.ts";

export const CONTRACTS = compileSolidity(["test/evm-jobs/Subjects.sol"]);
export const REQUESTED = "Requested(uint256 indexed id, address who)";
export const IS_GETH = process.env.EDGEKEEPER_TEST_EVM === "geth";
const HOOK = `whsec_${btoa("a secret of ample length for a hook")}`;
export const newAddress = () => privateKeyToAddress(generatePrivateKey());

/** A job that answers each of the oracle's requests. `on` adds to its trigger. */
export function answering(oracle, { on = "", more = "", address = `"${oracle.address}"` } = {}) {
  return `on = { event = "${REQUESTED}", address = ${address} ${on && `, ${on}`} }
    to = "${oracle.address}"
    call = "answer(uint256,address)"
    args = ["{event.id}", "{event.who}"]
    ${more}`;
}

export function networkToml(node, url, jobs, settings = "") {
  const head = `[networks.evm]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = ["${url}"]\nkey = "\${KEY}"`;
  const tables = Object.entries(jobs).map(([name, body]) => `[networks.evm.jobs.${name}]\n${body}`);
  return [head, settings, ...tables].join("\n");
}

/** Sends from one of the node's own keys. `mine` must return once the transaction is in a block. */
export function userOf(node, mine) {
  const account = privateKeyToAccount(node.keys[0]);
  const client = createWalletClient({ account, transport: http(node.url), cacheTime: 0 }).extend(
    publicActions,
  );
  const mined = async (sending) => {
    const hash = await sending;
    await mine(client, hash);
    const receipt = await client.getTransactionReceipt({ hash });
    if (receipt.status !== "success") throw new Error("A transaction that sets the scene reverted");
    return receipt;
  };
  async function deploy({ abi, bytecode }, ...args) {
    const { contractAddress: address } = await mined(client.deployContract({ abi, bytecode, args }));
    return at(address, abi);
  }
  function at(address, abi) {
    return {
      address,
      read: (functionName, ...args) => client.readContract({ address, abi, functionName, args }),
      write: (functionName, ...args) => mined(client.writeContract({ address, abi, functionName, args })),
      logs: (eventName) => client.getContractEvents({ address, abi, eventName, fromBlock: 0n }),
    };
  }
  return { client, mined, deploy, at };
}

/** The ids that the oracle has been answered for, in the order of the answers. */
export async function answered(oracle) {
  return (await oracle.logs("Answered")).map(({ args }) => Number(args.id));
}

/** One node for a file's tests, on a clock that mines as it sleeps. Each test has a fresh key and a clean proxy. */
export async function startWorld(gethOptions = {}) {
  const node = await (IS_GETH ? startGeth : startAnvil)({ manualMining: true, ...gethOptions });
  const proxy = await startFaultProxy(node.url);
  const clock = await miningClock(node);
  const user = userOf(node, () => clock.nextBlock());
  afterAll(() => Promise.all([proxy.stop(), node.stop()]));
  beforeEach(async () => {
    proxy.clear();
    world.key = generatePrivateKey();
    world.address = privateKeyToAddress(world.key);
    await user.mined(user.client.sendTransaction({ to: world.address, value: parseEther("10") }));
  });

  const world = {
    ...user,
    node,
    proxy,
    clock,
    key: undefined,
    address: undefined,
    calls: (method) => proxy.requests.flatMap(callsOf).filter((call) => call.method === method),
    /** A project's folder, for the commands. */
    folder: (jobs, { settings = "", files = {} } = {}) =>
      writeFolder({
        "keeper.toml": networkToml(node, proxy.url, jobs, settings),
        ".dev.vars": `KEY=${world.key}\nHOOK=${HOOK}`,
        ...files,
      }),
    /** A keeper after its first pass. Passing an earlier keeper's `sql` restarts that one. */
    async keeper(jobs, { settings = "", files = undefined, ...options } = {}) {
      const toml = networkToml(node, proxy.url, jobs, settings);
      const project = files && (await projectIn(world.folder(jobs, { settings, files }), clock));
      const keeper = openKeeper({ toml, variables: { KEY: world.key, HOOK }, clock, ...project, ...options });
      await keeper.keeper.tick();
      const executed = (count, withinMs = 60_000) =>
        keeper.runUntil(() => keeper.events("executed").length >= count, { withinMs, pollMs: 2_000 });
      return { ...keeper, executed };
    },
  };
  return world;
}

/** Options for `openKeeper`. Code runs in real time, so the chain's clock stands still until it has answered. */
async function projectIn(folder, clock) {
  const loaded = readConfig({ config: join(folder, "keeper.toml"), envFile: join(folder, ".dev.vars") });
  const runCode = (await openCode(loaded)).forNetwork("evm");
  const answers = [];
  return {
    project: folderProject(folder),
    runCode(request) {
      answers.push(runCode(request));
      return answers.at(-1);
    },
    clock: { nowMs: clock.nowMs, sleep: (ms) => Promise.all(answers).then(() => clock.sleep(ms)) },
  };
}
