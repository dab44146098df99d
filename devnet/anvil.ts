import { anvilBinary } from "./anvil-binary.ts";
import { callNode } from "./call-node.ts";
import { startTethered } from "./tethered.ts";

export interface AnvilOptions {
  /** Seconds between blocks, which may be fractional. By default each transaction is mined at once. */
  blockTimeSeconds?: number;
  /** Makes a block only when `mine` is called, so that a test can run the chain on a clock of its own. */
  manualMining?: boolean;
  /** By default, a free one. */
  port?: number;
  /** More of anvil's own flags, such as `["--chain-id", "8453"]`. */
  args?: string[];
}

type PrivateKey = `0x${string}`;

export interface Anvil {
  url: string;
  chainId: number;
  /** Funded, publicly known keys: ten unless `--accounts` says otherwise. */
  keys: [PrivateKey, ...PrivateKey[]];
  /** Mines the pool's transactions in a block with this timestamp. */
  mine(timestampSeconds: number): Promise<void>;
  stop(): Promise<void>;
}

/** Starts anvil on loopback. anvil ends with this process, even a killed one. */
export async function startAnvil(options: AnvilOptions = {}): Promise<Anvil> {
  const { blockTimeSeconds, manualMining, port = 0, args = [] } = options;
  const mining = blockTimeSeconds === undefined ? [] : ["--block-time", String(blockTimeSeconds)];
  if (manualMining) mining.push("--no-mining");
  const flags = ["--host", "127.0.0.1", "--port", String(port), ...mining, ...args];
  const { banner, stop } = await startTethered(await anvilBinary(), flags, /Listening on \S+\s/);
  try {
    const node = parseBanner(banner);
    return { ...node, mine: (timestampSeconds) => callNode(node.url, "evm_mine", timestampSeconds), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function parseBanner(banner: string): Omit<Anvil, "mine" | "stop"> {
  const address = /Listening on (\S+)/.exec(banner)?.[1];
  const chainId = /Chain ID\D+(\d+)/.exec(banner)?.[1];
  const [first, ...rest] = Array.from(
    banner.matchAll(/^\(\d+\) 0x([0-9a-f]{64})\b/gm),
    (match): PrivateKey => `0x${match[1]}`,
  );
  if (!address || !chainId || !first) throw new Error(`anvil's banner is not as expected: ${banner}`);
  return { url: `http://${address}`, chainId: Number(chainId), keys: [first, ...rest] };
}
