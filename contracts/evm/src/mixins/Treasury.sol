// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {CycleState, TaskState, TaskType} from "../interfaces/Types.sol";
import {BoundedToken} from "../libraries/BoundedToken.sol";
import {Fees} from "../libraries/Fees.sol";
import {Task} from "./RegistryStorage.sol";
import {TaskBook} from "./TaskBook.sol";

/// @notice What leaves in the fee token: refunds from what is locked, and rewards from what is not.
/// @dev The invariant: `_cycleLockedFees` is at least the sum of `_paidForCycle` and `_gapFee` over the tasks
/// that have not been charged for a later cycle. Each payment locks at least those two, both only fall until the
/// task pays again, and no refund of fees is more than they are. So `_release` cannot underflow, and no task is
/// refunded from what another paid.
abstract contract Treasury is TaskBook {
    using BoundedToken for IERC20;

    /// @dev What a removed task's owner gets back.
    struct Refund {
        uint64 taskIndex;
        address owner;
        uint128 deposit;
        uint128 fee;
    }

    uint8 private constant DEPOSIT_REFUND = 0;
    uint8 private constant FEE_REFUND = 1;
    /// @dev A little less than a transaction costs outside its meter: its base cost, and paying the reward.
    uint256 private constant UNMETERED_TRANSACTION_GAS = 50_000;
    /// @dev Enough for the two token calls that pay a reward.
    uint256 private constant REWARD_GAS = 270_000;

    function _lockedBalance() internal view returns (uint256) {
        return _totalDeposits + _cycleLockedFees + _transition.chargedFees + _totalUnclaimed;
    }

    /// @notice Removes a task, and unlocks its deposit and what it paid for this cycle. What the refund
    /// leaves of those becomes the registry's.
    /// @param depositRefund At most the deposit.
    /// @param feeRefund At most `_paidForCycle`. The `_gapFee` is always refunded beside it.
    function _release(uint64 taskIndex, uint256 depositRefund, uint256 feeRefund) internal returns (Refund memory) {
        Task storage task = _tasks[taskIndex];
        uint256 gapFee = _gapFee(task);
        _totalDeposits -= task.deposit;
        _cycleLockedFees -= _paidForCycle(task) + gapFee;
        // The casts hold: neither is more than was paid, and no payment is more than a fee cap.
        Refund memory refund = Refund(taskIndex, task.owner, uint128(depositRefund), uint128(feeRefund + gapFee));
        _erase(taskIndex);
        return refund;
    }

    /// @notice What a task paid for the time in this cycle that it has held its place, and will.
    function _paidForCycle(Task storage task) private view returns (uint256) {
        return _feeFrom(task, Math.max(_cycle.startTime, task.paidFromTime));
    }

    /// @notice What a task paid for time before this cycle started, which is 0 unless it expires in this cycle.
    /// @dev Say that a task which expires at 10:30 is charged at 10:00, for 30 minutes, and the transition drags
    /// on until 10:10. The cycle then owes it only 20 minutes, and the fee for the other 10 is its gap fee.
    function _gapFee(Task storage task) internal view returns (uint256) {
        if (task.chargedTime == 0) return 0;
        return _cycleFee(task, Math.min(task.expiryTime - task.chargedTime, _cycle.durationSecs)) - _paidForCycle(task);
    }

    /// @notice What a task paid for the part of this cycle that lies after `time`.
    function _feeFrom(Task storage task, uint256 time) internal view returns (uint256) {
        if (task.state == TaskState.PENDING || task.taskType == TaskType.GST) return 0;
        return _cycleFee(task, Math.saturatingSub(Math.min(_cycleEndTime(), task.expiryTime), time));
    }

    function _cycleFee(Task storage task, uint256 secs) private view returns (uint256) {
        return Fees.fee(_cycle.rate, secs, task.maxGasAmount, _cycle.gasCap);
    }

    /// @notice Pays a refund, or keeps it for `claimRefund`. One account's trouble must not hold up the rest.
    function _refundOrKeep(Refund memory refund) internal {
        uint256 amount = uint256(refund.deposit) + refund.fee;
        if (amount == 0) return;
        if (_feeToken.tryTransfer(refund.owner, amount)) return _logRefund(refund);

        _unclaimed[refund.owner] += amount;
        _totalUnclaimed += amount;
        if (refund.fee > 0) {
            emit ErrorInsufficientBalanceToRefund(refund.taskIndex, refund.owner, FEE_REFUND, refund.fee);
        }
        if (refund.deposit > 0) {
            emit ErrorInsufficientBalanceToRefund(refund.taskIndex, refund.owner, DEPOSIT_REFUND, refund.deposit);
        }
    }

    function _logRefund(Refund memory refund) private {
        if (refund.fee > 0) emit TaskFeeRefund(refund.taskIndex, refund.owner, refund.fee);
        if (refund.deposit > 0) emit TaskDepositFeeRefund(refund.taskIndex, refund.owner, refund.deposit);
    }

    /// @dev Call it before the task is released.
    function _logInadmissible(uint64 taskIndex, uint256 depositRefund, uint256 feeRefund) internal {
        Task storage task = _tasks[taskIndex];
        emit TaskRemovedByGasConfigUpdate(
            taskIndex,
            task.owner,
            task.taskType,
            task.maxGasAmount,
            task.gasPriceCap,
            _chainLimits.txGasLimitCap,
            _limits().minGasPrice,
            uint128(feeRefund),
            uint128(depositRefund),
            _txHash(taskIndex)
        );
    }

    /// @notice Pays back the caller's gas since `gasAtStart`, with a margin.
    /// @dev Splitting the work gains nothing. The margin does not depend on the number of calls, and only a plain
    /// account, which needs a transaction for each call, is paid for a transaction.
    /// @param margin In wei.
    function _rewardChore(uint256 gasAtStart, uint256 taskCount, uint256 margin) internal {
        uint256 gasUsed = gasAtStart - gasleft() + (_callerIsPlainAccount() ? UNMETERED_TRANSACTION_GAS : 0);
        _reward(Math.min(gasUsed * _rewardGasPrice() + margin, taskCount * _terms.maxRewardPerTask));
    }

    function _rewardGasPrice() internal view returns (uint256) {
        return Math.min(tx.gasprice, block.basefee + _terms.maxTipWei);
    }

    /// @notice Pays the caller as much of this as the cycle's cap and the unlocked fees allow. The end of a
    /// transition unlocks a cycle's fees, so what cannot be paid before then joins the caller's next reward.
    /// @dev Asks for its gas even with nothing to pay, or an estimate made at a gas price of 0 would fall short.
    function _reward(uint256 amount) internal {
        require(gasleft() >= REWARD_GAS, InsufficientGas());
        uint256 deferredBefore = _deferredRewards[msg.sender];
        uint256 due = deferredBefore + Math.min(amount, Math.saturatingSub(_terms.maxRewardPerCycle, _cycle.rewarded));
        if (due == 0) return;
        uint256 paid = _payFromEarnings(due);
        uint256 deferred = _cycle.state == CycleState.FINISHED ? due - paid : 0;
        _deferredRewards[msg.sender] = deferred;
        _cycle.rewarded += Math.saturatingSub(paid + deferred, deferredBefore);
    }

    function _payFromEarnings(uint256 amount) private returns (uint256 paid) {
        (, uint256 balance) = _feeToken.tryBalanceOf(address(this));
        paid = Math.min(amount, Math.saturatingSub(balance, _lockedBalance()));
        if (paid == 0 || !_feeToken.tryTransfer(msg.sender, paid)) return 0;
        emit KeeperRewarded(msg.sender, paid);
    }
}
