import { type Address, type Hex, toFunctionSelector } from "viem";
import type { EvmAction, Transfer } from "../../../config/types.ts";

/** `data` is only the selector where the arguments are not known until the run. */
export interface KnownCall {
  to: Address;
  data: Hex;
}

const TRANSFER = toFunctionSelector("transfer(address,uint256)");
const PERFORM_UPKEEP = toFunctionSelector("performUpkeep(bytes)");

/** The contract calls that an action may make, as far as the config says. Plain payments are left out. */
export function knownCalls(action: EvmAction): KnownCall[] {
  return callsOf(action).filter(({ data }) => data !== "0x");
}

function callsOf(action: EvmAction): KnownCall[] {
  switch (action.kind) {
    case "call":
      return [action.call];
    case "calls":
      return action.calls.flatMap((item) => ("call" in item ? item.call : ofTransfer(item.transfer)));
    case "transfer":
      return ofTransfer(action.transfer);
    case "upkeep":
      return [{ to: action.to, data: PERFORM_UPKEEP }];
    case "resolver":
      return [{ to: action.to, data: action.selector }];
    case "code":
      return action.allow.flatMap(({ to, selector }) => (to === "*" ? [] : { to, data: selector }));
  }
}

function ofTransfer({ token }: Transfer): KnownCall[] {
  return token ? [{ to: token, data: TRANSFER }] : [];
}
