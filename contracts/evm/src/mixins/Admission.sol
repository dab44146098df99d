// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Config, CronSpec, TaskState, TaskType} from "../interfaces/Types.sol";
import {CronParser} from "../libraries/CronParser.sol";
import {CronSchedule} from "../libraries/CronSchedule.sol";
import {Record} from "../libraries/Records.sol";
import {Task} from "./RegistryStorage.sol";
import {Treasury} from "./Treasury.sol";

/// @notice The checks and payments that registering a task and changing it have in common.
abstract contract Admission is Treasury {
    using SafeERC20 for IERC20;

    /// @dev A shorter deadline would leave a keeper no time to land its transaction.
    uint256 private constant MIN_DEADLINE_SECS = 1 minutes;

    /// @return firstTick The schedule's first tick after now.
    function _setSchedule(Record memory record, string memory expression) internal view returns (uint40 firstTick) {
        CronSpec memory spec = CronParser.parse(expression);
        (record.cronExpression, record.schedule) = (expression, abi.encode(spec));
        return uint40(CronSchedule.nextTick(spec, block.timestamp));
    }

    function _checkDeadline(Record memory record) internal pure {
        bool isValid = record.schedule.length > 0 && record.deadlineSecs >= MIN_DEADLINE_SECS;
        require(record.deadlineSecs == 0 || isValid, InvalidDeadline());
    }

    function _checkGas(uint128 maxGasAmount) internal view {
        uint64 cap = _chainLimits.txGasLimitCap;
        require(maxGasAmount > 0, InvalidMaxGasAmount());
        require(maxGasAmount <= cap, MaxGasAmountExceedsChainCap(maxGasAmount, cap));
    }

    /// @dev The task's own gas must not be among what is committed.
    function _checkPrices(uint128 maxGasAmount, uint128 gasPriceCap, uint128 feeCap) internal view {
        require(gasPriceCap > 0, InvalidGasPriceCap());
        uint128 minGasPrice = _limits().minGasPrice;
        require(gasPriceCap >= minGasPrice, GasPriceCapBelowMinimum(gasPriceCap, minGasPrice));
        uint128 estimate = _estimateFee(maxGasAmount, _gasForNextCycle[uint256(TaskType.UST)]);
        require(feeCap >= estimate, InsufficientFeeCapForCycle(estimate));
    }

    /// @notice Requires room for this much more gas, under each config that the next cycle or a later one will have.
    function _checkRoom(TaskType taskType, uint256 gas) internal view {
        uint256 committed = _gasForNextCycle[uint256(taskType)] + gas;
        bool fitsBuffer = !_hasConfigBuffer || committed <= _gasCapOf(_configBuffer, taskType);
        bool fitsCurrent = _isConfigBufferDue() || committed <= _gasCapOf(_config, taskType);
        require(fitsBuffer && fitsCurrent, GasCommittedExceedsMaxGasCap());
    }

    /// @return due What the owner must pay.
    function _start(uint64 taskIndex, Task storage task) internal returns (uint256 due) {
        task.state = TaskState.ACTIVE;
        emit TaskStarted(taskIndex, task.owner);
        return _chargeFromNow(taskIndex, task, 0);
    }

    /// @notice Locks an active task's fee for the rest of this cycle, at this cycle's rate.
    /// @param credit What the task has locked already, and could otherwise get back.
    /// @return due What the owner must pay.
    function _chargeFromNow(uint64 taskIndex, Task storage task, uint256 credit) internal returns (uint256 due) {
        uint256 fee = _feeFrom(task, block.timestamp);
        require(fee <= task.deposit, InsufficientFeeCapForCycle(SafeCast.toUint128(fee)));
        (task.paidFromTime, task.chargedTime) = (uint40(block.timestamp), 0);
        due = Math.saturatingSub(fee, credit);
        _cycleLockedFees += due;
        emit TaskCycleFeeWithdraw(_cycle.index, taskIndex, task.owner, uint128(due));
    }

    function _collect(uint256 amount) internal {
        if (amount == 0) return;
        uint256 balanceBefore = _feeToken.balanceOf(address(this));
        _feeToken.safeTransferFrom(msg.sender, address(this), amount);
        // A token that taxes transfers would have this payment refunded from other people's.
        require(_feeToken.balanceOf(address(this)) >= balanceBefore + amount, TransferFailed());
    }

    function _gasCapOf(Config storage config, TaskType taskType) private view returns (uint256) {
        return taskType == TaskType.UST ? config.registryMaxGasCap : config.sysRegistryMaxGasCap;
    }
}
