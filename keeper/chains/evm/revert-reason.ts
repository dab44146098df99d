import { type Abi, decodeErrorResult, type Hex, parseAbi, size, slice } from "viem";

/** Solidity's built-in errors, and the custom errors that keepers often meet. */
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

/** Longer revert data is cut short, because decoding a hostile megabyte would slow the whole pass. */
const MAX_DECODED_BYTES = 8_192;
/** How much of an unknown error is shown: its selector and two 32-byte words. */
const QUOTED_BYTES = 68;

/** Describes revert data, using the errors in `abi` too. A contract chooses the text, so it is not to be trusted. */
export function revertReason(data: Hex, abi: Abi = []): string {
  if (data === "0x") return "execution reverted";
  const quoted = size(data) > QUOTED_BYTES ? `${slice(data, 0, QUOTED_BYTES)}…` : data;
  return decoded(data, abi) ?? `execution reverted with custom error ${quoted}`;
}

function decoded(data: Hex, abi: Abi): string | undefined {
  try {
    const { errorName, args = [] } = decodeErrorResult({
      abi: [...abi, ...KNOWN_ERRORS] as Abi,
      data: slice(data, 0, MAX_DECODED_BYTES),
    });
    switch (errorName) {
      case "Error":
        return `execution reverted: ${args[0]}`;
      case "Panic":
        return `execution reverted: panic 0x${Number(args[0]).toString(16)}, ${PANICS[String(args[0])] ?? "of unknown cause"}`;
      case "StreamsLookup":
        return "StreamsLookup is unsupported: it needs Chainlink's own Data Streams service";
      case "OffchainLookup":
        return "OffchainLookup is unsupported: the keeper fetches nothing for a contract";
      default:
        return `execution reverted: ${errorName}(${args.map(formatValue).join(", ")})`;
    }
  } catch {
    return undefined;
  }
}

function formatValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(formatValue).join(", ")}]`;
  if (value instanceof Object) return `(${Object.values(value).map(formatValue).join(", ")})`;
  return String(value);
}
