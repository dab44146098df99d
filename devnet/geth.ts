// A real geth in developer mode. Unlike anvil, it has the pool and the RPC limits of a public node.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type Address, type Hex, keccak256, numberToHex, parseEther, zeroAddress, zeroHash } from "viem";
import { privateKeyToAddress } from "viem/accounts";
import type { Anvil } from "./anvil.ts";
import { callNode } from "./call-node.ts";
import { startTethered } from "./tethered.ts";

export interface GethOptions {
  /** Whole seconds between blocks. At 0, the default, each transaction is mined at once. */
  blockTimeSeconds?: number;
  /** Makes a block only when `mine` is called, so that a test can run the chain on a clock of its own. */
  manualMining?: boolean;
  /** Turns on the Amsterdam fork, which reprices new storage, accounts and code. */
  amsterdam?: boolean;
  chainId?: number;
  /** Accounts to put in the genesis block, since geth cannot set a balance or code later. */
  accounts?: Record<Address, { balance?: bigint; code?: Hex }>;
  /** More of geth's own flags, such as `["--rpc.txfeecap", "0.1"]`. */
  args?: string[];
}

export interface Geth extends Anvil {
  /** Mines the pool's transactions, by default one second after the last block. Needs `manualMining`. */
  mine(timestampSeconds?: number): Promise<void>;
  /** Makes the pool refuse a lower tip, by `miner_setGasPrice`. */
  setMinTip(wei: bigint): Promise<void>;
}

interface Genesis {
  config: Record<string, unknown>;
  alloc: Record<string, unknown>;
}

const DEV_CHAIN_ID = 1337;
const BLOCK_GAS_LIMIT = 60_000_000;
const FUNDS = parseEther("10000");
/** geth has no manual mode. With a period of a year it mines one block as it starts, and then waits. */
const YEAR_SECONDS = 365 * 86_400;
const READY = /HTTP server started\s+endpoint=(\S+)\s/;
const FIXED_FLAGS = `--dev --ipcdisable --nodiscover --cache 64 --http --http.addr 127.0.0.1 --http.port 0
  --http.api eth,net,web3,txpool,miner,debug,dev,testing`.split(/\s+/);

const keyNumber = (index: number) => keccak256(numberToHex(index, { size: 32 }));
const KEYS: Anvil["keys"] = [keyNumber(0), ...Array.from({ length: 9 }, (_, index) => keyNumber(index + 1))];
const run = promisify(execFile);

/** Starts geth on a free loopback port, with ten funded keys. It ends with this process, even a killed one. */
export async function startGeth(options: GethOptions = {}): Promise<Geth> {
  const { blockTimeSeconds = 0, manualMining = false, chainId = DEV_CHAIN_ID, args = [] } = options;
  const geth = gethBinary();
  await using cleanup = new AsyncDisposableStack();
  const folder = await mkdtemp(join(tmpdir(), "edgekeeper-geth-"));
  cleanup.defer(() => rm(folder, { recursive: true, force: true }));

  const genesisPath = join(folder, "genesis.json");
  await writeFile(genesisPath, JSON.stringify(await genesisFor(geth, { ...options, chainId })));
  await run(geth, ["--datadir", folder, "init", genesisPath]);
  const period = String(manualMining ? YEAR_SECONDS : blockTimeSeconds);
  const flags = [...FIXED_FLAGS, "--datadir", folder, "--dev.period", period, ...args];
  const { banner, stop } = await startTethered(geth, flags, READY);
  cleanup.defer(stop);

  const url = `http://${READY.exec(banner)?.[1]}`;
  if (period !== "0") while ((await callNode(url, "eth_blockNumber")) === "0x0") await sleep(20);
  const running = cleanup.move();
  return {
    url,
    chainId,
    keys: KEYS,
    mine: (timestampSeconds) => mine(url, options, timestampSeconds),
    setMinTip: (wei) => callNode(url, "miner_setGasPrice", numberToHex(wei)),
    stop: () => running.disposeAsync(),
  };
}

function gethBinary(): string {
  const folders = [...(process.env.PATH?.split(delimiter) ?? []), join(import.meta.dirname, "../.cache/bin")];
  const path = folders.map((folder) => join(folder, "geth")).find(existsSync);
  if (!path) throw new Error("geth is not on the PATH or in .cache/bin. Run .ci/install-geth to build it.");
  return path;
}

/** geth's own developer genesis, which has the system contracts that each fork needs, with our changes. */
async function genesisFor(geth: string, { amsterdam, chainId, accounts }: GethOptions) {
  const genesis: Genesis = JSON.parse((await run(geth, ["--dev", "dumpgenesis"])).stdout);
  // The developer chain has the later Bogota fork on, which prices storage as Amsterdam does. Mainnet has neither.
  const forks = { amsterdamTime: amsterdam ? 0 : undefined, bogotaTime: undefined };
  const funded: GethOptions["accounts"] = Object.fromEntries(
    KEYS.map((key) => [privateKeyToAddress(key), { balance: FUNDS }]),
  );
  for (const [address, { balance = 0n, code }] of Object.entries({ ...funded, ...accounts })) {
    genesis.alloc[address] = { balance: numberToHex(balance), code };
  }
  const config = { ...genesis.config, ...forks, chainId };
  return { ...genesis, config, gasLimit: numberToHex(BLOCK_GAS_LIMIT) };
}

async function mine(url: string, { amsterdam }: GethOptions, timestampSeconds?: number): Promise<void> {
  const head = () => callNode<{ timestamp: Hex }>(url, "eth_getBlockByNumber", "latest", false);
  const attributes = {
    timestamp: numberToHex(timestampSeconds ?? Number((await head()).timestamp) + 1),
    prevRandao: zeroHash,
    suggestedFeeRecipient: zeroAddress,
    withdrawals: [],
    parentBeaconBlockRoot: zeroHash,
    slotNumber: amsterdam ? "0x0" : undefined,
  };
  await callNode(url, "testing_commitBlockV1", attributes, null, null);
}
