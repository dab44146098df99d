// A Safe does not revert when the call that a module gave it fails. It returns false, and logs the failure.
import { type Address, type Hex, pad, toEventSelector, toFunctionSelector } from "viem";
import type { EvmJob } from "../../../config/types.ts";
import { knownCalls } from "../jobs/known-calls.ts";
import type { EventLog } from "../node/replies.ts";
import { ROLES, SAFE } from "./contracts.ts";

const SUCCESS = toEventSelector("ExecutionFromModuleSuccess(address)");
const FAILURE = toEventSelector("ExecutionFromModuleFailure(address)");

const SELECTORS = [...SAFE, ...ROLES].flatMap((item) =>
  item.type === "function" && item.name.startsWith("execTransaction") ? toFunctionSelector(item) : [],
);

export function isModuleCall(data: Hex): boolean {
  return SELECTORS.includes(data.slice(0, 10) as Hex);
}

/** The contracts to which the job's own `call`, `calls` or `allow` spells out a module's call. */
export function handWrittenModuleTargets({ action }: EvmJob): Address[] {
  return knownCalls(action).flatMap(({ to, data }) => (isModuleCall(data) ? to : []));
}

/** The contracts that the job calls as a module, if there are any. */
export function safesOf(job: EvmJob): Address[] | undefined {
  const safes = job.via ? [job.via.address] : [...new Set(handWrittenModuleTargets(job))];
  return safes.length > 0 ? safes : undefined;
}

/** Only the job's own Safes are believed, since a target that forged such a log would be called again. */
export function moduleCallFailed(safes: string[], module: Address, logs: EventLog[]): boolean {
  const verdict = logs.findLast(
    ({ address, topics: [event, sender] }) =>
      (event === SUCCESS || event === FAILURE) &&
      sender === pad(module).toLowerCase() &&
      safes.some((safe) => safe.toLowerCase() === address),
  );
  return verdict?.topics[0] === FAILURE;
}
