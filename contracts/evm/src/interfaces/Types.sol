// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

enum CycleState {
    READY,
    STARTED,
    FINISHED,
    SUSPENDED
}

enum TaskState {
    PENDING,
    ACTIVE,
    CANCELLED
}

/// @notice A user's task, or a system ("governance") task.
enum TaskType {
    UST,
    GST
}

enum TaskRemovalReason {
    ERROR,
    GAS_CONFIG_UPDATE
}

/// @notice What running a task came to, or would. Of several reasons not to run, the first listed is given,
/// except that the last two are checked before UNDERFUNDED.
enum Outcome {
    /// Only from views.
    RUNNABLE,
    /// Only from `execute`. These two are paid for, and use up the tick.
    SUCCEEDED,
    FAILED,
    UNKNOWN_TASK,
    EXPIRED,
    /// Cancelled, and its last cycle is over.
    CANCELLED,
    /// Waits for its first cycle.
    PENDING,
    /// Automation is off, or the registry is between cycles.
    NO_CYCLE,
    /// The chain's limits or the flat premium have changed, and no longer admit it.
    INADMISSIBLE,
    RAN_THIS_BLOCK,
    NOT_DUE,
    BACKING_OFF,
    /// Its owner's gas balance does not cover its costliest run.
    UNDERFUNDED,
    BASE_FEE_ABOVE_CAP,
    PREDICATE_FALSE,
    PREDICATE_BROKEN,
    /// Its last tick passed its deadline, and the next has not come.
    TICK_MISSED,
    /// Its owner changed it less than a minute ago.
    JUST_CHANGED
}

struct Config {
    uint128 registryMaxGasCap;
    uint128 sysRegistryMaxGasCap;
    uint128 automationBaseFeeWeiPerSec;
    uint128 flatRegistrationFeeWei;
    uint128 congestionBaseFeeWeiPerSec;
    uint64 taskDurationCapSecs;
    uint64 sysTaskDurationCapSecs;
    uint64 cycleDurationSecs;
    uint16 taskCapacity;
    uint16 sysTaskCapacity;
    uint8 congestionThresholdPercentage;
    uint8 congestionExponent;
    uint8 maxCongestionExponent;
}

struct DataLengthCaps {
    uint16 maxPayloadLength;
    uint16 maxPredicateLength;
    uint16 maxAuxDataLength;
    uint16 maxAuxDataEntries;
}

/// @notice What Supra reads from its node.
struct ChainLimits {
    uint32 txGasLimitCap;
    uint128 minGasPrice;
}

/// @notice How keepers are paid, and what protects them.
struct KeeperTerms {
    /// The most above the base fee that a keeper gets back for each unit of gas.
    uint64 maxTipWei;
    /// The premium's share of the gas used, priced at the base fee plus `maxTipWei`.
    uint16 premiumBps;
    /// The premium's fixed part, for each run. On a rollup it stands for the data fee. A task is admitted
    /// only while this is worth at most 100,000 gas at its `gasPriceCap`.
    uint64 flatPremiumWei;
    uint32 predicateGasCap;
    /// How long a predicate must stay marked as broken before its task can be removed.
    uint32 brokenGraceSecs;
    /// In the fee token: the most that processing one task pays, and that a system task's runs pay in a cycle.
    uint128 maxRewardPerTask;
    /// In the fee token: the most that all transitions and system tasks pay in a cycle.
    uint128 maxRewardPerCycle;
}

/// @notice What an owner can change about a task.
struct TaskTerms {
    /// Empty for a task that runs whenever its predicate is true.
    string cronExpression;
    uint128 maxGasAmount;
    uint128 gasPriceCap;
    /// Also the deposit.
    uint128 automationFeeCapForCycle;
    /// How long after its time a tick may still run: at least 60, or 0 for no limit.
    uint32 deadlineSecs;
}

struct TaskMetadata {
    uint128 maxGasAmount;
    uint128 gasPriceCap;
    uint128 automationFeeCapForCycle;
    uint128 depositFee;
    /// A contract cannot see its transaction's hash. This is keccak256(abi.encode(chain id, registry, taskIndex)).
    bytes32 txHash;
    uint64 taskIndex;
    uint64 registrationTime;
    /// 0 for a cron task that runs until cancelled.
    uint64 expiryTime;
    uint64 priority;
    address owner;
    TaskType taskType;
    TaskState taskState;
    /// abi.encode(uint128 value, address target, bytes data, AccessListEntry[] accessList)
    bytes payloadTx;
    /// abi.encode(address target, bytes data)
    bytes predicate;
    bytes[] auxData;
}

struct AccessListEntry {
    address account;
    bytes32[] storageKeys;
}

struct CancelledTask {
    uint64 taskIndex;
    TaskType taskType;
    bytes32 txHash;
}

struct StoppedTask {
    uint64 taskIndex;
    uint128 depositRefund;
    uint128 cycleFeeRefund;
    bytes32 txHash;
}

/// @notice In each mask, bit n stands for the value n.
struct CronSpec {
    uint64 minMask;
    uint32 hourMask;
    uint32 domMask;
    uint16 monthMask;
    uint8 dowMask;
    bool domIsStar;
    bool dowIsStar;
}

struct CronInfo {
    string cronExpression;
    CronSpec cronSpec;
    /// In the past while a tick waits to be run, until its deadline.
    uint64 nextTick;
    uint64 lastRunTime;
    address target;
    address executor;
}

/// @notice An owner's prepaid coin.
struct GasAccount {
    uint104 balance;
    /// Never more than the balance. Tasks can spend it until `unlockTime`, and the owner can take it from then on.
    uint104 withdrawing;
    uint40 unlockTime;
}

struct RunResult {
    uint64 taskIndex;
    Outcome outcome;
    /// As billed: the task's own gas, the registry's, and an equal share of the transaction's.
    uint256 gasUsed;
    /// In the native coin. 0 for a system task, which is rewarded in the fee token.
    uint256 payment;
}

struct TaskStatus {
    uint64 taskIndex;
    Outcome outcome;
    address owner;
    address target;
    bytes4 selector;
    bool hasPredicate;
    TaskType taskType;
    TaskState taskState;
    uint64 priority;
    /// Each of these times is 0 when there is none.
    uint64 expiryTime;
    uint64 nextTick;
    uint64 retryTime;
    uint64 brokenSince;
    uint64 removableTime;
    uint64 lastRunTime;
    uint64 lastRunBlock;
    /// Failed runs since the last success.
    uint8 failures;
    uint32 maxGasAmount;
    /// The gas to allow for it in `execute`, whatever its target does.
    uint256 gasLimit;
    /// The most that the keeper gets back for each unit of gas.
    uint256 gasPrice;
    /// What `gasBalance` must cover: the costliest run, and the call's value.
    uint256 maxCost;
    /// What the owner's tasks can spend.
    uint256 gasBalance;
    uint128 value;
}

struct TaskPage {
    /// What the tasks were judged at.
    uint64 time;
    uint64 cycleIndex;
    CycleState cycleState;
    uint64 cycleStartTime;
    uint64 cycleEndTime;
    uint16 premiumBps;
    uint64 flatPremiumWei;
    uint256 totalTasks;
    /// Where the next page starts. `totalTasks` after the last.
    uint256 nextPosition;
    TaskStatus[] tasks;
}
