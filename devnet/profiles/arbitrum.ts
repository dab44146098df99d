import { type Address, bytesToHex, type Hex, hexToBytes, numberToHex, size } from "viem";
import type { Clock } from "../../keeper/core/time.ts";
import { callNode } from "../call-node.ts";
import type { FaultProxy } from "../fault-proxy.ts";
import { onCall, rewriteResult } from "../rpc-faults.ts";
import { type Message, rewriteSimulatedGas, SEND, transactionIn } from "./calls.ts";
import { limitPool } from "./pool.ts";
import type { Profile } from "./profile.ts";

const L1_BLOCK_SECONDS = 12;
const SEQUENCING_MS = 250;
/** The data fee of a busy day on Ethereum, which is several times the gas of a small call. */
const DATA_GAS = { perTransaction: 200_000n, perByte: 100n };
const OPCODE = { coinbase: 0x41, number: 0x43, push1: 0x60, push32: 0x7f, invalid: 0xfe };

/**
 * Arbitrum charges its data fee as extra gas, answers a send only once it is sequenced, and gives contracts
 * Ethereum's block number, which many of its own blocks share.
 *
 * anvil cannot repeat a block number. So the deployed contracts are changed to read `block.coinbase` wherever
 * they read `block.number`, and the coinbase counts Ethereum's blocks. An override of the number then changes
 * nothing, as on Arbitrum.
 */
export const arbitrum: Profile = {
  chainId: 42161,
  async apply(proxy, { url, clock }) {
    await replaceBlockNumbers(url);
    const addL1Number = (block: { miner: Hex } | null) =>
      block && { ...block, l1BlockNumber: numberToHex(BigInt(block.miner)) };
    onCall(proxy, "eth_getBlockByNumber", rewriteResult(addL1Number));
    limitPool(proxy, { maxBytes: 95_000 });
    chargeDataAsGas(proxy, url);
    sequenceSends(proxy, clock);
  },
  beforeBlock: (url, timestampSeconds) =>
    callNode(
      url,
      "anvil_setCoinbase",
      numberToHex(Math.floor(timestampSeconds / L1_BLOCK_SECONDS), { size: 20 }),
    ),
};

export function dataGasOf({ data, input }: Message): bigint {
  return DATA_GAS.perTransaction + DATA_GAS.perByte * BigInt(size(data ?? input ?? "0x"));
}

function chargeDataAsGas(proxy: FaultProxy, url: string): void {
  const withData = (gas: Hex, message: Message) => numberToHex(BigInt(gas) + dataGasOf(message));
  onCall(
    proxy,
    "eth_estimateGas",
    rewriteResult((gas: Hex, call) => withData(gas, call.params?.[0] as Message)),
  );
  rewriteSimulatedGas(proxy, (used, message) => used + dataGasOf(message));
  const addToReceipt = async (receipt: { transactionHash: Hex; gasUsed: Hex } | null) => {
    if (!receipt) return null;
    const sent = await callNode<Message>(url, "eth_getTransactionByHash", receipt.transactionHash);
    return { ...receipt, gasUsed: withData(receipt.gasUsed, sent), gasUsedForL1: withData("0x0", sent) };
  };
  onCall(proxy, "eth_getTransactionReceipt", rewriteResult(addToReceipt));
  onCall(proxy, SEND, (call, forward) => {
    const { gas, data } = transactionIn(call);
    const isShort = gas < 21_000n + dataGasOf({ data });
    return isShort ? { error: { code: -32000, message: "intrinsic gas too low" } } : forward();
  });
}

function sequenceSends(proxy: FaultProxy, clock: Clock): void {
  let queue: Promise<unknown> = Promise.resolve();
  onCall(proxy, SEND, async (_call, forward) => {
    const outcome = await forward();
    queue = queue.then(() => clock.sleep(SEQUENCING_MS));
    await queue;
    return outcome;
  });
}

async function replaceBlockNumbers(url: string): Promise<void> {
  const head = Number(await callNode(url, "eth_blockNumber"));
  for (let height = 1; height <= head; height++) {
    const receipts = await callNode<{ contractAddress?: Address }[]>(
      url,
      "eth_getBlockReceipts",
      numberToHex(height),
    );
    for (const address of receipts.flatMap(({ contractAddress }) => contractAddress ?? [])) {
      const code = await callNode<Hex>(url, "eth_getCode", address, "latest");
      await callNode(url, "anvil_setCode", address, withCoinbaseForNumber(code));
    }
  }
}

/** Solidity ends a contract's instructions with INVALID. What follows is data, and must stay as it is. */
function withCoinbaseForNumber(hex: Hex): Hex {
  const code = hexToBytes(hex);
  for (let at = 0; at < code.length && code[at] !== OPCODE.invalid; at++) {
    const opcode = code[at] ?? 0;
    if (opcode === OPCODE.number) code[at] = OPCODE.coinbase;
    if (opcode >= OPCODE.push1 && opcode <= OPCODE.push32) at += opcode - OPCODE.push1 + 1;
  }
  return bytesToHex(code);
}
