// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IRegistryErrors} from "./IRegistryErrors.sol";
import {IRegistryEvents} from "./IRegistryEvents.sol";
import {
    ChainLimits,
    Config,
    CronInfo,
    CronSpec,
    CycleState,
    DataLengthCaps,
    GasAccount,
    KeeperTerms,
    RunResult,
    TaskMetadata,
    TaskPage,
    TaskRemovalReason,
    TaskStatus,
    TaskTerms
} from "./Types.sol";

interface IExecution {
    /// @notice Runs those of the tasks that are runnable, and pays the caller. Results come in the order of
    /// running: user tasks, then system tasks, each by priority.
    /// @dev The caller must be `tx.origin` and have no code. Reverts if it reaches a due task with too little
    /// gas for all of its `maxGasAmount`. The sum of `TaskStatus.gasLimit` and 100,000 is always enough, with
    /// 300,000 more if there is a system task to be rewarded for.
    function execute(uint64[] calldata taskIndexes) external returns (RunResult[] memory results);

    /// @notice The task whose call is being made, and the tick that it serves. All zero outside such a call.
    function getCurrentRun() external view returns (address taskOwner, uint64 taskIndex, uint64 tick);

    /// @notice Prepays the gas and call value of all the caller's tasks.
    function depositGas() external payable;

    /// @notice Starts the delay, replacing any earlier request. 0 calls it off.
    function requestGasWithdrawal(uint256 amount) external;

    /// @notice Pays out what was requested, or what tasks left of it during the delay.
    function withdrawGas(address recipient) external;
}

interface ICycles {
    /// @notice Ends the cycle if its time is up, and otherwise does nothing.
    function monitorCycleEnd() external;

    /// @notice Charges or drops the next tasks of a transition, in ascending order.
    /// @param cycleIndex The coming cycle's when FINISHED, the last one's when SUSPENDED.
    function processTasks(uint64 cycleIndex, uint64[] calldata taskIndexes) external;

    function enableAutomation() external;
    function disableAutomation() external;
}

interface IRemoval {
    /// @notice An active task runs to the end of its cycle, and its deposit comes back then.
    function cancelTasks(uint64[] calldata taskIndexes) external;
    function cancelSystemTasks(uint64[] calldata taskIndexes) external;

    /// @notice Ends tasks at once, for their deposit and half of the fee for the rest of the cycle.
    function stopTasks(uint64[] calldata taskIndexes) external;
    function stopSystemTasks(uint64[] calldata taskIndexes) external;

    /// @notice Removes a task for a reason that is proved here. For ERROR the predicate is run: a broken one
    /// is marked, or removed if it was marked a grace period ago, and a working one loses its mark.
    /// @param details Only passed on to the event.
    function removeRegisteredTask(
        uint64 cycleIndex,
        uint64 taskIndex,
        TaskRemovalReason reason,
        string calldata details
    ) external;

    /// @notice Pays out the refunds that the token would not deliver to the caller.
    function claimRefund(address recipient) external;
}

interface IRegistration {
    /// @notice Takes the flat fee, and the fee cap as a deposit. The task first runs in the next cycle.
    /// @param priority Ignored: a user task's priority is its index.
    function register(
        bytes calldata payloadTx,
        bytes calldata predicate,
        uint64 expiryTime,
        uint128 maxGasAmount,
        uint128 gasPriceCap,
        uint128 automationFeeCapForCycle,
        uint64 priority,
        bytes[] calldata auxData
    ) external returns (uint64 taskIndex);

    /// @notice Like `register`, for a task that runs once for each tick, in UTC.
    /// @param predicate May be empty. While it is false, the tick waits.
    /// @param expiryTime 0 means until cancelled.
    function registerCron(
        string calldata expression,
        bytes calldata payloadTx,
        bytes calldata predicate,
        uint64 expiryTime,
        uint128 maxGasAmount,
        uint128 gasPriceCap,
        uint128 automationFeeCapForCycle
    ) external returns (uint64 taskIndex);

    /// @notice `register` or `registerCron`, as `terms.cronExpression` says, with the choices that they lack.
    /// @param startNow Also calls `startTask`. The task may then expire within this cycle.
    /// @param maxFlatFee The most that the caller will pay as the flat fee.
    function registerTask(
        bytes calldata payloadTx,
        bytes calldata predicate,
        uint64 expiryTime,
        TaskTerms calldata terms,
        bool startNow,
        uint128 maxFlatFee
    ) external returns (uint64 taskIndex);

