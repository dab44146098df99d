// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Clones} from "@openzeppelin/contracts/proxy/Clones.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Answer, Executor} from "../Executor.sol";
import {IRegistration} from "../interfaces/IAutomationRegistry.sol";
import {AccessListEntry, CycleState, TaskTerms, TaskType} from "../interfaces/Types.sol";
import {Record} from "../libraries/Records.sol";
import {Admission} from "../mixins/Admission.sol";
import {Forwarder} from "../mixins/Forwarder.sol";
import {Task} from "../mixins/RegistryStorage.sol";

/// @notice Admits tasks. The checks come in Supra's order.
contract RegistrationModule is IRegistration, Admission, Forwarder {
    struct Request {
        TaskType taskType;
        uint64 expiryTime;
        uint128 maxGasAmount;
        uint128 feeCap;
        bool startNow;
        /// 0 for a task with no schedule.
        uint40 firstTick;
        Record record;
    }

    uint256 private constant WORD_BYTES = 32;
    uint256 private constant SELECTOR_BYTES = 4;

    constructor(address nextModule) Forwarder(nextModule) {}

    function register(
        bytes memory payloadTx,
        bytes memory predicate,
        uint64 expiryTime,
        uint128 maxGasAmount,
        uint128 gasPriceCap,
        uint128 automationFeeCapForCycle,
        uint64,
        bytes[] memory auxData
    ) external nonReentrant returns (uint64 taskIndex) {
        Request memory request = _request(payloadTx, predicate, expiryTime, maxGasAmount);
        request.record.auxData = auxData;
        return _registerForUser(request, gasPriceCap, automationFeeCapForCycle);
    }

    function registerCron(
        string memory expression,
        bytes memory payloadTx,
        bytes memory predicate,
        uint64 expiryTime,
        uint128 maxGasAmount,
        uint128 gasPriceCap,
        uint128 automationFeeCapForCycle
    ) external nonReentrant returns (uint64 taskIndex) {
        Request memory request = _request(payloadTx, predicate, expiryTime, maxGasAmount);
        request.firstTick = _setSchedule(request.record, expression);
        return _registerForUser(request, gasPriceCap, automationFeeCapForCycle);
    }

    function registerTask(
        bytes memory payloadTx,
        bytes memory predicate,
        uint64 expiryTime,
        TaskTerms memory terms,
        bool startNow,
        uint128 maxFlatFee
    ) external nonReentrant returns (uint64 taskIndex) {
        require(_config.flatRegistrationFeeWei <= maxFlatFee, FlatFeeAboveMaximum(_config.flatRegistrationFeeWei));
        Request memory request = _request(payloadTx, predicate, expiryTime, terms.maxGasAmount);
        if (bytes(terms.cronExpression).length > 0) {
            request.firstTick = _setSchedule(request.record, terms.cronExpression);
        }
        (request.record.deadlineSecs, request.startNow) = (terms.deadlineSecs, startNow);
        _checkDeadline(request.record);
        return _registerForUser(request, terms.gasPriceCap, terms.automationFeeCapForCycle);
    }

    function registerSystemTask(
        bytes memory payloadTx,
        bytes memory predicate,
        uint64 expiryTime,
        uint128 maxGasAmount,
        uint64 priority,
        bytes[] memory auxData
    ) external nonReentrant returns (uint64 taskIndex) {
        require(_authorized[msg.sender], UnauthorizedAccount());
        Request memory request = _request(payloadTx, predicate, expiryTime, maxGasAmount);
        (request.taskType, request.record.auxData) = (TaskType.GST, auxData);
        taskIndex = _admit(request);
        _tasks[taskIndex].priority = priority == 0 ? taskIndex : priority;
        emit SystemTaskRegistered(taskIndex, msg.sender, block.timestamp, _metadata(taskIndex));
    }

    function _request(bytes memory payloadTx, bytes memory predicate, uint64 expiryTime, uint128 maxGasAmount)
        private
        view
        returns (Request memory request)
    {
        (request.expiryTime, request.maxGasAmount) = (expiryTime, maxGasAmount);
        (request.record.payloadTx, request.record.predicate) = (payloadTx, predicate);
        request.record.registrationTime = uint64(block.timestamp);
    }

    function _registerForUser(Request memory request, uint128 gasPriceCap, uint128 feeCap)
        private
        returns (uint64 taskIndex)
    {
        (request.record.gasPriceCap, request.feeCap) = (gasPriceCap, feeCap);
        taskIndex = _admit(request);
        uint128 flatFee = _config.flatRegistrationFeeWei;
        _totalDeposits += feeCap;
        emit TaskRegistered(taskIndex, msg.sender, flatFee, feeCap, _metadata(taskIndex));

        uint256 startFee = request.startNow ? _start(taskIndex, _tasks[taskIndex]) : 0;
        _collect(startFee + flatFee + feeCap);
        if (request.firstTick > 0) {
            emit CronScheduled(taskIndex, msg.sender, request.record.cronExpression, request.firstTick);
        }
    }

    function _admit(Request memory request) private returns (uint64 taskIndex) {
        bool scheduled = request.record.schedule.length > 0;
        bool endless = scheduled && request.expiryTime == 0;
        _checkAuxData(request.record.auxData);
        require(_automationEnabled, AutomationNotEnabled());
        require(_registrationEnabled, RegistrationDisabled());
        require(_cycle.state == CycleState.STARTED, CycleTransitionInProgress());
        _checkPayload(request.record.payloadTx);
        _checkGas(request.maxGasAmount);
        Executor executor = _callersExecutor();
        if (!scheduled || request.record.predicate.length > 0) _tryPredicate(request, executor);
        _checkCapacity(request.taskType);
        if (request.taskType == TaskType.UST) {
            _checkPrices(request.maxGasAmount, request.record.gasPriceCap, request.feeCap);
        }
        if (!endless) _checkExpiry(request);
        _checkRoom(request.taskType, request.maxGasAmount);

        Task storage task;
        (taskIndex, task) = _append(request.taskType);
        task.owner = msg.sender;
        task.expiryTime = endless ? NEVER : uint40(request.expiryTime);
        task.maxGasAmount = uint32(request.maxGasAmount);
        (task.deposit, task.nextTick, task.isNewLoad) = (request.feeCap, request.firstTick, true);
        _writeRecord(task, request.record);
        _setCommitted(task, task.expiryTime > _cycleEndTime());
    }

    function _callersExecutor() private returns (Executor) {
        address executor = _executorOf(msg.sender);
        if (executor.code.length == 0) Clones.cloneDeterministic(_executorTemplate, _executorSalt(msg.sender));
        return Executor(payable(executor));
    }

    function _checkAuxData(bytes[] memory auxData) private view {
        uint256 length = 0;
        for (uint256 i = 0; i < auxData.length; i++) {
            length += auxData[i].length;
        }
        require(
            auxData.length <= _lengthCaps.maxAuxDataEntries && length <= _lengthCaps.maxAuxDataLength, AuxDataTooLarge()
        );
    }

    function _checkPayload(bytes memory payloadTx) private view {
        require(payloadTx.length <= _lengthCaps.maxPayloadLength, PayloadTooLarge());
        require(payloadTx.length % WORD_BYTES == 0, PayloadNotWordAligned());
        require(payloadTx.length > 0, InvalidPayloadLength());
        (, address target, bytes memory data,) = abi.decode(payloadTx, (uint128, address, bytes, AccessListEntry[]));
        _checkCall(target, data);
    }

    function _checkCall(address target, bytes memory data) private view {
        require(target != address(0), AddressCannotBeZero());
        require(target.code.length > 0, AddressCannotBeEOA());
        require(data.length >= SELECTOR_BYTES, InvalidPayloadLength());
    }

    function _tryPredicate(Request memory request, Executor executor) private view {
        bytes memory predicate = request.record.predicate;
        require(predicate.length <= _lengthCaps.maxPredicateLength, PredicateTooLarge());
        require(predicate.length % WORD_BYTES == 0, PredicateNotWordAligned());
        require(predicate.length > 0, InvalidPayloadLength());
        (address target, bytes memory data) = abi.decode(predicate, (address, bytes));
        _checkCall(target, data);

        (Answer answer,) = executor.check(target, data, Math.min(request.maxGasAmount, _terms.predicateGasCap));
        require(answer != Answer.REVERTED, StaticCallToPredicateFailed());
        require(answer != Answer.WRONG_LENGTH, InvalidReturnLengthOfPredicate());
        require(answer != Answer.NOT_A_BOOL, InvalidReturnTypeOfPredicate());
    }

    function _checkCapacity(TaskType taskType) private view {
        uint256 capacity = taskType == TaskType.UST ? _config.taskCapacity : _config.sysTaskCapacity;
        require(_taskCount[uint256(taskType)] < capacity, TaskCapacityReached());
    }

    function _checkExpiry(Request memory request) private view {
        uint256 cap = request.taskType == TaskType.UST ? _config.taskDurationCapSecs : _config.sysTaskDurationCapSecs;
        require(request.expiryTime > block.timestamp, InvalidExpiryTime());
        require(request.expiryTime - block.timestamp <= cap && request.expiryTime < NEVER, InvalidTaskDuration());
        require(request.startNow || request.expiryTime > _cycleEndTime(), TaskExpiresBeforeNextCycle());
    }
}
