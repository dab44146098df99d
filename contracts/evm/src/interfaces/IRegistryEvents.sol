// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {
    CancelledTask,
    ChainLimits,
    Config,
    CycleState,
    KeeperTerms,
    Outcome,
    StoppedTask,
    TaskMetadata,
    TaskRemovalReason,
    TaskTerms,
    TaskType
} from "./Types.sol";

interface IRegistryEvents {
    // Tasks
    event TaskRegistered(
        uint64 indexed taskIndex,
        address indexed owner,
        uint128 registrationFee,
        uint128 lockedDepositFee,
        TaskMetadata taskMetadata
    );
    event SystemTaskRegistered(
        uint64 indexed taskIndex, address indexed owner, uint256 timestamp, TaskMetadata taskMetadata
    );
    /// @notice Follows the `TaskRegistered` of a cron task, and a `TaskUpdated` that changed its schedule.
    event CronScheduled(uint64 indexed taskIndex, address indexed owner, string cronExpression, uint64 nextTick);
    /// @notice The task became active in the middle of a cycle.
    event TaskStarted(uint64 indexed taskIndex, address indexed owner);
    event TaskUpdated(uint64 indexed taskIndex, address indexed owner, TaskTerms terms);
    event TasksCancelled(CancelledTask[] cancelledTasks, address indexed owner);
    event TasksStopped(StoppedTask[] stoppedTasks, address indexed owner);
    event PredicateMarkedBroken(uint64 indexed taskIndex, address indexed owner, uint64 removableTime);
    event PredicateRecovered(uint64 indexed taskIndex, address indexed owner);
    event TaskRemovedBySystem(
        uint64 indexed taskIndex,
        address indexed owner,
        TaskType taskType,
        bytes32 txHash,
        TaskRemovalReason reason,
        string details
    );
    event TaskRemovedByGasConfigUpdate(
        uint64 indexed taskIndex,
        address indexed owner,
        TaskType indexed taskType,
        uint128 maxGasAmount,
        uint128 gasPriceCap,
        uint64 txGasLimitCap,
        uint256 minGasPrice,
        uint128 cycleFeeRefund,
        uint128 depositRefund,
        bytes32 txHash
    );

    // Runs
    /// @param tick The tick that was due, or 0 for a task with no schedule.
    event TaskExecuted(
        uint64 indexed taskIndex,
        address indexed owner,
        address indexed keeper,
        bool success,
        uint64 tick,
        uint256 gasUsed,
        uint256 payment
    );
    /// @notice Comes before the `TaskExecuted` of a failed run, with the start of the target's revert data.
    event TaskFailed(uint64 indexed taskIndex, address indexed owner, uint8 failures, bytes reason);
    /// @notice `lastRunBlock` tells a keeper whether a rival came first.
    event TaskSkipped(uint64 indexed taskIndex, Outcome outcome, uint64 lastRunBlock);

    // Cycles
    event AutomationCycleEvent(
        uint64 indexed index,
        CycleState indexed state,
        uint64 startTime,
        uint64 durationSecs,
        CycleState indexed oldState
    );
    /// @notice Once for a transition, or once for each of its batches if it has more than 2,200 tasks.
    event ActiveTasks(uint64 indexed cycleIndex, uint64[] taskIndexes);
    event RemovedTasks(uint64 indexed cycleIndex, uint64[] taskIndexes);
    event TaskCycleFeeWithdraw(uint64 indexed cycleIndex, uint64 indexed taskIndex, address indexed owner, uint128 fee);
    event TaskCancelledCapacitySurpassed(
        uint64 indexed taskIndex, address indexed owner, uint128 fee, uint128 automationFeeCapForCycle, bytes32 txHash
    );
    event TaskCancelledInsufficientBalanceAllowance(
        uint64 indexed taskIndex, address indexed owner, uint128 fee, uint256 balance, uint256 allowance, bytes32 txHash
    );
    /// @notice The owner had the fee and had allowed it, and the token still would not move it.
    event TaskCancelledTransferFailed(uint64 indexed taskIndex, address indexed owner, uint128 fee, bytes32 txHash);

    // Money
    event TaskFeeRefund(uint64 indexed taskIndex, address indexed owner, uint128 amount);
    event TaskDepositFeeRefund(uint64 indexed taskIndex, address indexed owner, uint128 amount);
    /// @notice The refund is kept for `claimRefund`. `refundType` is 0 for a deposit and 1 for a cycle fee.
    event ErrorInsufficientBalanceToRefund(
        uint64 indexed taskIndex, address indexed owner, uint8 indexed refundType, uint128 amount
    );
    event RefundClaimed(address indexed owner, address recipient, uint256 amount);
    event KeeperRewarded(address indexed keeper, uint256 amount);
    event RegistryFeeWithdrawn(address indexed recipient, uint256 amount);
    event GasDeposited(address indexed owner, uint256 amount);
    event GasWithdrawalRequested(address indexed owner, uint256 amount, uint64 unlockTime);
    event GasWithdrawn(address indexed owner, address recipient, uint256 amount);

    // Settings
    event AutomationEnabled(bool indexed status);
    event AutomationDisabled(bool indexed status);
    event TaskRegistrationEnabled(bool indexed status);
    event TaskRegistrationDisabled(bool indexed status);
    event AuthorizationGranted(address indexed account, uint256 indexed timestamp);
    event AuthorizationRevoked(address indexed account, uint256 indexed timestamp);
    event ConfigBufferUpdated(Config pendingConfig);
    /// @notice Follows the `ConfigBufferUpdated` of a rise, which no cycle adopts before `earliestTime`.
    event ConfigNoticeGiven(uint64 earliestTime);
    event KeeperTermsNoticeGiven(KeeperTerms terms, uint64 earliestTime);
    event DataLengthCapsUpdated(
        uint16 maxPayloadLength, uint16 maxPredicateLength, uint16 maxAuxDataLength, uint16 maxAuxDataEntries
    );
    event ChainLimitsUpdated(ChainLimits limits);
    event KeeperTermsUpdated(KeeperTerms terms);
    event OwnershipTransferStarted(address indexed previousOwner, address indexed newOwner);
    event OwnershipTransferred(address indexed previousOwner, address indexed newOwner);
}