    /// @param priority 0 means the task's index.
    function registerSystemTask(
        bytes calldata payloadTx,
        bytes calldata predicate,
        uint64 expiryTime,
        uint128 maxGasAmount,
        uint64 priority,
        bytes[] calldata auxData
    ) external returns (uint64 taskIndex);
}

interface IUpdates {
    /// @notice Makes the caller's pending task active, for the fee for the rest of this cycle.
    function startTask(uint64 taskIndex) external;

    /// @notice Changes the caller's task, which keeps its index and its state, and then waits for a minute.
    /// The deposit follows the fee cap. More gas is paid for at once, and less gas from the next cycle.
    function updateTask(uint64 taskIndex, TaskTerms calldata terms) external;

    function getTaskTerms(uint64 taskIndex) external view returns (TaskTerms memory);

    /// @notice What starting a task would cost now.
    /// @param expiryTime 0 means until cancelled.
    function estimateStartFee(uint128 maxGasAmount, uint64 expiryTime) external view returns (uint128);
}

interface IAdministration {
    function enableRegistration() external;
    function disableRegistration() external;
    function grantAuthorization(address account) external;
    function revokeAuthorization(address account) external;

    /// @notice Takes only from what is not locked.
    function withdrawFees(uint256 amount, address recipient) external;

    /// @notice Takes effect with the next cycle, but the new gas caps bound registrations at once. A rise
    /// waits for the first cycle to end after a day's notice, and may at most double a price.
    function updateConfigBuffer(
        uint64 taskDurationCapSecs,
        uint128 registryMaxGasCap,
        uint128 automationBaseFeeWeiPerSec,
        uint128 flatRegistrationFeeWei,
        uint8 congestionThresholdPercentage,
        uint128 congestionBaseFeeWeiPerSec,
        uint8 congestionExponent,
        uint8 maxCongestionExponent,
        uint16 taskCapacity,
        uint64 cycleDurationSecs,
        uint64 sysTaskDurationCapSecs,
        uint128 sysRegistryMaxGasCap,
        uint16 sysTaskCapacity
    ) external;

    function updateDataLengthCaps(
        uint16 maxPayloadLength,
        uint16 maxPredicateLength,
        uint16 maxAuxDataLength,
        uint16 maxAuxDataEntries
    ) external;

    function updateChainLimits(ChainLimits calldata limits) external;

    /// @notice Takes effect at once, unless it is worse for tasks. Then it waits as a rise in the config does.
    function updateKeeperTerms(KeeperTerms calldata terms) external;

    /// @notice Takes effect once the new owner accepts.
    function transferOwnership(address newOwner) external;
    function acceptOwnership() external;

    function owner() external view returns (address);
    function pendingOwner() external view returns (address);
    function feeToken() external view returns (address);
    function getConfig() external view returns (Config memory);
    function getConfigBuffer() external view returns (bool ifExists, Config memory pendingConfig);
    /// @notice When the notice of each rise runs out, or 0 if none was given. `terms` counts only with its time.
    function getPendingChanges() external view returns (uint64 configTime, uint64 termsTime, KeeperTerms memory terms);
    function getDataLengthCaps() external view returns (DataLengthCaps memory);
    function getChainLimits() external view returns (ChainLimits memory);
    function getKeeperTerms() external view returns (KeeperTerms memory);
    function isAutomationEnabled() external view returns (bool);
    function isRegistrationEnabled() external view returns (bool);
    function isAuthorizedSubmitter(address account) external view returns (bool);
}

interface IKeeperViews {
    /// @notice What `execute` would make of each task in the next block, in ascending order of index.
    /// @dev For `eth_call`. The page ends early when the call's gas runs low.
    /// @param time That block's timestamp, or 0 for that of the call's own block, which predicates always see.
    /// @param baseFee That block's. An `eth_call` that names no gas price may see `block.basefee` as 0.
    /// @param attentionOnly Lists only tasks that are runnable, or whose predicate is or was broken.
    function getTaskPage(uint256 position, uint256 limit, uint64 time, uint256 baseFee, bool attentionOnly)
        external
        view
        returns (TaskPage memory);

    function getTaskStatus(uint64 taskIndex, uint64 time, uint256 baseFee) external view returns (TaskStatus memory);

    /// @notice The next tasks that `processTasks` expects. None outside a transition.
    function getTasksToProcess(uint256 limit) external view returns (uint64[] memory);

