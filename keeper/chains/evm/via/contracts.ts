// What the keeper knows of the contracts that a job can call through.
import { type Address, type Hex, parseAbi } from "viem";
import type { Via } from "../../../config/types.ts";

export const SAFE = parseAbi([
  "function execTransactionFromModule(address to, uint256 value, bytes data, uint8 operation) returns (bool)",
  "function execTransactionFromModuleReturnData(address to, uint256 value, bytes data, uint8 operation) returns (bool, bytes)",
  "function isModuleEnabled(address module) view returns (bool)",
]);

export const ROLES = parseAbi([
  "function execTransactionWithRole(address to, uint256 value, bytes data, uint8 operation, bytes32 role, bool shouldRevert) returns (bool)",
  "function execTransactionWithRoleReturnData(address to, uint256 value, bytes data, uint8 operation, bytes32 role, bool shouldRevert) returns (bool, bytes)",
  "function avatar() view returns (address)",
  "function target() view returns (address)",
  "function unwrappers(bytes32 key) view returns (address)",
  "error ConditionViolation(uint8 status, bytes32 info)",
  "error ModuleTransactionFailed()",
  "error NoMembership()",
  "error NotAuthorized(address sender)",
]);

export const GELATO_PROXY = parseAbi([
  "function executeCall(address target, bytes data, uint256 value) payable",
  "function batchExecuteCall(address[] targets, bytes[] datas, uint256[] values) payable",
  "function owner() view returns (address)",
]);

export const MULTI_SEND = parseAbi(["function multiSend(bytes transactions) payable"]);

export const OPERATION = { call: 0, delegateCall: 1 };

// These addresses and hashes are those of MultiSendCallOnly in @safe-global/safe-deployments.
export const MULTI_SEND_ADDRESSES: Address[] = [
  "0x9641d764fc13c8B624c04430C7356C1C7C8102e2", // 1.4.1
  "0x40A2aCCbd92BCA938b02010E17A5b8929b49130D", // 1.3.0
  "0xA1dabEF33b3B82c7814B6D82A79e50F4AC44102B", // 1.3.0, on chains that require EIP-155
  "0xA83c336B20401Af773B6219BA5027174338D1836", // 1.5.0
];
export const MULTI_SEND_CODE_HASHES: Hex[] = [
  "0xecd5bd14a08c5d2122379900b2f272bdf107a7e92423c10dd5fe3254386c9939", // 1.4.1
  "0xa9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad", // 1.3.0
  "0xcdbdcec38d2f1c7d961b0029ff8416b7e86e9974d6f0e9c9580c7d17fcfb6663", // 1.5.0
];

const NAMES = { safe: "Safe", roles: "Roles modifier", gelato_proxy: "Gelato proxy" };

export function nameOf({ kind, address }: Via): string {
  return `the ${NAMES[kind]} at ${address}`;
}

export function notThere({ kind, address }: Via): string {
  return `there is no ${NAMES[kind]} at ${address}. Check via and the network`;
}
