// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {ICycles} from "../interfaces/IAutomationRegistry.sol";
import {CycleState, TaskState, TaskType} from "../interfaces/Types.sol";
import {BoundedToken} from "../libraries/BoundedToken.sol";
import {Fees} from "../libraries/Fees.sol";
import {CycleClock} from "../mixins/CycleClock.sol";
import {Forwarder} from "../mixins/Forwarder.sol";
import {Task} from "../mixins/RegistryStorage.sol";
import {Treasury} from "../mixins/Treasury.sol";

/// @notice Ends cycles, and takes each task through the transition that follows.
contract CycleModule is ICycles, CycleClock, Treasury, Forwarder {
    using BoundedToken for IERC20;

    /// @dev Listing a task takes about 2,500 gas, and the last batch of a transition must fit in a transaction.
    uint256 private constant MAX_TASKS_IN_ONE_EVENT = 2200;
    /// @dev A keeper's margin on each task that it processes, which also covers the task's calldata.
    uint256 private constant TASK_MARGIN_GAS = 2000;
    /// @dev Its margin on beginning a transition and on ending it, which also covers unwrapping the rewards.
    uint256 private constant STEP_MARGIN_GAS = 60_000;

    constructor(address nextModule) Forwarder(nextModule) {}

    function monitorCycleEnd() external nonReentrant {
        uint256 gasAtStart = gasleft();
        if (_cycle.state != CycleState.STARTED || block.timestamp < _cycleEndTime()) return;
        _planCycle();
        bool isEmpty = _totalTasks() == 0;
        if (isEmpty) _startCycle();
        else _beginTransition(CycleState.FINISHED);
        _rewardChore(gasAtStart, 1, isEmpty ? 0 : _stepMargin());
    }

    function processTasks(uint64 cycleIndex, uint64[] calldata taskIndexes) external nonReentrant {
        uint256 gasAtStart = gasleft();
        require(_inTransition(), InvalidRegistryState());
        bool suspended = _cycle.state == CycleState.SUSPENDED;
        require(cycleIndex == (suspended ? _cycle.index : _cycle.index + 1), InvalidInputCycleIndex());
        if (taskIndexes.length == 0) return;

        _processBatch(cycleIndex, taskIndexes, suspended);
        uint256 margin = taskIndexes.length * TASK_MARGIN_GAS * _rewardGasPrice();
        if (_transition.cursor == RING) {
            suspended ? _endSuspension() : _endTransition();
            margin += _stepMargin();
        }
        _rewardChore(gasAtStart, taskIndexes.length, margin);
    }

    function enableAutomation() external onlyOwner nonReentrant {
        require(!_automationEnabled, AlreadyEnabled());
        _automationEnabled = true;
        if (_cycle.state == CycleState.READY) _startEmptyCycle();
        emit AutomationEnabled(true);
    }

    function disableAutomation() external onlyOwner nonReentrant {
        require(_automationEnabled, AlreadyDisabled());
        _automationEnabled = false;
        if (_cycle.state == CycleState.STARTED) {
            require(_totalTasks() == 0 || block.timestamp < _cycleEndTime(), InvalidRegistryState());
            _suspend(block.timestamp);
        } else if (_cycle.state == CycleState.FINISHED && _transition.processed == 0) {
            _suspend(_cycleEndTime());
        }
        emit AutomationDisabled(false);
    }

    /// @dev The flat premium stands for a rollup's data fee, as it does in a run.
    function _stepMargin() private view returns (uint256) {
        return STEP_MARGIN_GAS * _rewardGasPrice() + _terms.flatPremiumWei;
    }

    function _processBatch(uint64 cycleIndex, uint64[] calldata taskIndexes, bool suspended) private {
        uint64[] memory kept = new uint64[](taskIndexes.length);
        uint64[] memory dropped = new uint64[](taskIndexes.length);
        (uint256 keptCount, uint256 droppedCount) = (0, 0);
        for (uint256 i = 0; i < taskIndexes.length; i++) {
            uint64 taskIndex = taskIndexes[i];
            if (_process(taskIndex, suspended)) {
                kept[keptCount++] = taskIndex;
            } else {
                dropped[droppedCount++] = taskIndex;
                _transition.dropped[_transition.droppedCount++] = taskIndex;
            }
        }
        if (droppedCount > 0) emit RemovedTasks(cycleIndex, _truncate(dropped, droppedCount));
        if (keptCount > 0 && !_fitsOneEvent()) emit ActiveTasks(cycleIndex, _truncate(kept, keptCount));
    }

    function _fitsOneEvent() private view returns (bool) {
        return _transitionSize() <= MAX_TASKS_IN_ONE_EVENT;
    }

    function _process(uint64 taskIndex, bool suspended) private returns (bool kept) {
        Task storage task = _tasks[taskIndex];
        require(task.owner != address(0), UnknownTaskToProcess(taskIndex));
        require(taskIndex == _transition.cursor, OutOfOrderTaskProcessingRequest());
        _transition.cursor = task.next;
        _transition.processed++;
        if (!suspended) return _renew(taskIndex, task);
        _refundOrKeep(_release(taskIndex, task.deposit, _feeFrom(task, _transition.suspendedTime)));
        return false;
    }

    function _renew(uint64 taskIndex, Task storage task) private returns (bool kept) {
        if (task.state == TaskState.CANCELLED) return _drop(taskIndex, task.deposit);
        if (block.timestamp >= task.expiryTime) return _dropUncharged(taskIndex, task);
        if (!_isAdmissible(task, _limits())) {
            _logInadmissible(taskIndex, task.deposit, 0);
            return _drop(taskIndex, task.deposit);
        }
        if (task.taskType == TaskType.UST && !_charge(taskIndex, task)) return false;
        task.state = TaskState.ACTIVE;
        _setCommitted(task, task.expiryTime > block.timestamp + _config.cycleDurationSecs);
        return true;
    }

    /// @notice Takes the coming cycle's fee from the owner's wallet, or drops the task.
    function _charge(uint64 taskIndex, Task storage task) private returns (bool kept) {
        uint256 fee = _comingFee(task);
        if (fee > task.deposit) {
            uint128 shown = uint128(Math.min(fee, type(uint128).max));
            emit TaskCancelledCapacitySurpassed(taskIndex, task.owner, shown, task.deposit, _txHash(taskIndex));
            return _dropUncharged(taskIndex, task);
        }
        if (fee > 0 && !_feeToken.tryTransferFrom(task.owner, fee)) return _dropUnpaid(taskIndex, task, uint128(fee));

        _transition.chargedFees += fee;
        emit TaskCycleFeeWithdraw(_cycle.index + 1, taskIndex, task.owner, uint128(fee));
        (task.chargedTime, task.isNewLoad) = (task.isNewLoad ? 0 : uint40(block.timestamp), false);
        return true;
    }

    function _comingFee(Task storage task) private view returns (uint256) {
        uint256 secs = _config.cycleDurationSecs;
        if (!task.isNewLoad) secs = Math.min(task.expiryTime - block.timestamp, secs);
        return Fees.fee(_transition.rate, secs, task.maxGasAmount, _config.registryMaxGasCap);
    }

    /// @notice Drops a task that has expired or is over its fee cap. New load that has made the coming cycle
    /// dearer pays for that cycle from its deposit, or anybody could raise everybody's fee for nothing.
    function _dropUncharged(uint64 taskIndex, Task storage task) private returns (bool kept) {
        bool raisedRate = task.isNewLoad && task.committed && _transition.rate > _config.automationBaseFeeWeiPerSec;
        uint128 fee = raisedRate ? uint128(Math.min(_comingFee(task), task.deposit)) : 0;
        if (fee > 0) emit TaskCycleFeeWithdraw(_cycle.index + 1, taskIndex, task.owner, fee);
        return _drop(taskIndex, task.deposit - fee);
    }

    /// @notice The deposit is forfeited only if the token says that the owner was short.
    function _dropUnpaid(uint64 taskIndex, Task storage task, uint128 fee) private returns (bool kept) {
        (bool knowsBalance, uint256 balance) = _feeToken.tryBalanceOf(task.owner);
        (bool knowsAllowance, uint256 allowance) = _feeToken.tryAllowance(task.owner);
        bytes32 txHash = _txHash(taskIndex);
        if (knowsBalance && knowsAllowance && (balance < fee || allowance < fee)) {
            emit TaskCancelledInsufficientBalanceAllowance(taskIndex, task.owner, fee, balance, allowance, txHash);
            return _drop(taskIndex, 0);
        }
        // A contract could be calling from inside the token's own lock, to have sound tasks dropped.
        require(_callerIsPlainAccount(), TransferFailed());
        emit TaskCancelledTransferFailed(taskIndex, task.owner, fee, txHash);
        return _drop(taskIndex, task.deposit);
    }

    function _drop(uint64 taskIndex, uint256 depositRefund) private returns (bool kept) {
        _refundOrKeep(_release(taskIndex, depositRefund, 0));
        return false;
    }

    function _endTransition() private {
        _startCycle();
        if (_totalTasks() > 0 && _fitsOneEvent()) emit ActiveTasks(_cycle.index, _allTasks());
        if (!_automationEnabled) _suspend(block.timestamp);
    }

    function _endSuspension() private {
        if (_automationEnabled) _startEmptyCycle();
        else _becomeReady();
    }
}
