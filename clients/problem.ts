import type { ContractErrorName } from "viem";
import type { registryAbi } from "../contracts/evm/artifacts/registry-abi.ts";

/** Why a client refuses, warns, or finds that a task is not running. A program can rely on these names. */
export type ProblemCode = CommonCode | EvmCode | AlgorandCode | ContractErrorName<typeof registryAbi>;

type CommonCode =
  | "NoSigner"
  | "NotARegistry"
  | "TooLittleCoin"
  | "CallFails"
  | "Reverted"
  | "NothingToDo"
  | "NeverRegistered"
  | "Ended"
  | "NotDue";

type EvmCode =
  | "UnknownCode"
  | "OldRelease"
  | "NotInRelease"
  | "KeepersLose"
  | "LowFeeCap"
  | "NoExecutor"
  | "Overtaken"
  | "NotAToken"
  | "TokenDecimals"
  | "TooFewTokens"
  | "NotWrappedCoin"
  | "NoTrigger"
  | "NoContract"
  | "PredicateFails"
  | "GasTooLow"
  | "GasGuessed"
  | "CannotFundTask"
  | "FeeRunwayEnds"
  | "NextCycleUnpaid"
  | "NoSuchTask"
  | "NotTaskOwner"
  | "NotAuthorized"
  | "NotOffered"
  | "EndsAllTasks"
  | "SettingsUnchecked"
  | "NeedsKeeper"
  | "BetweenCycles"
  | "Inadmissible"
  | "BackingOff"
  | "LastRunFailed"
  | "RunFails"
  | "OutOfGas"
  | "GasRunsOut"
  | "Underfunded"
  | "BaseFeeAboveCap"
  | "PredicateBroken";

type AlgorandCode =
  | "TooLittleAlgo"
  | "Rekeyed"
  | "NoSuchAsset"
  | "NoSuchUpkeep"
  | "UnreadableBox"
  | "InvalidCall"
  | "InvalidInterval"
  | "InvalidFee"
  | "InvalidFeeCap"
  | "InvalidFunding"
  | "InvalidBonus"
  | "InvalidBonusFunding"
  | "TargetIsRegistry"
  | "FeeUnderCost"
  | "CostlyRun"
  | "NoBonus"
  | "TooFewUnits"
  | "AssetFrozen"
  | "BonusLost"
  | "BonusForfeited"
  | "BonusNeedsOptIn"
  | "BonusNotFunded"
  | "NotCreator"
  | "OthersUpkeep"
  | "Backlog"
  | "RegistryFrozen"
  | "RegistryUnfrozen"
  | "UnknownProgram"
  | "RegistryShort"
  | "RegistryNotFunded"
  | "NotOwnRelay"
  | "RelayNotFunded"
  | "MoreToWithdraw"
  | "Due"
  | "Starved"
  | "TargetFails"
  | "Unprofitable"
  | "Stalled";

export interface Problem {
  code: ProblemCode;
  /** The cause, in a sentence for a person. It may quote a contract or a node, so show it as text. */
  message: string;
  /** The ids and amounts that the message is about. */
  details?: Record<string, bigint | string>;
}

export function problem(code: ProblemCode, message: string, details?: Problem["details"]): Problem {
  return { code, message, details };
}

/** What was asked cannot be done. A fault of the node is thrown as an ordinary error instead. */
export class Refusal extends Error implements Problem {
  override name = "Refusal";
  readonly code: ProblemCode;
  readonly details: Problem["details"];

  constructor(code: ProblemCode, message: string, details?: Problem["details"]) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

/** The answer to "why is it not running?". It uses the keeper's task states, and two more for a task that is gone. */
export interface Diagnosis extends Problem {
  state: "waiting" | "due" | "starved" | "failing" | "unprofitable" | "stalled" | "ended" | "unknown";
}

export function isNormal({ state }: Diagnosis): boolean {
  return state === "waiting" || state === "due";
}
