import { type Address, createTestClient, http } from "viem";
import { demoCounterAbi } from "../../contracts/evm/artifacts/demo-counter-abi.ts";
import { startAlgorandStandIn } from "../../devnet/algorand.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { deployCounter, walletOn } from "../../devnet/evm-registry.ts";
import type { AlgorandConfig, EvmConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { connectLocalNet } from "../demo/algorand.ts";

const HARVEST_PERIOD_SECS = 30n;

/** A local chain with a counter on it. */
export interface PracticeChain {
  /** What the chain really is. */
  node: string;
  url: string;
  /** The counter's address or application id. */
  counter: string;
  fund(address: string, amount: bigint): Promise<void>;
  counts(): Promise<Record<string, bigint>>;
}

export async function startEvm(network: EvmConfig, cleanup: AsyncDisposableStack): Promise<PracticeChain> {
  const anvil = await startAnvil({ port: portOf(network), args: ["--chain-id", String(network.chainId)] });
  cleanup.defer(anvil.stop);
  const owner = walletOn(anvil, anvil.keys[0]);
  const counter = await deployCounter(owner, HARVEST_PERIOD_SECS);
  const controls = createTestClient({ mode: "anvil", transport: http(anvil.url) });
  await controls.setIntervalMining({ interval: 1 });
  const count = (functionName: "ticks" | "harvests") =>
    owner.readContract({ address: counter, abi: demoCounterAbi, functionName });
  return {
    node: "anvil",
    url: anvil.url,
    counter,
    fund: (address, value) => controls.setBalance({ address: address as Address, value }),
    counts: async () => ({ ticks: await count("ticks"), harvests: await count("harvests") }),
  };
}

export async function startAlgorand(
  network: AlgorandConfig,
  { realAlgod }: { realAlgod?: boolean },
  cleanup: AsyncDisposableStack,
): Promise<PracticeChain> {
  if (network.genesis !== "localnet") throw new BadInput('a practice chain needs genesis = "localnet"');
  const chain = realAlgod ? await connectLocalNet() : await startAlgorandStandIn({ port: portOf(network) });
  cleanup.defer(() => chain.stop());
  const counter = await chain.deployDemoTarget();
  return {
    node: realAlgod ? "a real algod" : "a stand-in for algod",
    url: chain.url,
    counter: String(counter),
    fund: (address, amount) => chain.fund(address, amount),
    counts: async () => ({
      count: await chain.counter(counter),
      ready: await chain.counter(counter, "ready"),
    }),
  };
}

function portOf({ name, rpc }: NetworkConfig): number {
  const port = /^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)\/?$/.exec(rpc[0]?.url ?? "")?.[1];
  if (port) return Number(port);
  throw new BadInput(`networks.${name}.rpc: a practice chain needs an address such as http://127.0.0.1:8545`);
}
