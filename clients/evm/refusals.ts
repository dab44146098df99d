// The registry's custom errors, in words.
import { type ContractErrorName, decodeErrorResult, type Hex } from "viem";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { revertReason } from "../../keeper/chains/evm/revert-reason.ts";
import { oneLine } from "../../keeper/core/redact.ts";
import { type Problem, problem } from "../problem.ts";

type ErrorName = ContractErrorName<typeof registryAbi>;
/** What an error means for one step, where that differs from its usual meaning. */
export type Explanations = Partial<Record<ErrorName, Problem>>;

const NOT_A_BOOL = "the predicate does not return exactly one bool. Use a view that does";

/** `{0}` and `{1}` are the error's own arguments. */
const CAUSES: Partial<Record<ErrorName, string>> = {
  UnauthorizedAccount: "only the registry's owner may do this",
  AlreadyEnabled: "it is already on, so there is nothing to do",
  AlreadyDisabled: "it is already off, so there is nothing to do",
  AutomationNotEnabled: "automation is switched off",
  RegistrationDisabled: "the registry takes no new tasks",
  CycleTransitionInProgress: "the registry is between cycles",
  InvalidRegistryState: "the cycle's time is up, and no keeper has ended it",

  AddressCannotBeZero: "the zero address will not do. Give another",
  AddressCannotBeEOA: "there is no contract at that address. Check it, and the network",
  PayloadTooLarge: "the call's arguments are too long",
  PredicateTooLarge: "the predicate's arguments are too long",
  StaticCallToPredicateFailed:
    "the predicate reverts, writes state or needs more gas than a predicate gets. Make it a cheap view that returns false instead",
  InvalidReturnLengthOfPredicate: NOT_A_BOOL,
  InvalidReturnTypeOfPredicate: NOT_A_BOOL,
  MaxGasAmountExceedsChainCap: "{0} gas is over the {1} that one task may use",
  GasCommittedExceedsMaxGasCap: "the next cycle has no room for this much gas",
  TaskCapacityReached:
    "the registry holds all the tasks that it may. Wait for one to end, or ask its owner for more room",
  InvalidGasPriceCap: "a gas price cap of zero would never let it run",
  GasPriceCapBelowMinimum: "a gas price cap of {0} wei is under the registry's minimum of {1} wei",
  InsufficientFeeCapForCycle: "the fee cap is under what one cycle costs now",
  InvalidExpiryTime: "the expiry has passed",
  InvalidTaskDuration: "the expiry is further off than the registry allows",
  TaskExpiresBeforeNextCycle: "the task would expire before its first cycle starts",
  InvalidCronExpression: "the registry cannot read the schedule, at character {0}",
  CronNeverTicks: "the schedule has no tick in the next five years. Choose another",
  FlatFeeAboveMaximum:
    "the registration fee has just risen, to {0} units of the token. Try again to see the new cost",
  InvalidDeadline: "a deadline must be at least a minute, and only a task with a schedule can have one",
  NotCronTask: "the task has no schedule, and cannot be given one. Register another",
  TaskNotPending: "the task has already started, so there is nothing to do",
  TransferFailed:
    "the fee token delivered less than was sent. The registry cannot work with a token that taxes transfers",

  AlreadyCancelled: "the task is already cancelled, and ends with this cycle",
  UnsupportedTaskOperation: "user tasks and system tasks cannot be ended together. Give one kind at a time",
  ErrorDepositRefund: "the registry holds too few tokens to refund the deposit. Tell its owner",
  InsufficientBalanceForRefund: "the registry holds too few tokens for the refund. Tell its owner",
  InvalidAmount: "the amount is zero. Give more",
  InsufficientBalance: "that is more than the balance. Give less, or leave the amount out",
  RequestExceedsLockedBalance:
    "that would touch deposits or fees not yet earned. Leave the amount out to take all that is free",
  WithdrawalNotReady: "the withdrawal's delay is not over. Try again shortly",

  AddressAlreadyExists: "that account is already authorized, so there is nothing to do",
  AddressDoesNotExist: "that account is not authorized, so there is nothing to revoke",
  InvalidSysTaskDuration: "sysTaskDurationCapSecs must be more than cycleDurationSecs. Raise it",
  InvalidCycleDuration: "cycleDurationSecs must be from 1 to 4294967295",
  CycleTooShort: "cycleDurationSecs is shorter than a change may make it",
  PriceRiseTooSteep: "one change may at most double a price. Raise it in steps",
  InvalidRegistryMaxGasCap: "registryMaxGasCap must be above 0",
  InvalidSysRegistryMaxGasCap: "sysRegistryMaxGasCap must be above 0",
  InvalidTaskCapacity: "taskCapacity must be above 0",
  InvalidSysTaskCapacity: "sysTaskCapacity must be above 0",
  InvalidCongestionThreshold: "congestionThresholdPercentage must be at most 100",
  InvalidCongestionExponent:
    "congestionExponent must be above 0, and low enough for a full registry's fee to fit 128 bits",
  InvalidMaxCongestionExponent: "maxCongestionExponent must be from 1 to 64",
  CongestionExponentExceedsMax: "congestionExponent must be at most maxCongestionExponent",
  UnacceptableRegistryMaxGasCap:
    "registryMaxGasCap is under the gas that tasks have committed to the next cycle. Raise it",
  UnacceptableSysRegistryMaxGasCap:
    "sysRegistryMaxGasCap is under the gas that system tasks have committed. Raise it",
  InvalidDataLengthCap: "maxPayloadLength and maxPredicateLength must be multiples of 32, above 0",
  InvalidChainLimits: "txGasLimitCap must be above 0",
  InvalidKeeperTerms:
    "premiumBps must be at most 10000, predicateGasCap at least 50000, and brokenGraceSecs at least 60",
};

/** The registry gives one error for a task's length and for the setting that bounds it. */
export const OF_SETTINGS: Explanations = {
  InvalidTaskDuration: problem(
    "InvalidCycleDuration",
    "taskDurationCapSecs must be more than cycleDurationSecs. Raise it",
  ),
};

/** Undefined unless the revert is one of the registry's own errors. */
export function explainRefusal(data: Hex, particular: Explanations = {}): Problem | undefined {
  try {
    const { errorName, args = [] } = decodeErrorResult({ abi: registryAbi, data });
    const cause = CAUSES[errorName]?.replace(/\{(\d)\}/g, (_, index) => String(args[Number(index)]));
    return particular[errorName] ?? (cause === undefined ? undefined : problem(errorName, cause));
  } catch {
    return undefined;
  }
}

/** Describes any contract's revert. */
export function revertInWords(data: Hex): string {
  return oneLine(revertReason(data, registryAbi));
}
