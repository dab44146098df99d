// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {Memory} from "@openzeppelin/contracts/utils/Memory.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Executor} from "./Executor.sol";
import {IExecution} from "./interfaces/IAutomationRegistry.sol";
import {
    ChainLimits,
    Config,
    DataLengthCaps,
    GasAccount,
    KeeperTerms,
    Outcome,
    RunResult,
    TaskType
} from "./interfaces/Types.sol";
import {CronSchedule} from "./libraries/CronSchedule.sol";
import {Settings} from "./libraries/Settings.sol";
import {CycleClock} from "./mixins/CycleClock.sol";
import {Forwarder} from "./mixins/Forwarder.sol";
import {Task} from "./mixins/RegistryStorage.sol";
import {Runs} from "./mixins/Runs.sol";
import {Treasury} from "./mixins/Treasury.sol";

/// @notice The registry's address and storage. It runs tasks and keeps their prepaid coin itself, and
/// forwards every other call of `IAutomationRegistry` to its modules.
contract AutomationRegistry is IExecution, Runs, Treasury, CycleClock, Forwarder {
    uint256 private constant WITHDRAWAL_DELAY_SECS = 1 minutes;
    /// @dev What a batch costs whatever is in it: the transaction's 21,000, the settings, and the payout.
    uint256 private constant BATCH_GAS = 43_000;
    /// @dev What a run costs outside its meter: calldata, sorting, the debit, the event and the result.
    uint256 private constant UNMETERED_RUN_GAS = 11_200;

    constructor(
        address firstModule,
        address owner,
        IERC20 feeToken,
        bool enabled,
        Config memory config,
        ChainLimits memory limits,
        KeeperTerms memory terms
    ) Forwarder(firstModule) {
        require(owner != address(0), AddressCannotBeZero());
        require(firstModule.code.length > 0 && address(feeToken).code.length > 0, AddressCannotBeEOA());
        Settings.validate(config);
        Settings.validate(limits);
        Settings.validate(terms);
        (_owner, _feeToken, _executorTemplate) = (owner, feeToken, address(new Executor()));
        _config = config;
        _chainLimits = limits;
        _terms = terms;
        _lengthCaps = DataLengthCaps(4096, 2048, 0, 0);
        (_tasks[RING].previous, _tasks[RING].next) = (RING, RING);
        (_automationEnabled, _registrationEnabled) = (enabled, true);
        emit OwnershipTransferred(address(0), owner);
        if (enabled) _startEmptyCycle();
    }

    function execute(uint64[] calldata taskIndexes) external nonReentrant returns (RunResult[] memory results) {
        require(_callerIsPlainAccount(), CallerNotPlainAccount());
        require(taskIndexes.length > 0, TaskIndexesCannotBeEmpty());
        RunContext memory context = _runContext(block.timestamp, block.number, block.basefee);
        uint256[] memory queue = _inRunningOrder(taskIndexes);
        // The share of a task that does not run stays with the keeper, so padding a batch earns nothing.
        uint256 sharedGas = UNMETERED_RUN_GAS + Math.ceilDiv(BATCH_GAS, queue.length);
        results = new RunResult[](queue.length);

        uint256 payment = 0;
        uint256 reward = 0;
        Memory.Pointer free = Memory.getFreeMemoryPointer();
        for (uint256 i = 0; i < queue.length; i++) {
            RunResult memory result = results[i];
            result.taskIndex = uint64(queue[i]);
            reward += _serve(result, context, sharedGas);
            payment += result.payment;
            // Memory costs more as it grows, and no task should pay for what the ones before it used.
            Memory.unsafeSetFreeMemoryPointer(free);
        }
        // System tasks come last.
        if (_tasks[uint64(queue[queue.length - 1])].taskType == TaskType.GST) _reward(reward);
        if (payment > 0) Address.sendValue(payable(msg.sender), payment);
    }

    function getCurrentRun() external view returns (address taskOwner, uint64 taskIndex, uint64 tick) {
        uint256 run = _currentRun;
        if (run != 0) return (_tasks[uint64(run >> 64)].owner, uint64(run >> 64), uint64(run));
    }

    function depositGas() external payable nonReentrant {
        require(msg.value > 0, InvalidAmount());
        _gasAccounts[msg.sender].balance += SafeCast.toUint104(msg.value);
        emit GasDeposited(msg.sender, msg.value);
    }

    function requestGasWithdrawal(uint256 amount) external nonReentrant {
        GasAccount storage account = _gasAccounts[msg.sender];
        require(amount <= account.balance, InsufficientBalance());
        account.withdrawing = uint104(amount);
        account.unlockTime = uint40(block.timestamp + WITHDRAWAL_DELAY_SECS);
        emit GasWithdrawalRequested(msg.sender, amount, account.unlockTime);
    }

    function withdrawGas(address recipient) external nonReentrant {
        require(recipient != address(0), AddressCannotBeZero());
        GasAccount storage account = _gasAccounts[msg.sender];
        uint104 amount = account.withdrawing;
        require(amount > 0, InvalidAmount());
        require(block.timestamp >= account.unlockTime, WithdrawalNotReady(account.unlockTime));
        account.balance -= amount;
        account.withdrawing = 0;
        emit GasWithdrawn(msg.sender, recipient, amount);
        Address.sendValue(payable(recipient), amount);
    }

    /// @dev An insertion sort: one pass for a keeper that has sorted them, and at its own cost for one that has not.
    /// @return keys The tasks' `_sortKey`s, ascending.
    function _inRunningOrder(uint64[] calldata taskIndexes) private view returns (uint256[] memory keys) {
        keys = new uint256[](taskIndexes.length);
        for (uint256 i = 0; i < keys.length; i++) {
            uint256 key = _sortKey(taskIndexes[i]);
            uint256 place = i;
            unchecked {
                for (; place > 0 && keys[place - 1] > key; place--) {
                    keys[place] = keys[place - 1];
                }
            }
            keys[place] = key;
        }
    }

    /// @dev Orders by type, then priority, then index. The index is the low 64 bits, so a cast recovers it.
    function _sortKey(uint64 taskIndex) private view returns (uint256) {
        Task storage task = _tasks[taskIndex];
        return task.taskType == TaskType.UST ? taskIndex : 1 << 128 | uint256(task.priority) << 64 | taskIndex;
    }

    /// @return reward What a system task's run has earned in the fee token.
    function _serve(RunResult memory result, RunContext memory context, uint256 sharedGas)
        private
        returns (uint256 reward)
    {
        uint256 gasAtStart = gasleft();
        Task storage task = _tasks[result.taskIndex];
        Outcome outcome = _checkTiming(task, context);
        if (outcome != Outcome.RUNNABLE) return _skip(result, task, outcome);
        Run memory run = _runOf(task, context.maxGasPrice);
        uint256 tick = _dueTick(task, run, context.time);
        outcome = _checkTerms(run, tick, context);
        if (outcome == Outcome.RUNNABLE) {
            outcome = _attempt(result.taskIndex, task, run, tick, context.predicateGasCap);
        }
        if (outcome != Outcome.SUCCEEDED && outcome != Outcome.FAILED) return _skip(result, task, outcome);

        result.outcome = outcome;
        _useUpTick(task, run);
        unchecked {
            result.gasUsed = Math.min(gasAtStart - gasleft() + sharedGas, run.maxGas + MAX_OVERHEAD_GAS);
        }
        reward = _settle(result, task, run, context);
        bool success = outcome == Outcome.SUCCEEDED;
        emit TaskExecuted(
            result.taskIndex, run.owner, msg.sender, success, uint64(tick), result.gasUsed, result.payment
        );
    }

    function _skip(RunResult memory result, Task storage task, Outcome outcome) private returns (uint256 reward) {
        result.outcome = outcome;
        emit TaskSkipped(result.taskIndex, outcome, task.lastRunBlock);
        return 0;
    }

    function _attempt(uint64 taskIndex, Task storage task, Run memory run, uint256 tick, uint256 predicateGasCap)
        private
        returns (Outcome)
    {
        uint256 gasLimit = run.maxGas;
        require(gasleft() >= _gasToCall(gasLimit), InsufficientGas());
        if (run.predicate.length > 0) {
            (Outcome outcome, uint256 gasUsed) = _checkPredicate(run, Math.min(gasLimit, predicateGasCap));
            _notePredicate(taskIndex, task, outcome == Outcome.PREDICATE_BROKEN);
            if (outcome != Outcome.RUNNABLE) return outcome;
            gasLimit = Math.saturatingSub(gasLimit, gasUsed);
        }
        _currentRun = 1 << 128 | uint256(taskIndex) << 64 | tick;
        bool success = _act(taskIndex, task, run, gasLimit);
        _currentRun = 0;
        return success ? Outcome.SUCCEEDED : Outcome.FAILED;
    }

    function _useUpTick(Task storage task, Run memory run) private {
        (task.lastRunBlock, task.lastRunTime) = (uint40(block.number), uint40(block.timestamp));
        if (run.schedule.length == 0) return;
        task.nextTick = uint40(CronSchedule.nextTick(_scheduleOf(run), block.timestamp));
    }

    function _settle(RunResult memory result, Task storage task, Run memory run, RunContext memory context)
        private
        returns (uint256 reward)
    {
        if (run.isSystem) {
            reward = _allowReward(task, result.gasUsed * _rewardGasPrice());
        } else {
            result.payment = _payment(context, result.gasUsed, Math.min(tx.gasprice, run.maxGasPrice), run.maxGasPrice);
        }
        _debit(run.owner, result.outcome == Outcome.SUCCEEDED ? result.payment + run.value : result.payment);
    }

    function _act(uint64 taskIndex, Task storage task, Run memory run, uint256 gasLimit) private returns (bool) {
        try run.executor.perform{value: run.value}(run.target, run.data, gasLimit) {
            if (task.failures > 0) task.failures = 0;
            return true;
        } catch (bytes memory reason) {
            require(reason.length > 0, InsufficientGas());
            if (task.failures < type(uint8).max) task.failures++;
            emit TaskFailed(taskIndex, task.owner, task.failures, reason);
            return false;
        }
    }

    /// @dev `_checkTerms` has seen that the balance covers this, and nothing could touch it since.
    function _debit(address taskOwner, uint256 amount) private {
        GasAccount storage account = _gasAccounts[taskOwner];
        (uint104 balance, uint104 withdrawing) = (account.balance - uint104(amount), account.withdrawing);
        account.balance = balance;
        if (withdrawing > balance) account.withdrawing = balance;
    }

    /// @return allowed As much of `cost` as this system task has left of its allowance for the cycle.
    function _allowReward(Task storage task, uint256 cost) private returns (uint256 allowed) {
        if (task.rewardCycle != _cycle.index) (task.rewardCycle, task.rewarded) = (_cycle.index, 0);
        allowed = Math.min(cost, Math.saturatingSub(_terms.maxRewardPerTask, task.rewarded));
        task.rewarded += uint128(allowed);
    }
}
