// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {IUpdates} from "../interfaces/IAutomationRegistry.sol";
import {CycleState, TaskState, TaskTerms, TaskType} from "../interfaces/Types.sol";
import {Fees} from "../libraries/Fees.sol";
import {Record, Records} from "../libraries/Records.sol";
import {Admission} from "../mixins/Admission.sol";
import {Forwarder} from "../mixins/Forwarder.sol";
import {Task} from "../mixins/RegistryStorage.sol";

/// @notice What an owner can do to a task that keeps its place: start it early, and change its terms.
contract UpdateModule is IUpdates, Admission, Forwarder {
    /// @dev Time for a keeper's transaction that was built on the old terms to land, and find the task waiting.
    uint256 private constant HOLD_SECS = 1 minutes;

    constructor(address nextModule) Forwarder(nextModule) {}

    function startTask(uint64 taskIndex) external nonReentrant {
        Task storage task = _callersLiveTask(taskIndex);
        require(task.state == TaskState.PENDING, TaskNotPending());
        _collect(_start(taskIndex, task));
    }

    function updateTask(uint64 taskIndex, TaskTerms memory terms) external nonReentrant {
        Task storage task = _callersLiveTask(taskIndex);
        bool committed = task.committed;
        _setCommitted(task, false);
        _checkGas(terms.maxGasAmount);
        _checkPrices(terms.maxGasAmount, terms.gasPriceCap, terms.automationFeeCapForCycle);
        if (terms.maxGasAmount > task.maxGasAmount) _checkRoom(TaskType.UST, terms.maxGasAmount);
        emit TaskUpdated(taskIndex, msg.sender, terms);

        _rewriteRecord(taskIndex, task, terms);
        uint256 due = _setDeposit(taskIndex, task, terms.automationFeeCapForCycle);
        due += _setGas(taskIndex, task, uint32(terms.maxGasAmount));
        _setCommitted(task, committed);
        _collect(due);
    }

    function getTaskTerms(uint64 taskIndex) external view returns (TaskTerms memory) {
        Task storage task = _existing(taskIndex);
        Record memory record = Records.read(task.record);
        return
            TaskTerms(record.cronExpression, task.maxGasAmount, record.gasPriceCap, task.deposit, record.deadlineSecs);
    }

    function estimateStartFee(uint128 maxGasAmount, uint64 expiryTime) external view returns (uint128) {
        uint256 until = Math.min(_cycleEndTime(), expiryTime == 0 ? NEVER : expiryTime);
        if (until <= block.timestamp) return 0;
        return SafeCast.toUint128(Fees.fee(_cycle.rate, until - block.timestamp, maxGasAmount, _cycle.gasCap));
    }

    function _callersLiveTask(uint64 taskIndex) private view returns (Task storage task) {
        require(_automationEnabled, AutomationNotEnabled());
        require(_cycle.state == CycleState.STARTED, CycleTransitionInProgress());
        task = _existing(taskIndex);
        require(task.owner == msg.sender, UnauthorizedAccount());
        require(task.taskType == TaskType.UST, UnsupportedTaskOperation());
        require(task.state != TaskState.CANCELLED, AlreadyCancelled());
        require(task.expiryTime > block.timestamp, InvalidExpiryTime());
    }

    /// @dev A tick that is waiting to run is kept, unless the schedule changes.
    function _rewriteRecord(uint64 taskIndex, Task storage task, TaskTerms memory terms) private {
        Record memory record = Records.read(task.record);
        if (keccak256(bytes(terms.cronExpression)) != keccak256(bytes(record.cronExpression))) {
            require(record.schedule.length > 0, NotCronTask());
            task.nextTick = _setSchedule(record, terms.cronExpression);
            emit CronScheduled(taskIndex, msg.sender, terms.cronExpression, task.nextTick);
        }
        (record.gasPriceCap, record.deadlineSecs) = (terms.gasPriceCap, terms.deadlineSecs);
        record.heldUntil = uint64(block.timestamp + HOLD_SECS);
        _checkDeadline(record);
        _writeRecord(task, record);
    }

    /// @return due What the owner must add. What it has in excess is refunded.
    function _setDeposit(uint64 taskIndex, Task storage task, uint128 deposit) private returns (uint256 due) {
        uint128 before = task.deposit;
        task.deposit = deposit;
        _totalDeposits = _totalDeposits + deposit - before;
        if (deposit >= before) return deposit - before;
        _refundOrKeep(Refund(taskIndex, msg.sender, before - deposit, 0));
    }

    /// @return due What more gas costs for the rest of this cycle. Less gas is not refunded, or an owner would
    /// shrink a task before stopping it, and get back all of the fee instead of half.
    function _setGas(uint64 taskIndex, Task storage task, uint32 gas) private returns (uint256 due) {
        bool grows = gas > task.maxGasAmount;
        uint256 credit = _feeFrom(task, block.timestamp) + _gapFee(task);
        task.maxGasAmount = gas;
        if (!grows || task.state == TaskState.PENDING) return 0;
        task.isNewLoad = true;
        return _chargeFromNow(taskIndex, task, credit);
    }
}
