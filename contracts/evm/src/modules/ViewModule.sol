// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IViews} from "../interfaces/IAutomationRegistry.sol";
import {CycleState, TaskMetadata, TaskState, TaskType} from "../interfaces/Types.sol";
import {Fees} from "../libraries/Fees.sol";
import {Task} from "../mixins/RegistryStorage.sol";
import {Treasury} from "../mixins/Treasury.sol";

/// @notice Supra's views of cycles, fees and tasks. The last module: a call that it does not know reverts.
contract ViewModule is IViews, Treasury {
    function getRelease() external pure returns (uint256) {
        return 2;
    }

    function getCycleInfo() external view returns (uint64, uint64, uint64, CycleState) {
        return (_cycle.index, _cycle.startTime, _cycle.durationSecs, _cycle.state);
    }

    function getCycleStateDetails()
        external
        view
        returns (uint64, uint64, uint64, CycleState, uint64 position, uint64[] memory expected)
    {
        if (_inTransition()) (position, expected) = (_transition.processed, _snapshot());
        return (_cycle.index, _cycle.startTime, _cycle.durationSecs, _cycle.state, position, expected);
    }

    function estimateAutomationFee(uint128 taskOccupancy) external view returns (uint128) {
        return _estimateFee(taskOccupancy, _gasForNextCycle[uint256(TaskType.UST)]);
    }

    function estimateAutomationFeeWithCommittedOccupancy(uint128 taskOccupancy, uint128 committedOccupancy)
        external
        view
        returns (uint128)
    {
        return _estimateFee(taskOccupancy, committedOccupancy);
    }

    function calculateAutomationFeeMultiplierForCurrentCycle() external view returns (uint128) {
        return _cycle.rate;
    }

    function calculateAutomationFeeMultiplierForCommittedOccupancy(uint128 totalCommittedMaxGas)
        external
        view
        returns (uint128)
    {
        return uint128(Fees.rate(_config, totalCommittedMaxGas, _config.registryMaxGasCap));
    }

    function getTaskDetails(uint64 taskIndex) external view returns (TaskMetadata memory) {
        return _metadata(taskIndex);
    }

    function getTaskDetailsBulk(uint64[] calldata taskIndexes) external view returns (TaskMetadata[] memory details) {
        details = new TaskMetadata[](taskIndexes.length);
        uint256 count = 0;
        for (uint256 i = 0; i < taskIndexes.length; i++) {
            if (ifTaskExists(taskIndexes[i])) details[count++] = _metadata(taskIndexes[i]);
        }
        assembly ("memory-safe") {
            mstore(details, count)
        }
    }

    function getTaskOwner(uint64 taskIndex) external view returns (address) {
        return _existing(taskIndex).owner;
    }

    function ifTaskExists(uint64 taskIndex) public view returns (bool) {
        return _tasks[taskIndex].owner != address(0);
    }

    function getTasksByAddress(address taskOwner) external view returns (uint64[] memory) {
        return _select(_isOwnedBy, taskOwner);
    }

    function getTaskIdList() external view returns (uint64[] memory) {
        return _allTasks();
    }

    function getActiveTaskIds() external view returns (uint64[] memory) {
        return _select(_isActive, address(0));
    }

    function getSystemTaskIds() external view returns (uint64[] memory) {
        return _select(_isSystem, address(0));
    }

    function getNextTaskIndex() external view returns (uint64) {
        return _nextTaskIndex;
    }

    function totalTasks() external view returns (uint256) {
        return _totalTasks();
    }

    function getCycleLockedFees() external view returns (uint256) {
        return _cycleLockedFees;
    }

    function getTotalDepositedAutomationFees() external view returns (uint256) {
        return _totalDeposits;
    }

    function getTotalLockedBalance() external view returns (uint256) {
        return _lockedBalance();
    }

    function getUnclaimedRefund(address taskOwner) external view returns (uint256) {
        return _unclaimed[taskOwner];
    }

    function getGasCommittedForCurrentCycle() external view returns (uint128) {
        return _cycle.gasCommitted[uint256(TaskType.UST)];
    }

    function getGasCommittedForNextCycle() external view returns (uint128) {
        return _gasForNextCycle[uint256(TaskType.UST)];
    }

    function getSystemGasCommittedForCurrentCycle() external view returns (uint128) {
        return _cycle.gasCommitted[uint256(TaskType.GST)];
    }

    function getSystemGasCommittedForNextCycle() external view returns (uint128) {
        return _gasForNextCycle[uint256(TaskType.GST)];
    }

    function _select(function(Task storage, address) view returns (bool) matches, address account)
        private
        view
        returns (uint64[] memory)
    {
        uint64[] memory list = _allTasks();
        uint256 count = 0;
        for (uint256 i = 0; i < list.length; i++) {
            if (matches(_tasks[list[i]], account)) list[count++] = list[i];
        }
        return _truncate(list, count);
    }

    function _isOwnedBy(Task storage task, address account) private view returns (bool) {
        return task.owner == account;
    }

    function _isActive(Task storage task, address) private view returns (bool) {
        return task.state != TaskState.PENDING;
    }

    function _isSystem(Task storage task, address) private view returns (bool) {
        return task.taskType == TaskType.GST;
    }

    /// @notice The tasks as they were when the transition began: those that are left, merged with the dropped.
    function _snapshot() private view returns (uint64[] memory merged) {
        merged = new uint64[](_transitionSize());
        uint64 left = _tasks[RING].next;
        uint256 taken = 0;
        for (uint256 i = 0; i < merged.length; i++) {
            if (taken < _transition.droppedCount && _transition.dropped[taken] < left) {
                merged[i] = _transition.dropped[taken++];
            } else {
                (merged[i], left) = (left, _tasks[left].next);
            }
        }
    }
}
