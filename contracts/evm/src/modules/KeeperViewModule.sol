// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Memory} from "@openzeppelin/contracts/utils/Memory.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IKeeperViews} from "../interfaces/IAutomationRegistry.sol";
import {CronInfo, CronSpec, GasAccount, Outcome, TaskPage, TaskStatus} from "../interfaces/Types.sol";
import {CronParser} from "../libraries/CronParser.sol";
import {CronSchedule} from "../libraries/CronSchedule.sol";
import {Records} from "../libraries/Records.sol";
import {Forwarder} from "../mixins/Forwarder.sol";
import {Task} from "../mixins/RegistryStorage.sol";
import {Runs} from "../mixins/Runs.sol";

/// @notice The views that Supra has no need of: what is runnable, schedules, executors and prepaid coin.
contract KeeperViewModule is IKeeperViews, Runs, Forwarder {
    /// @dev What a page keeps back to return one task, through every module in front of this one.
    uint256 private constant GAS_TO_RETURN_A_TASK = 15_000;

    constructor(address nextModule) Forwarder(nextModule) {}

    function getTaskPage(uint256 position, uint256 limit, uint64 time, uint256 baseFee, bool attentionOnly)
        external
        view
        returns (TaskPage memory page)
    {
        RunContext memory context = _nextBlock(time, baseFee);
        (page.time, page.cycleIndex, page.cycleState) = (uint64(context.time), _cycle.index, context.cycleState);
        (page.cycleStartTime, page.cycleEndTime) = (_cycle.startTime, uint64(context.cycleEndTime));
        (page.premiumBps, page.flatPremiumWei) = (_terms.premiumBps, _terms.flatPremiumWei);
        page.totalTasks = _totalTasks();
        page.nextPosition = Math.min(position, page.totalTasks);
        _fill(page, Math.min(limit, page.totalTasks - page.nextPosition), context, attentionOnly);
    }

    function getTaskStatus(uint64 taskIndex, uint64 time, uint256 baseFee)
        external
        view
        returns (TaskStatus memory status)
    {
        _existing(taskIndex);
        RunContext memory context = _nextBlock(time, baseFee);
        require(gasleft() >= _gasToCall(context.predicateGasCap) + MAX_OVERHEAD_GAS, InsufficientGas());
        _describe(status, taskIndex, context);
    }

    function getTasksToProcess(uint256 limit) external view returns (uint64[] memory) {
        return _tasksFrom(_transition.cursor, Math.min(limit, _tasksLeftToProcess()));
    }

    function getCronInfo(uint64 taskIndex) external view returns (CronInfo memory info) {
        Task storage task = _existing(taskIndex);
        require(task.nextTick != 0, NotCronTask());
        Run memory run = _runOf(task, 0);
        info.cronExpression = Records.read(task.record).cronExpression;
        info.cronSpec = _scheduleOf(run);
        (info.nextTick, info.lastRunTime) = (uint64(_dueTick(task, run, block.timestamp)), task.lastRunTime);
        (info.target, info.executor) = (run.target, address(run.executor));
    }

    function parseCron(string calldata expression) external pure returns (CronSpec memory) {
        return CronParser.parse(expression);
    }

    function nextCronTick(string calldata expression, uint64 time) external pure returns (uint64) {
        return uint64(CronSchedule.nextTick(CronParser.parse(expression), time));
    }

    function executorOf(address taskOwner) external view returns (address) {
        return _executorOf(taskOwner);
    }

    function getGasAccount(address taskOwner) external view returns (GasAccount memory) {
        return _gasAccounts[taskOwner];
    }

    function _nextBlock(uint64 time, uint256 baseFee) private view returns (RunContext memory) {
        return _runContext(time == 0 ? block.timestamp : time, block.number + 1, baseFee);
    }

    function _fill(TaskPage memory page, uint256 limit, RunContext memory context, bool attentionOnly) private view {
        TaskStatus[] memory tasks = new TaskStatus[](limit);
        uint64 taskIndex = _tasks[RING].next;
        for (uint256 skipped = 0; skipped < page.nextPosition; skipped++) {
            taskIndex = _tasks[taskIndex].next;
        }
        uint256 gasForOne = _gasToCall(context.predicateGasCap) + MAX_OVERHEAD_GAS;
        uint256 count = 0;
        for (; limit > 0 && gasleft() >= gasForOne + count * GAS_TO_RETURN_A_TASK; limit--) {
            _describe(tasks[count], taskIndex, context);
            if (!attentionOnly || _needsAttention(tasks[count])) count++;
            taskIndex = _tasks[taskIndex].next;
            page.nextPosition++;
        }
        assembly ("memory-safe") {
            mstore(tasks, count)
        }
        page.tasks = tasks;
    }

    /// @dev Writes every field, and keeps no memory that it allocates.
    function _describe(TaskStatus memory status, uint64 taskIndex, RunContext memory context) private view {
        Memory.Pointer free = Memory.getFreeMemoryPointer();
        Task storage task = _tasks[taskIndex];
        Run memory run = _runOf(task, context.maxGasPrice);
        status.taskIndex = taskIndex;
        status.nextTick = uint64(_dueTick(task, run, context.time));
        status.outcome = _foresee(task, run, status.nextTick, context);
        status.owner = task.owner;
        status.target = run.target;
        status.selector = bytes4(run.data);
        status.hasPredicate = run.predicate.length > 0;
        status.taskType = task.taskType;
        status.taskState = task.state;
        status.priority = _priority(taskIndex, task);
        status.expiryTime = task.expiryTime == NEVER ? 0 : task.expiryTime;
        status.retryTime = uint64(Math.max(_retryTime(task), run.heldUntil));
        status.brokenSince = task.brokenSince;
        status.removableTime = task.brokenSince == 0 ? 0 : _removableTime(task);
        status.lastRunTime = task.lastRunTime;
        status.lastRunBlock = task.lastRunBlock;
        status.failures = task.failures;
        status.maxGasAmount = task.maxGasAmount;
        status.gasLimit = _gasToCall(task.maxGasAmount) + GAS_AROUND_CALLS;
        status.gasPrice = run.maxGasPrice;
        status.maxCost = _maxCost(run, context);
        status.gasBalance = _spendable(task.owner, context.time);
        status.value = uint128(run.value);
        Memory.unsafeSetFreeMemoryPointer(free);
    }

    function _foresee(Task storage task, Run memory run, uint256 tick, RunContext memory context)
        private
        view
        returns (Outcome outcome)
    {
        outcome = _checkTiming(task, context);
        if (outcome == Outcome.RUNNABLE) outcome = _checkTerms(run, tick, context);
        if (outcome == Outcome.RUNNABLE) {
            (outcome,) = _checkPredicate(run, Math.min(task.maxGasAmount, context.predicateGasCap));
        }
    }

    function _needsAttention(TaskStatus memory status) private pure returns (bool) {
        return
            status.outcome == Outcome.RUNNABLE || status.outcome == Outcome.PREDICATE_BROKEN || status.brokenSince != 0;
    }
}
