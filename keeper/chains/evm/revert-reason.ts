import { decodeErrorResult, type Hex, parseAbi, size, slice } from "viem";

/** Solidity's own errors, and the custom ones that keepers meet. */
const KNOWN_ERRORS = parseAbi([
  "error StreamsLookup(string feedParamKey, string[] feeds, string timeParamKey, uint256 time, bytes extraData)",
  "error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData)",
  "error OnlySimulatedBackend()",
  "error OnlyForwarder()",
  "error OnlyKeeperRegistry()",
  "error OwnableUnauthorizedAccount(address account)",
  "error AccessControlUnauthorizedAccount(address account, bytes32 role)",
  "error EnforcedPause()",
  "error ReentrancyGuardReentrantCall()",
  "error ERC20InsufficientBalance(address sender, uint256 balance, uint256 needed)",
  "error ERC20InsufficientAllowance(address spender, uint256 allowance, uint256 needed)",
  "error Error(string reason)",
  "error Panic(uint256 code)",
]);

const PANICS: Record<string, string> = {
  1: "a failed assertion",
  17: "arithmetic overflow or underflow",
  18: "division by zero",
  33: "a value outside its enum",
  49: "pop from an empty array",
  50: "an index out of bounds",
  65: "too much memory",
};

/** Far more than a reason that anybody reads. Decoding a hostile megabyte would cost the pass its time. */
const MAX_DECODED_BYTES = 8_192;
/** A selector and two words. */
const QUOTED_BYTES = 68;

/** Revert data in words. The words may be a stranger's. */
export function revertReason(data: Hex): string {
  if (data === "0x") return "execution reverted";
  const quoted = size(data) > QUOTED_BYTES ? `${slice(data, 0, QUOTED_BYTES)}…` : data;
  return decoded(data) ?? `execution reverted with custom error ${quoted}`;
}

function decoded(data: Hex): string | undefined {
  try {
    const { errorName, args = [] } = decodeErrorResult({
      abi: KNOWN_ERRORS,
      data: slice(data, 0, MAX_DECODED_BYTES),
    });
    switch (errorName) {
      case "Error":
        return `execution reverted: ${args[0]}`;
      case "Panic":
        return `execution reverted: panic 0x${args[0]?.toString(16)}, ${PANICS[String(args[0])] ?? "of unknown cause"}`;
      case "StreamsLookup":
        return "StreamsLookup is unsupported: it needs Chainlink's own Data Streams service";
      case "OffchainLookup":
        return "OffchainLookup is unsupported: the keeper fetches nothing for a contract";
      default:
        return `execution reverted: ${errorName}(${args.join(", ")})`;
    }
  } catch {
    return undefined;
  }
}
