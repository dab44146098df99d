// How soon the Worker answers an event on a real geth, and what one event job and a hundred cost in requests.
import { setTimeout as sleep } from "node:timers/promises";
import { type Address, createWalletClient, type Hex, http, numberToHex, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { demoCounterAbi as abi } from "../contracts/evm/artifacts/demo-counter-abi.ts";
import { demoCounterBytecode as bytecode } from "../contracts/evm/artifacts/demo-counter-bytecode.ts";
import { startFaultProxy } from "../devnet/fault-proxy.ts";
import { type Geth, startGeth } from "../devnet/geth.ts";
import { callsOf } from "../devnet/rpc-faults.ts";
import { SECOND_MS } from "../keeper/core/time.ts";
import { startBenchKeeper, until } from "./support/keeper.ts";
import { printTable } from "./support/table.ts";

const JOB_COUNTS = [1, 100];
const EVENTS = 10;
const BLOCK_SECONDS = 2;
const LATENCY_MS = 50;
/** The keeper's default. It counts the event's own block. */
const CONFIRMATIONS = 2n;
/** For the keeper to learn when blocks come. */
const WARM_UP_BLOCKS = 5;
/** A whole minute, so that it includes one second reading. */
const QUIET_BLOCKS = 30;

export async function run(): Promise<void> {
  const geth = await startGeth({ blockTimeSeconds: BLOCK_SECONDS });
  try {
    const rows = [];
    for (const [index, jobs] of JOB_COUNTS.entries())
      rows.push(await measure(geth, jobs, geth.keys[index + 1]));
    const target = "Target: an answer in the block after the last confirmation, and equal requests.";
    printTable(`${EVENTS} events on geth, and then ${QUIET_BLOCKS} blocks with none. ${target}`, rows);
  } finally {
    await geth.stop();
  }
}

async function measure(geth: Geth, jobs: number, key: Hex = geth.keys[0]) {
  const account = privateKeyToAccount(geth.keys[0]);
  const options = { account, transport: http(geth.url), pollingInterval: 200, cacheTime: 0 };
  const client = createWalletClient(options).extend(publicActions);
  const mined = async (hash: Promise<Hex>) => client.waitForTransactionReceipt({ hash: await hash });
  const deploy = async () =>
    (await mined(client.deployContract({ abi, bytecode, args: [0n], chain: null })))
      .contractAddress as Address;
  const [source, sink] = [await deploy(), await deploy()];
  const blocksOfTicks = async (address: Address) =>
    (await client.getContractEvents({ address, abi, eventName: "Ticked", fromBlock: 0n })).map(
      ({ blockNumber }) => blockNumber,
    );

  const proxy = await startFaultProxy(geth.url, { latencyMs: LATENCY_MS });
  const keeper = await startBenchKeeper(configOf(geth.chainId, proxy.url, jobs, source, sink), { KEY: key });
  try {
    await sleep(WARM_UP_BLOCKS * BLOCK_SECONDS * SECOND_MS);
    for (let sent = 0; sent < EVENTS; sent++) {
      await mined(client.writeContract({ address: source, abi, functionName: "tick", chain: null }));
    }
    await until(() => keeper.logged("executed").length >= EVENTS);
    const [events, answers] = [await blocksOfTicks(source), await blocksOfTicks(sink)];
    const blocksAfter = events.map((block, index) =>
      Number((answers[index] ?? 0n) - (block + CONFIRMATIONS - 1n)),
    );

    proxy.takeRequests();
    await sleep(QUIET_BLOCKS * BLOCK_SECONDS * SECOND_MS);
    const requests = proxy.takeRequests();
    return {
      "Event jobs": jobs,
      Answers: answers.length,
      "In the next block": blocksAfter.filter((blocks) => blocks === 1).length,
      "Most blocks after": Math.max(...blocksAfter),
      "Quiet requests": requests.length,
      "Of them eth_getLogs": requests.flatMap(callsOf).filter(({ method }) => method === "eth_getLogs")
        .length,
    };
  } finally {
    await Promise.all([keeper.stop(), proxy.stop()]);
  }
}

/** The first job follows `source`. Each of the others follows an address of its own, which emits nothing. */
function configOf(chainId: number, url: string, jobs: number, source: Address, sink: Address): string {
  const network = `[networks.bench]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ["${url}"]\nkey = "\${KEY}"`;
  const tables = Array.from({ length: jobs }, (_, index) => {
    const address = index === 0 ? source : numberToHex(index, { size: 20 });
    const on = `on = { event = "Ticked(address indexed caller, uint256 ticks)", address = "${address}" }`;
    return `[networks.bench.jobs.job${index}]\n${on}\nto = "${sink}"\ncall = "tick()"`;
  });
  return [network, ...tables].join("\n");
}
