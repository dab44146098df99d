// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IRemoval} from "../interfaces/IAutomationRegistry.sol";
import {
    CancelledTask,
    CycleState,
    Outcome,
    StoppedTask,
    TaskRemovalReason,
    TaskState,
    TaskType
} from "../interfaces/Types.sol";
import {Forwarder} from "../mixins/Forwarder.sol";
import {Task} from "../mixins/RegistryStorage.sol";
import {Runs} from "../mixins/Runs.sol";
import {Treasury} from "../mixins/Treasury.sol";

/// @notice The ways that a task ends in the middle of a cycle.
contract RemovalModule is IRemoval, Runs, Treasury, Forwarder {
    using SafeERC20 for IERC20;

    constructor(address nextModule) Forwarder(nextModule) {}

    function cancelTasks(uint64[] calldata taskIndexes) external nonReentrant {
        _cancel(taskIndexes, TaskType.UST);
    }

    function cancelSystemTasks(uint64[] calldata taskIndexes) external nonReentrant {
        _cancel(taskIndexes, TaskType.GST);
    }

    function stopTasks(uint64[] calldata taskIndexes) external nonReentrant {
        _stop(taskIndexes, TaskType.UST);
    }

    function stopSystemTasks(uint64[] calldata taskIndexes) external nonReentrant {
        _stop(taskIndexes, TaskType.GST);
    }

    function removeRegisteredTask(uint64 cycleIndex, uint64 taskIndex, TaskRemovalReason reason, string memory details)
        external
        nonReentrant
    {
        require(_automationEnabled, AutomationNotEnabled());
        require(_cycle.state == CycleState.STARTED, InvalidOperationForCurrentCycleState());
        require(cycleIndex == _cycle.index, InvalidInputCycleIndex());

        Task storage task = _tasks[taskIndex];
        bool broken = reason == TaskRemovalReason.ERROR;
        bool proved = broken ? _proveBroken(taskIndex) : task.owner != address(0) && !_isAdmissible(task, _limits());
        if (!proved) return;
        emit TaskRemovedBySystem(taskIndex, task.owner, task.taskType, _txHash(taskIndex), reason, details);
        _refundOrKeep(broken ? _releaseEarly(taskIndex) : _releaseInadmissible(taskIndex));
    }

    function claimRefund(address recipient) external nonReentrant {
        require(recipient != address(0), AddressCannotBeZero());
        uint256 amount = _unclaimed[msg.sender];
        require(amount > 0, InvalidAmount());
        delete _unclaimed[msg.sender];
        _totalUnclaimed -= amount;
        emit RefundClaimed(msg.sender, recipient, amount);
        _feeToken.safeTransfer(recipient, amount);
    }

    function _cancel(uint64[] calldata taskIndexes, TaskType taskType) private {
        _requireOpen(taskIndexes);
        CancelledTask[] memory cancelled = new CancelledTask[](taskIndexes.length);
        uint256 count = 0;
        for (uint256 i = 0; i < taskIndexes.length; i++) {
            uint64 taskIndex = taskIndexes[i];
            Task storage task = _tasks[taskIndex];
            if (!_existsAsCallers(task, taskType)) continue;
            require(task.state != TaskState.CANCELLED, AlreadyCancelled());
            if (task.state == TaskState.PENDING) {
                Refund memory refund = _releaseEarly(taskIndex);
                require(_canPay(refund), ErrorDepositRefund());
                _refundOrKeep(refund);
            } else {
                task.state = TaskState.CANCELLED;
                _setCommitted(task, false);
            }
            cancelled[count++] = CancelledTask(taskIndex, taskType, _txHash(taskIndex));
        }
        assembly ("memory-safe") {
            mstore(cancelled, count)
        }
        if (count > 0) emit TasksCancelled(cancelled, msg.sender);
    }

    function _stop(uint64[] calldata taskIndexes, TaskType taskType) private {
        _requireOpen(taskIndexes);
        StoppedTask[] memory stopped = new StoppedTask[](taskIndexes.length);
        uint256 count = 0;
        for (uint256 i = 0; i < taskIndexes.length; i++) {
            uint64 taskIndex = taskIndexes[i];
            if (!_existsAsCallers(_tasks[taskIndex], taskType)) continue;
            Refund memory refund = _releaseEarly(taskIndex);
            require(_canPay(refund), InsufficientBalanceForRefund());
            _refundOrKeep(refund);
            stopped[count++] = StoppedTask(taskIndex, refund.deposit, refund.fee, _txHash(taskIndex));
        }
        assembly ("memory-safe") {
            mstore(stopped, count)
        }
        if (count > 0) emit TasksStopped(stopped, msg.sender);
    }

    /// @notice For an end that is the owner's doing: half the deposit if the task never paid for a cycle, and
    /// otherwise all of it with half the fee for the time that is left.
    function _releaseEarly(uint64 taskIndex) private returns (Refund memory) {
        Task storage task = _tasks[taskIndex];
        uint256 deposit = task.state == TaskState.PENDING ? task.deposit / 2 : task.deposit;
        return _release(taskIndex, deposit, _feeFrom(task, block.timestamp) / 2);
    }

    function _releaseInadmissible(uint64 taskIndex) private returns (Refund memory) {
        Task storage task = _tasks[taskIndex];
        uint256 feeRefund = _feeFrom(task, block.timestamp);
        _logInadmissible(taskIndex, task.deposit, feeRefund);
        return _release(taskIndex, task.deposit, feeRefund);
    }

    /// @return Whether the task can be removed now. If not, its mark has been set or cleared.
    function _proveBroken(uint64 taskIndex) private returns (bool) {
        require(_callerIsPlainAccount(), CallerNotPlainAccount());
        Task storage task = _existing(taskIndex);
        Run memory run = _runOf(task, 0);
        uint256 gasLimit = Math.min(task.maxGasAmount, _terms.predicateGasCap);
        require(gasleft() >= _gasToCall(gasLimit), InsufficientGas());
        (Outcome outcome,) = _checkPredicate(run, gasLimit);

        bool broken = outcome == Outcome.PREDICATE_BROKEN;
        bool marked = task.brokenSince != 0;
        require(broken || marked, PredicateNotBroken());
        if (broken && marked) {
            require(block.timestamp >= _removableTime(task), GracePeriodNotOver(_removableTime(task)));
            return true;
        }
        _notePredicate(taskIndex, task, broken);
        return false;
    }

    function _requireOpen(uint64[] calldata taskIndexes) private view {
        require(_automationEnabled, AutomationNotEnabled());
        require(_cycle.state == CycleState.STARTED, CycleTransitionInProgress());
        require(taskIndexes.length > 0, TaskIndexesCannotBeEmpty());
    }

    /// @dev False for an unknown task. Reverts on somebody else's, and on one of the other type.
    function _existsAsCallers(Task storage task, TaskType taskType) private view returns (bool) {
        if (task.owner == address(0)) return false;
        require(task.owner == msg.sender, UnauthorizedAccount());
        require(task.taskType == taskType, UnsupportedTaskOperation());
        return true;
    }

    function _canPay(Refund memory refund) private view returns (bool) {
        return _feeToken.balanceOf(address(this)) >= uint256(refund.deposit) + refund.fee;
    }
}
