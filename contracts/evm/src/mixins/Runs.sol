// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Answer, Executor} from "../Executor.sol";
import {ChainLimits, CronSpec, CycleState, GasAccount, Outcome, TaskState, TaskType} from "../interfaces/Types.sol";
import {CodeStore} from "../libraries/CodeStore.sol";
import {CronSchedule} from "../libraries/CronSchedule.sol";
import {Encoded} from "../libraries/Encoded.sol";
import {Records} from "../libraries/Records.sol";
import {Task} from "./RegistryStorage.sol";
import {TaskBook} from "./TaskBook.sol";

/// @notice Whether a task can run, and at what price. `execute` and the keepers' views both ask here, so
/// that they cannot disagree.
abstract contract Runs is TaskBook {
    using Encoded for bytes;

    /// @dev The block that tasks are judged for, with the settings that all of them share.
    struct RunContext {
        uint256 time;
        uint256 blockNumber;
        uint256 baseFee;
        uint256 cycleEndTime;
        CycleState cycleState;
        bool enabled;
        ChainLimits limits;
        uint256 maxGasPrice;
        uint256 premiumBps;
        uint256 flatPremium;
        uint256 predicateGasCap;
    }

    /// @dev All that a run needs of a task, read once. The predicate and the schedule may be empty.
    struct Run {
        bool isSystem;
        uint256 maxGas;
        /// The most that a keeper gets back for a unit of gas. 0 for a system task.
        uint256 maxGasPrice;
        address owner;
        Executor executor;
        uint256 value;
        address target;
        bytes data;
        bytes predicate;
        bytes schedule;
        uint256 deadlineSecs;
        uint256 heldUntil;
    }

    /// @dev The most that a run is billed beyond `maxGasAmount`, its share of the transaction included.
    uint256 internal constant MAX_OVERHEAD_GAS = 150_000;
    /// @dev What the registry and the executor spend between `_gasToCall` and the target.
    uint256 private constant CALL_OVERHEAD_GAS = 50_000;
    /// @dev What the registry spends on a task before that check, and on its books after the run.
    uint256 internal constant GAS_AROUND_CALLS = 50_000;
    uint256 private constant FIRST_BACKOFF_SECS = 10;
    uint256 private constant MAX_BACKOFF_SECS = 1 hours;

    function _runContext(uint256 time, uint256 blockNumber, uint256 baseFee)
        internal
        view
        returns (RunContext memory context)
    {
        (context.time, context.blockNumber, context.baseFee) = (time, blockNumber, baseFee);
        (context.cycleEndTime, context.cycleState, context.enabled) =
        (_cycleEndTime(), _cycle.state, _automationEnabled);
        context.limits = _limits();
        context.maxGasPrice = baseFee + _terms.maxTipWei;
        (context.premiumBps, context.flatPremium) = (_terms.premiumBps, _terms.flatPremiumWei);
        context.predicateGasCap = _terms.predicateGasCap;
    }

    /// @notice RUNNABLE, unless the task's state or the time says otherwise.
    function _checkTiming(Task storage task, RunContext memory context) internal view returns (Outcome) {
        // Read together, these cost one load.
        (uint256 expiryTime, uint256 tick, uint256 lastRunBlock) = (task.expiryTime, task.nextTick, task.lastRunBlock);
        (TaskState state, uint256 failures) = (task.state, task.failures);
        if (expiryTime == 0) return Outcome.UNKNOWN_TASK;
        if (context.time >= expiryTime) return Outcome.EXPIRED;
        if (state == TaskState.CANCELLED && context.time >= context.cycleEndTime) return Outcome.CANCELLED;
        if (state == TaskState.PENDING) return Outcome.PENDING;
        if (context.cycleState != CycleState.STARTED) {
            // A schedule does not wait for the bookkeeping between two cycles.
            if (tick == 0 || context.cycleState != CycleState.FINISHED || !context.enabled) return Outcome.NO_CYCLE;
        }
        if (!_isAdmissible(task, context.limits)) return Outcome.INADMISSIBLE;
        if (lastRunBlock == context.blockNumber) return Outcome.RAN_THIS_BLOCK;
        if (context.time < tick) return Outcome.NOT_DUE;
        if (failures > 0 && context.time < _retryTime(task)) return Outcome.BACKING_OFF;
        return Outcome.RUNNABLE;
    }

    /// @notice RUNNABLE, unless the task's terms or its owner's money say otherwise.
    /// @param tick What `_dueTick` gives.
    function _checkTerms(Run memory run, uint256 tick, RunContext memory context) internal view returns (Outcome) {
        if (context.time < tick) return Outcome.TICK_MISSED;
        // A batch that a keeper sized and priced before a change must not meet the new terms.
        if (context.time < run.heldUntil) return Outcome.JUST_CHANGED;
        if (_spendable(run.owner, context.time) < _maxCost(run, context)) return Outcome.UNDERFUNDED;
        return !run.isSystem && context.baseFee > run.maxGasPrice ? Outcome.BASE_FEE_ABOVE_CAP : Outcome.RUNNABLE;
    }

    /// @notice RUNNABLE, unless the predicate says otherwise.
    function _checkPredicate(Run memory run, uint256 gasLimit) internal view returns (Outcome, uint256 gasUsed) {
        if (run.predicate.length == 0) return (Outcome.RUNNABLE, 0);
        Answer answer;
        (answer, gasUsed) = run.executor.check(run.predicate.addressAt(0), run.predicate.bytesAt(1), gasLimit);
        if (answer == Answer.TRUE) return (Outcome.RUNNABLE, gasUsed);
        return (answer == Answer.FALSE ? Outcome.PREDICATE_FALSE : Outcome.PREDICATE_BROKEN, gasUsed);
    }

    /// @notice Marks a predicate that has just proved broken, and clears the mark of one that has answered.
    function _notePredicate(uint64 taskIndex, Task storage task, bool broken) internal {
        if (broken == (task.brokenSince != 0)) return;
        task.brokenSince = broken ? uint40(block.timestamp) : 0;
        if (broken) emit PredicateMarkedBroken(taskIndex, task.owner, _removableTime(task));
        else emit PredicateRecovered(taskIndex, task.owner);
    }

    function _removableTime(Task storage task) internal view returns (uint64) {
        return uint64(task.brokenSince) + _terms.brokenGraceSecs;
    }

    function _runOf(Task storage task, uint256 maxGasPrice) internal view returns (Run memory run) {
        (run.isSystem, run.maxGas) = (task.taskType == TaskType.GST, task.maxGasAmount);
        (address store, uint256 gasPriceCap) = (task.record, task.gasPriceCap);
        run.maxGasPrice = Math.min(maxGasPrice, gasPriceCap);
        bytes memory record = CodeStore.read(store);
        bytes memory payloadTx = record.bytesAt(Records.PAYLOAD);
        run.owner = record.addressAt(Records.OWNER);
        run.executor = Executor(payable(record.addressAt(Records.EXECUTOR)));
        run.value = payloadTx.wordAt(0);
        run.target = payloadTx.addressAt(1);
        run.data = payloadTx.bytesAt(2);
        run.predicate = record.bytesAt(Records.PREDICATE);
        run.schedule = record.bytesAt(Records.SCHEDULE);
        run.deadlineSecs = record.wordAt(Records.DEADLINE_SECS);
        run.heldUntil = record.wordAt(Records.HELD_UNTIL);
    }

    /// @notice The earliest tick that has neither run nor passed its deadline. 0 for a task with no schedule.
    function _dueTick(Task storage task, Run memory run, uint256 time) internal view returns (uint256 tick) {
        if (run.schedule.length == 0) return 0;
        tick = task.nextTick;
        if (run.deadlineSecs == 0 || time <= tick + run.deadlineSecs) return tick;
        return CronSchedule.nextTick(_scheduleOf(run), time - run.deadlineSecs - 1);
    }

    /// @dev Only for a task that has one. A struct of plain values is encoded just as it lies in memory.
    function _scheduleOf(Run memory run) internal pure returns (CronSpec memory spec) {
        bytes memory encoded = run.schedule;
        assembly ("memory-safe") {
            spec := add(encoded, 32)
        }
    }

    /// @notice The gas to have left for a target to get all of `gasLimit`.
    /// @dev It is three calls away (clone, template, target), and each keeps back a 64th: under a 20th in all.
    function _gasToCall(uint256 gasLimit) internal pure returns (uint256) {
        unchecked {
            return gasLimit + gasLimit / 20 + CALL_OVERHEAD_GAS;
        }
    }

    /// @notice One failure is free. Each further one in a row doubles the wait.
    function _retryTime(Task storage task) internal view returns (uint256) {
        uint256 failures = task.failures;
        if (failures < 2) return 0;
        return task.lastRunTime + Math.min(FIRST_BACKOFF_SECS << Math.min(failures - 2, 16), MAX_BACKOFF_SECS);
    }

    /// @notice What the owner's tasks can spend. A withdrawal stops counting when it unlocks, not when it is
    /// taken, so taking it changes nothing that a keeper has simulated.
    function _spendable(address taskOwner, uint256 time) internal view returns (uint256) {
        GasAccount storage account = _gasAccounts[taskOwner];
        (uint256 balance, uint256 withdrawing, uint256 unlockTime) =
            (account.balance, account.withdrawing, account.unlockTime);
        return time < unlockTime ? balance : balance - withdrawing;
    }

    /// @dev Unchecked: a payment is below 2^131, and a value below 2^128.
    function _maxCost(Run memory run, RunContext memory context) internal pure returns (uint256) {
        if (run.isSystem) return run.value;
        unchecked {
            return _payment(context, run.maxGas + MAX_OVERHEAD_GAS, run.maxGasPrice, run.maxGasPrice) + run.value;
        }
    }

    /// @dev The premium is priced at `maxPrice`, so a higher bid earns none. Unchecked: gas is below 2^33,
    /// and prices are below 2^96.
    function _payment(RunContext memory context, uint256 gasUsed, uint256 price, uint256 maxPrice)
        internal
        pure
        returns (uint256)
    {
        unchecked {
            return gasUsed * price + gasUsed * maxPrice * context.premiumBps / 10_000 + context.flatPremium;
        }
    }
}
