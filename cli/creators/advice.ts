// The library names a problem's cause. The commands add which flag is at fault, and which flag or command mends it.
import type { Problem, ProblemCode } from "../../clients/problem.ts";

type ByCode = Partial<Record<ProblemCode, string>>;

const LIMITS = "`edgekeeper registry show` gives the limits";
const AGAIN = "Register it again";
const NEEDS_A_KEEPER = "If this lasts, no keeper serves the registry: start one with `edgekeeper run`";
const MORE_CYCLES = "`edgekeeper task deposit --cycles N`";
const FORCE_CANCEL = "To cancel all the same, add --force";

const FLAGS: ByCode = {
  InvalidCall: "--call",
  InvalidInterval: "--every",
  InvalidFee: "--fee",
  InvalidFeeCap: "--fee-cap",
  InvalidFunding: "--fund",
  InvalidBonus: "--bonus",
  InvalidBonusFunding: "--bonus-fund",
  TargetIsRegistry: "--to",
};

const EVM_FIXES: ByCode = {
  OldRelease: "`edgekeeper registry show` lists them",
  NotInRelease: "Only a registry that was deployed since can",
  KeepersLose: "Leave the fees out of --params to have them worked out",
  LowFeeCap: "Raise --fee-cap to be safe from that",
  Overtaken: "See `edgekeeper registry show`",
  TooLittleCoin: "Fund it",
  CannotFundTask: "Fund it, or lower --runs or --cycles",
  TokenDecimals: "Set them with --params",
  NotWrappedCoin: "Leave out --unwrap",
  GasTooLow: "Raise --gas, or pass --force",
  GasGuessed: "Set --gas if it needs over {gas}",
  FeeRunwayEnds: `Extend it with ${MORE_CYCLES}`,
  NextCycleUnpaid: `Run ${MORE_CYCLES}`,
  NoSuchTask: "`edgekeeper task list` shows those that there are",
  NotTaskOwner: "Set CREATOR_KEY to its owner's key",
  NotAuthorized: "The owner can run `edgekeeper registry authorize`",
  NotOffered: "The owner must run `edgekeeper registry transfer`",

  NeedsKeeper: NEEDS_A_KEEPER,
  BetweenCycles: `See \`edgekeeper registry show\`. ${NEEDS_A_KEEPER}`,
  Inadmissible: `${AGAIN}, within the limits that \`edgekeeper registry show\` gives`,
  BackingOff: "Mend the target. One success clears the wait",
  LastRunFailed: "See `edgekeeper task show {id}`",
  RunFails: "Mend the target, and check that it lets the caller in. Failed runs are paid for",
  OutOfGas: "Give it more --gas, with `edgekeeper task update` or by registering it again",
  Underfunded: "Prepay more with `edgekeeper task deposit AMOUNT`",
  BaseFeeAboveCap: "Wait for a lower fee, or give it a higher --gas-price-cap",
  PredicateBroken: "Mend the view before the grace period ends, or the task is removed",

  UnauthorizedAccount: "Set CREATOR_KEY to its key",
  AutomationNotEnabled: "The owner can run `edgekeeper registry enable`",
  RegistrationDisabled: "The owner can run `edgekeeper registry enable --registration`",
  CycleTransitionInProgress:
    "Try again once a keeper has finished the transition, or finish it with `edgekeeper registry turn`",
  InvalidRegistryState: "End it with `edgekeeper registry turn`, then try again",
  PayloadTooLarge: `Shorten them: ${LIMITS}`,
  PredicateTooLarge: `Shorten them: ${LIMITS}`,
  MaxGasAmountExceedsChainCap: "Lower --gas",
  GasCommittedExceedsMaxGasCap: `Lower --gas, or wait for tasks to end: ${LIMITS}`,
  InvalidGasPriceCap: "Raise --gas-price-cap",
  GasPriceCapBelowMinimum: "Raise --gas-price-cap",
  InsufficientFeeCapForCycle: "Raise --fee-cap, or leave it out",
  InvalidExpiryTime: "Give a later --expires",
  InvalidTaskDuration: `Give an earlier --expires: ${LIMITS}`,
  TaskExpiresBeforeNextCycle: "Give a later --expires, or add --start-now",
  InvalidCronExpression: "Try it with `edgekeeper cron`",
  AlreadyCancelled: "To end it now, use `edgekeeper task stop`",
};

const ALGORAND_FIXES: ByCode = {
  NoSuchUpkeep: "`edgekeeper upkeep list` shows those that there are",
  NotCreator: "Set CREATOR_KEY to that account's mnemonic",
  FeeUnderCost: "Raise --fee, or none will run it on time",
  NoBonus: "Register another, with --bonus-asset",
  BonusLost: FORCE_CANCEL,
  BonusNeedsOptIn: `First run \`edgekeeper upkeep opt-in {id} --creator\`. ${FORCE_CANCEL}`,
  BonusNotFunded: "Add it with `edgekeeper upkeep top-up {id} --bonus UNITS`",
  RegistryShort: "Anyone can mend that, with `edgekeeper registry fund`",
  RegistryNotFunded: "Run `edgekeeper registry fund --registry {id}`",

  Starved: "Add to it with `edgekeeper upkeep top-up {id} AMOUNT`",
  TargetFails: "Mend the target, or cancel the upkeep for a full refund. Failed runs cost nothing",
  Unprofitable: "A fee cannot be changed: cancel it, and register it again with a --fee above {cost}",
  Stalled: "Start one with `edgekeeper run`, or register it again with a higher fee",
};

const FIXES: ByCode = {
  CallFails: "If it will pass later, add --force",
  NeverRegistered: "Check the id, the registry and the network",
  Ended: AGAIN,
  ...EVM_FIXES,
  ...ALGORAND_FIXES,
};

/** A name in braces stands for one of the problem's details. */
export function fixFor({ code, details = {} }: Problem): string | undefined {
  return FIXES[code]?.replace(/\{(\w+)\}/g, (_, name) => String(details[name]));
}

export function withAdvice(problem: Problem): string {
  const [flag, fix] = [FLAGS[problem.code], fixFor(problem)];
  return `${flag ? `${flag}: ` : ""}${problem.message}${fix ? `. ${fix}` : ""}`;
}
