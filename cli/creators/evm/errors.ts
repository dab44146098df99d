import { type ContractErrorName, decodeErrorResult, type Hex } from "viem";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { revertReason } from "../../../keeper/chains/evm/revert-reason.ts";
import { oneLine } from "../../../keeper/core/redact.ts";

type ErrorName = ContractErrorName<typeof registryAbi>;
export type Explanations = Partial<Record<ErrorName, string>>;

const LIMITS = "`edgekeeper registry show` gives the limits";
const NOT_A_BOOL = "the --when view does not return exactly one bool. Use one that does";

/** A cause, then a fix. `{0}` and `{1}` are the error's own arguments. */
const EXPLANATIONS: Explanations = {
  UnauthorizedAccount: "only the registry's owner may do this. Set CREATOR_KEY to its key",
  AlreadyEnabled: "it is already on, so there is nothing to do",
  AlreadyDisabled: "it is already off, so there is nothing to do",
  AutomationNotEnabled: "automation is switched off. The owner can run `edgekeeper registry enable`",
  RegistrationDisabled:
    "the registry takes no new tasks. The owner can run `edgekeeper registry enable --registration`",
  CycleTransitionInProgress:
    "the registry is between cycles. Try again once a keeper has finished the transition",
  InvalidRegistryState: "the cycle's time is up, and no keeper has ended it. Run a keeper, then try again",

  AddressCannotBeZero: "the zero address will not do. Give another",
  AddressCannotBeEOA: "there is no contract at that address. Check it, and the network",
  PayloadTooLarge: `the call's arguments are too long. Shorten them: ${LIMITS}`,
  PredicateTooLarge: `the --when arguments are too long. Shorten them: ${LIMITS}`,
  StaticCallToPredicateFailed:
    "the --when view reverts, writes state or needs more gas than a predicate gets. Make it a cheap view that returns false instead",
  InvalidReturnLengthOfPredicate: NOT_A_BOOL,
  InvalidReturnTypeOfPredicate: NOT_A_BOOL,
  MaxGasAmountExceedsChainCap: "{0} gas is over the {1} that one task may use. Lower --gas",
  GasCommittedExceedsMaxGasCap: `the next cycle has no room for this much gas. Lower --gas, or wait for tasks to end: ${LIMITS}`,
  TaskCapacityReached:
    "the registry holds all the tasks that it may. Wait for one to end, or ask its owner for more room",
  InvalidGasPriceCap: "a gas price cap of zero would never let it run. Raise --gas-price-cap",
  GasPriceCapBelowMinimum:
    "a gas price cap of {0} wei is under the registry's minimum of {1} wei. Raise --gas-price-cap",
  InsufficientFeeCapForCycle:
    "the fee cap is under what one cycle costs now. Raise --fee-cap, or leave it out",
  InvalidExpiryTime: "the expiry has passed. Give a later --expires",
  InvalidTaskDuration: `the expiry is further off than the registry allows. Give an earlier --expires: ${LIMITS}`,
  TaskExpiresBeforeNextCycle: "the task would expire before its first cycle starts. Give a later --expires",
  InvalidCronExpression:
    "the registry cannot read the schedule, at character {0}. Try it with `edgekeeper cron`",
  CronNeverTicks: "the schedule has no tick in the next five years. Choose another",
  TransferFailed:
    "the fee token delivered less than was sent. The registry cannot work with a token that taxes transfers",

  AlreadyCancelled:
    "the task is already cancelled, and ends with this cycle. To end it now, use `edgekeeper task stop`",
  UnsupportedTaskOperation: "user tasks and system tasks cannot be ended together. Give one kind at a time",
  ErrorDepositRefund: "the registry holds too few tokens to refund the deposit. Tell its owner",
  InsufficientBalanceForRefund: "the registry holds too few tokens for the refund. Tell its owner",
  InvalidAmount: "the amount is zero. Give more",
  InsufficientBalance: "that is more than the balance. Give less, or leave the amount out",
  RequestExceedsLockedBalance:
    "that would touch deposits or fees not yet earned. Leave the amount out to take all that is free",
  WithdrawalNotReady: "the withdrawal's delay is not over. Run it again shortly",

  AddressAlreadyExists: "that account is already authorized, so there is nothing to do",
  AddressDoesNotExist: "that account is not authorized, so there is nothing to revoke",
  InvalidSysTaskDuration: "sysTaskDurationCapSecs must be more than cycleDurationSecs. Raise it",
  InvalidCycleDuration: "cycleDurationSecs must be from 1 to 4294967295",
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
  InvalidTaskDuration: "taskDurationCapSecs must be more than cycleDurationSecs. Raise it",
};

/** Undefined unless the revert is one of the registry's own errors. */
export function explainRefusal(data: Hex, particular: Explanations = {}): string | undefined {
  try {
    const { errorName, args = [] } = decodeErrorResult({ abi: registryAbi, data });
    const text = particular[errorName] ?? EXPLANATIONS[errorName];
    return text?.replace(/\{(\d)\}/g, (_, index) => String(args[Number(index)]));
  } catch {
    return undefined;
  }
}

/** Describes any contract's revert. */
export function revertInWords(data: Hex): string {
  return oneLine(revertReason(data));
}
