// What the keeper must know of a chain before it sends, and cannot ask a node for.
import { parseGwei } from "viem";

export interface Traits {
  /** Undefined for a chain that is not in the table. */
  name?: string;
  /** The least time between two blocks. Undefined where the protocol guarantees none. */
  minBlockMs?: number;
  /** The pool refuses a transaction with a lower tip. */
  minTip: bigint;
  /** The pool refuses a larger signed transaction. */
  maxTxBytes: number;
  /** The highest gas limit of one transaction. Undefined where the chain's cap is not known. */
  maxTxGas?: bigint;
  /** The chain charges for the whole gas limit, and its nodes report the limit as the gas used. */
  chargesGasLimit: boolean;
  /** The rollup charges for its data in extra gas, which only `eth_estimateGas` is sure to count. */
  dataFeeAsGas: boolean;
  /** Contracts read the parent chain's `block.number`, which many of this chain's blocks share. */
  parentBlockNumbers: boolean;
  /** How long the sequencer takes over each transaction of one sender, where it takes them in series. */
  sendMs?: number;
  /** A development chain, which may make no block until it is sent a transaction. */
  isLocal: boolean;
}

/** The cap that the Osaka fork puts on a transaction's gas limit (EIP-7825). */
export const OSAKA_MAX_TX_GAS = 2n ** 24n;
/** The Amsterdam fork lifts that cap, to leave room for the gas that new state costs (EIP-8037). */
const AMSTERDAM_MAX_TX_GAS = 2n ** 32n - 1n;

/** A chain that is not in the table is taken to follow Ethereum's rules and to run geth's pool. */
const UNKNOWN: Traits = {
  minTip: 0n,
  maxTxBytes: 128 * 1_024,
  chargesGasLimit: false,
  dataFeeAsGas: false,
  parentBlockNumbers: false,
  isLocal: false,
};

const ARBITRUM = {
  maxTxBytes: 95_000,
  maxTxGas: 32_000_000n,
  dataFeeAsGas: true,
  parentBlockNumbers: true,
  sendMs: 250,
};
const MONAD = { maxTxGas: 30_000_000n, chargesGasLimit: true };
const POLYGON = { minTip: parseGwei("25") };

const KNOWN: Record<number, Partial<Traits>> = {
  1: { name: "Ethereum", minBlockMs: 12_000, maxTxGas: OSAKA_MAX_TX_GAS },
  11155111: { name: "Sepolia", minBlockMs: 12_000, maxTxGas: AMSTERDAM_MAX_TX_GAS },
  560048: { name: "Hoodi", minBlockMs: 12_000 },
  100: { name: "Gnosis", minBlockMs: 5_000 },
  10: { name: "OP Mainnet", minBlockMs: 2_000 },
  11155420: { name: "OP Sepolia", minBlockMs: 2_000 },
  130: { name: "Unichain", minBlockMs: 1_000 },
  8453: { name: "Base", minBlockMs: 200 },
  84532: { name: "Base Sepolia", minBlockMs: 200 },
  42161: { name: "Arbitrum One", ...ARBITRUM },
  42170: { name: "Arbitrum Nova", ...ARBITRUM },
  421614: { name: "Arbitrum Sepolia", ...ARBITRUM },
  137: { name: "Polygon", ...POLYGON },
  80002: { name: "Polygon Amoy", ...POLYGON },
  143: { name: "Monad", ...MONAD },
  10143: { name: "Monad Testnet", ...MONAD },
  1337: { name: "a development chain", isLocal: true },
  31337: { name: "a development chain", isLocal: true },
};

export function traitsOf(chainId: number): Traits {
  return { ...UNKNOWN, ...KNOWN[chainId] };
}
