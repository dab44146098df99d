// A Safe with the keeper as its module. When an inner call fails, the Safe returns false, and its transaction succeeds.
import { decodeFunctionData, encodeFunctionResult, type Hex, pad, parseAbi, toEventSelector } from "viem";
import { Revert, run, type State } from "./contracts.ts";

export const SAFE: Hex = `0x${"5a".repeat(20)}`;
const OWN_GAS = 15_000n;
const ABI = parseAbi([
  "function execTransactionFromModuleReturnData(address to, uint256 value, bytes data, uint8 operation) returns (bool, bytes)",
]);
const [SUCCESS, FAILURE] = ["Success", "Failure"].map((end) =>
  toEventSelector(`ExecutionFromModule${end}(address)`),
);

export function innerCallOf(data: Hex) {
  const [to, value, inner, operation] = decodeFunctionData({ abi: ABI, data }).args;
  if (operation !== 0)
    throw new Error("The keeper asked the Safe for a delegatecall, and this chain has no MultiSend.");
  return { to: to.toLowerCase(), value, data: inner };
}

export function callSafe(state: State, message, block) {
  // A Safe accepts a plain transfer.
  if (message.data === "0x") return {};
  const inner = { ...message, ...innerCallOf(message.data), from: SAFE, gas: message.gas - OWN_GAS };
  const ending = (success: boolean, data: Hex) => ({
    returned: encodeFunctionResult({ abi: ABI, result: [success, data] }),
    logs: [{ address: SAFE, topics: [success ? SUCCESS : FAILURE, pad(message.from)], data: "0x" }],
    hasInnerFailure: !success,
  });
  try {
    const after = new Map(state);
    const outcome = run(after, inner, block);
    for (const entry of after) state.set(...entry);
    return { ...outcome, ...ending(true, outcome.returned), gasUsed: outcome.gasUsed + OWN_GAS };
  } catch (error) {
    if (!(error instanceof Revert)) throw error;
    return { ...ending(false, "0x"), gasUsed: 21_000n + OWN_GAS };
  }
}