    function getCronInfo(uint64 taskIndex) external view returns (CronInfo memory);

    /// @notice Reverts on whatever `registerCron` would refuse.
    function parseCron(string calldata expression) external pure returns (CronSpec memory);

    /// @notice The first tick strictly after `time`.
    function nextCronTick(string calldata expression, uint64 time) external pure returns (uint64);

    /// @notice The caller that this owner's targets and predicates see. Known before it is deployed.
    function executorOf(address taskOwner) external view returns (address);

    function getGasAccount(address taskOwner) external view returns (GasAccount memory);
}

interface IViews {
    /// @notice Which release of these contracts this is. The first release lacks this function.
    function getRelease() external pure returns (uint256);

    function getCycleInfo()
        external
        view
        returns (uint64 index, uint64 startTime, uint64 durationSecs, CycleState state);
    function getCycleStateDetails()
        external
        view
        returns (
            uint64 index,
            uint64 startTime,
            uint64 durationSecs,
            CycleState state,
            uint64 nextTaskIndexPosition,
            uint64[] memory expectedTasksToBeProcessed
        );

    function estimateAutomationFee(uint128 taskOccupancy) external view returns (uint128);
    function estimateAutomationFeeWithCommittedOccupancy(uint128 taskOccupancy, uint128 committedOccupancy)
        external
        view
        returns (uint128);
    function calculateAutomationFeeMultiplierForCurrentCycle() external view returns (uint128);
    function calculateAutomationFeeMultiplierForCommittedOccupancy(uint128 totalCommittedMaxGas)
        external
        view
        returns (uint128);

    function getTaskDetails(uint64 taskIndex) external view returns (TaskMetadata memory);
    /// @notice Leaves out the indexes that are unknown.
    function getTaskDetailsBulk(uint64[] calldata taskIndexes) external view returns (TaskMetadata[] memory);
    function getTaskOwner(uint64 taskIndex) external view returns (address);
    function ifTaskExists(uint64 taskIndex) external view returns (bool);
    function getTasksByAddress(address taskOwner) external view returns (uint64[] memory);
    function getTaskIdList() external view returns (uint64[] memory);
    /// @notice All but the pending tasks: a cancelled one is active to the end of its cycle.
    function getActiveTaskIds() external view returns (uint64[] memory);
    function getSystemTaskIds() external view returns (uint64[] memory);
    function getNextTaskIndex() external view returns (uint64);
    function totalTasks() external view returns (uint256);

    function getCycleLockedFees() external view returns (uint256);
    function getTotalDepositedAutomationFees() external view returns (uint256);
    /// @notice Deposits, this cycle's fees, those already charged for the next, and unclaimed refunds.
    function getTotalLockedBalance() external view returns (uint256);
    function getUnclaimedRefund(address taskOwner) external view returns (uint256);

    function getGasCommittedForCurrentCycle() external view returns (uint128);
    function getGasCommittedForNextCycle() external view returns (uint128);
    function getSystemGasCommittedForCurrentCycle() external view returns (uint128);
    function getSystemGasCommittedForNextCycle() external view returns (uint128);
}

/// @title Supra's automation model with FlowCron's schedules, served by anyone
/// @notice Unaudited. Nothing can be upgraded. What is trusted, and what follows if that trust is misplaced:
/// - The fee token moves exactly what it is told to, within 200,000 gas, and balances change in no other
///   way. Otherwise refunds can be stuck, and wait in `claimRefund`. Cycles and prepaid coin are not affected.
/// - The owner sets fair terms. It can stop automation or shut tasks out at once, for full refunds. After a
///   day's notice it can raise prices, up to a task's own caps. An owner of tasks who does not leave then pays
///   them from its allowance and its prepaid coin, and forfeits a deposit if that allowance runs out. The
///   registry's owner cannot withdraw a deposit, a locked fee or prepaid coin, nor act as an executor.
/// - Some keeper finds the work worth doing. Otherwise runs are late or never happen, and nothing is lost but
///   the fee for the cycle. Keepers choose when a runnable task runs, and what runs just before it.
/// - `block.number` and `block.timestamp` are the chain's. Where blocks share a number, they share one run.
interface IAutomationRegistry is
    IRegistryErrors,
    IRegistryEvents,
    IExecution,
    ICycles,
    IRemoval,
    IRegistration,
    IUpdates,
    IAdministration,
    IKeeperViews,
    IViews
{}
