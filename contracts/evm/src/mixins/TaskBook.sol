// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Clones} from "@openzeppelin/contracts/proxy/Clones.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {ChainLimits, Config, TaskMetadata, TaskType} from "../interfaces/Types.sol";
import {Fees} from "../libraries/Fees.sol";
import {Record, Records} from "../libraries/Records.sol";
import {RegistryStorage, Task} from "./RegistryStorage.sol";

/// @notice The list of tasks, and the counters that follow it.
abstract contract TaskBook is RegistryStorage {
    /// @dev The most gas, at a task's own `gasPriceCap`, that the flat premium may be worth.
    uint256 private constant MAX_FLAT_PREMIUM_GAS = 100_000;

    function _append(TaskType taskType) internal returns (uint64 taskIndex, Task storage task) {
        taskIndex = _nextTaskIndex++;
        task = _tasks[taskIndex];
        (task.previous, task.next) = (_tasks[RING].previous, RING);
        _tasks[task.previous].next = taskIndex;
        _tasks[RING].previous = taskIndex;
        task.taskType = taskType;
        _taskCount[uint256(taskType)]++;
    }

    function _erase(uint64 taskIndex) internal {
        Task storage task = _tasks[taskIndex];
        _setCommitted(task, false);
        _tasks[task.previous].next = task.next;
        _tasks[task.next].previous = task.previous;
        _taskCount[uint256(task.taskType)]--;
        delete _tasks[taskIndex];
    }

    /// @dev The only writer of `_gasForNextCycle`, which is thus always the sum over the committed tasks.
    function _setCommitted(Task storage task, bool committed) internal {
        if (task.committed == committed) return;
        task.committed = committed;
        if (committed) _gasForNextCycle[uint256(task.taskType)] += task.maxGasAmount;
        else _gasForNextCycle[uint256(task.taskType)] -= task.maxGasAmount;
    }

    function _existing(uint64 taskIndex) internal view returns (Task storage task) {
        task = _tasks[taskIndex];
        require(task.owner != address(0), TaskDoesNotExist());
    }

    function _totalTasks() internal view returns (uint256) {
        return _taskCount[0] + _taskCount[1];
    }

    function _allTasks() internal view returns (uint64[] memory) {
        return _tasksFrom(_tasks[RING].next, _totalTasks());
    }

    function _tasksFrom(uint64 first, uint256 count) internal view returns (uint64[] memory taskIndexes) {
        taskIndexes = new uint64[](count);
        for (uint256 i = 0; i < count; i++) {
            taskIndexes[i] = i == 0 ? first : _tasks[taskIndexes[i - 1]].next;
        }
    }

    /// @notice How many tasks there were when the transition began.
    function _transitionSize() internal view returns (uint256) {
        return _totalTasks() + _transition.droppedCount;
    }

    function _tasksLeftToProcess() internal view returns (uint256) {
        return _inTransition() ? _transitionSize() - _transition.processed : 0;
    }

    /// @notice The limits that tasks are held to. A flat premium raises the least price cap, so that a high one
    /// prices a task out and cannot empty its owner's gas balance.
    function _limits() internal view returns (ChainLimits memory limits) {
        limits = _chainLimits;
        uint128 toCoverPremium = uint128(Math.ceilDiv(_terms.flatPremiumWei, MAX_FLAT_PREMIUM_GAS));
        if (toCoverPremium > limits.minGasPrice) limits.minGasPrice = toCoverPremium;
    }

    function _isAdmissible(Task storage task, ChainLimits memory limits) internal view returns (bool) {
        (uint256 gas, TaskType taskType) = (task.maxGasAmount, task.taskType);
        return gas <= limits.txGasLimitCap && (taskType == TaskType.GST || task.gasPriceCap >= limits.minGasPrice);
    }

    function _priority(uint64 taskIndex, Task storage task) internal view returns (uint64) {
        return task.taskType == TaskType.UST ? taskIndex : task.priority;
    }

    function _executorOf(address taskOwner) internal view returns (address) {
        return Clones.predictDeterministicAddress(_executorTemplate, _executorSalt(taskOwner));
    }

    function _executorSalt(address taskOwner) internal pure returns (bytes32) {
        return bytes32(uint256(uint160(taskOwner)));
    }

    function _txHash(uint64 taskIndex) internal view returns (bytes32) {
        return keccak256(abi.encode(block.chainid, address(this), taskIndex));
    }

    /// @notice The fee for the next cycle, if this much gas were committed beside the task's. While a rise is
    /// under notice, the task will meet both configs, so this is the higher of their fees.
    function _estimateFee(uint256 taskGas, uint256 committedGas) internal view returns (uint128) {
        uint256 buffered = _hasConfigBuffer ? _feeUnder(_configBuffer, taskGas, committedGas) : 0;
        uint256 current = _isConfigBufferDue() ? 0 : _feeUnder(_config, taskGas, committedGas);
        return SafeCast.toUint128(Math.max(buffered, current));
    }

    function _feeUnder(Config storage config, uint256 taskGas, uint256 committedGas) private view returns (uint256) {
        uint256 rate = Fees.rate(config, committedGas + taskGas, config.registryMaxGasCap);
        return Fees.fee(rate, config.cycleDurationSecs, taskGas, config.registryMaxGasCap);
    }

    function _writeRecord(Task storage task, Record memory record) internal {
        task.gasPriceCap = uint96(Math.min(record.gasPriceCap, type(uint96).max));
        task.record = Records.write(record, task.owner, _executorOf(task.owner));
    }

    function _metadata(uint64 taskIndex) internal view returns (TaskMetadata memory metadata) {
        Task storage task = _existing(taskIndex);
        Record memory record = Records.read(task.record);
        metadata.maxGasAmount = task.maxGasAmount;
        metadata.gasPriceCap = record.gasPriceCap;
        metadata.automationFeeCapForCycle = task.deposit;
        metadata.depositFee = task.deposit;
        metadata.txHash = _txHash(taskIndex);
        metadata.taskIndex = taskIndex;
        metadata.registrationTime = record.registrationTime;
        metadata.expiryTime = task.expiryTime == NEVER ? 0 : task.expiryTime;
        metadata.priority = _priority(taskIndex, task);
        metadata.owner = task.owner;
        metadata.taskType = task.taskType;
        metadata.taskState = task.state;
        metadata.payloadTx = record.payloadTx;
        metadata.predicate = record.predicate;
        metadata.auxData = record.auxData;
    }

    /// @dev Cuts a list that was allocated at its longest. `length` is never more than it has.
    function _truncate(uint64[] memory list, uint256 length) internal pure returns (uint64[] memory) {
        assembly ("memory-safe") {
            mstore(list, length)
        }
        return list;
    }
}
