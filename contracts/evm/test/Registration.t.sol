// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

contract RegistrationTest is Fixture {
    function test_TakesTheFlatFeeAndTheDeposit() public {
        Request memory r = _request();
        TaskMetadata memory expected = TaskMetadata(
            GAS,
            100 gwei,
            DEPOSIT,
            DEPOSIT,
            _txHash(0),
            0,
            GENESIS,
            r.expiryTime,
            0,
            ALICE,
            TaskType.UST,
            TaskState.PENDING,
            r.payloadTx,
            r.predicate,
            r.auxData
        );
        vm.expectEmit();
        emit TaskRegistered(0, ALICE, FLAT_FEE, DEPOSIT, expected);
        _register(ALICE, r);

        _assertSpent(ALICE, 61.1 ether);
        vm.assertEq(abi.encode(registry.getTaskDetails(0)), abi.encode(expected));
        vm.assertEq(registry.getTotalDepositedAutomationFees(), DEPOSIT);
        vm.assertEq(registry.getGasCommittedForNextCycle(), GAS);
        vm.assertEq(registry.getGasCommittedForCurrentCycle(), 0);
    }

    function test_ASystemTaskPaysNothingAndKeepsItsPriority() public {
        _register(ALICE);
        _registerSystem(9, _request());
        _registerSystem(0, _request());
        vm.assertEq(registry.getTaskDetails(1).priority, 9);
        vm.assertEq(registry.getTaskDetails(2).priority, 2);
        vm.assertEq(registry.getTaskDetails(1).gasPriceCap + registry.getTaskDetails(1).depositFee, 0);
        vm.assertEq(registry.getSystemGasCommittedForNextCycle(), 2 * GAS);
        _nextCycle();
        vm.assertEq(registry.getSystemGasCommittedForCurrentCycle(), 2 * GAS);
        vm.assertEq(registry.getCycleLockedFees(), CYCLE_FEE);
    }

    function test_ViewsListTasks() public {
        _register(ALICE);
        _registerSystem(0, _request());
        _nextCycle();
        _register(BOB);
        _register(ALICE);
        vm.prank(BOB);
        registry.stopTasks(_list(2));

        _assertList(registry.getTaskIdList(), _list(0, 1, 3));
        _assertList(registry.getActiveTaskIds(), _list(0, 1));
        _assertList(registry.getSystemTaskIds(), _list(1));
        _assertList(registry.getTasksByAddress(ALICE), _list(0, 3));
        vm.assertEq(registry.getTaskDetailsBulk(_list(2, 3)).length, 1);
        vm.assertEq(registry.getTaskOwner(1), SYSTEM);
        vm.assertEq(registry.totalTasks(), 3);
        vm.assertEq(registry.getNextTaskIndex(), 4);
        vm.assertTrue(!registry.ifTaskExists(2) && !registry.ifTaskExists(type(uint64).max));
        vm.expectRevert(TaskDoesNotExist.selector);
        registry.getTaskDetails(2);
    }

    function test_KeepsAuxDataAndAnUnboundedPriceCap() public {
        registry.updateDataLengthCaps(4096, 2048, 4, 2);
        Request memory r = _request();
        r.gasPriceCap = type(uint128).max;
        r.auxData = new bytes[](2);
        (r.auxData[0], r.auxData[1]) = ("ab", "cd");
        TaskMetadata memory stored = registry.getTaskDetails(_register(ALICE, r));
        vm.assertEq(stored.auxData[1], "cd");
        vm.assertEq(stored.gasPriceCap, type(uint128).max);
        r.auxData[1] = "cde";
        _refuses(r, AuxDataTooLarge.selector);
    }

    function test_RefusesWhileClosed() public {
        Request memory r = _request();
        registry.disableRegistration();
        _refuses(r, RegistrationDisabled.selector);
        registry.disableAutomation();
        _refuses(r, AutomationNotEnabled.selector);
        r.auxData = new bytes[](1);
        _refuses(r, AuxDataTooLarge.selector);

        registry.enableAutomation();
        registry.enableRegistration();
        _register(ALICE);
        _endCycle();
        _refuses(_request(), CycleTransitionInProgress.selector);
    }

    function test_RefusesABadPayload() public {
        Request memory r = _request();
        r.payloadTx = _payload(0, address(target), new bytes(4096));
        _refuses(r, PayloadTooLarge.selector);
        r.payloadTx = bytes.concat(_request().payloadTx, hex"00");
        _refuses(r, PayloadNotWordAligned.selector);
        r.payloadTx = _payload(0, address(0), "1234");
        _refuses(r, AddressCannotBeZero.selector);
        r.payloadTx = _payload(0, BOB, "1234");
        _refuses(r, AddressCannotBeEOA.selector);
        r.payloadTx = _payload(0, address(target), "123");
        _refuses(r, InvalidPayloadLength.selector);
        r.payloadTx = abi.encode(type(uint256).max, target, "1234", _none());
        vm.expectRevert();
        _register(ALICE, r);
    }

    function test_RefusesABadGasAmount() public {
        Request memory r = _request();
        r.maxGasAmount = 0;
        _refuses(r, InvalidMaxGasAmount.selector);
        r.maxGasAmount = 15e6 + 1;
        vm.expectRevert(abi.encodeWithSelector(MaxGasAmountExceedsChainCap.selector, 15e6 + 1, 15e6));
        _register(ALICE, r);
    }

    function test_RefusesAMalformedPredicate() public {
        Request memory r = _request();
        r.predicate = abi.encode(target, new bytes(2048));
        _refuses(r, PredicateTooLarge.selector);
        r.predicate = bytes.concat(_request().predicate, hex"00");
        _refuses(r, PredicateNotWordAligned.selector);
        r.predicate = abi.encode(address(0), "1234");
        _refuses(r, AddressCannotBeZero.selector);
        r.predicate = abi.encode(BOB, "1234");
        _refuses(r, AddressCannotBeEOA.selector);
        r.predicate = abi.encode(target, "123");
        _refuses(r, InvalidPayloadLength.selector);
        r.predicate = "";
        _refuses(r, InvalidPayloadLength.selector);
    }

    function test_RefusesAPredicateThatDoesNotAnswer() public {
        target.setPredicate(Target.Mood.REVERTS);
        _refuses(_request(), StaticCallToPredicateFailed.selector);
        target.setPredicate(Target.Mood.WRITES);
        _refuses(_request(), StaticCallToPredicateFailed.selector);
        target.setPredicate(Target.Mood.SHORT_ANSWER);
        _refuses(_request(), InvalidReturnLengthOfPredicate.selector);
        target.setPredicate(Target.Mood.NOT_A_BOOL);
        _refuses(_request(), InvalidReturnTypeOfPredicate.selector);
        target.setPredicate(Target.Mood.UNWILLING);
        _register(ALICE);
    }

    function test_CapacityIsForEachType() public {
        Config memory config = _config();
        (config.taskCapacity, config.sysTaskCapacity) = (1, 1);
        _deploy(config, true);
        _register(ALICE);
        _refuses(_request(), TaskCapacityReached.selector);
        _registerSystem(0, _request());
        vm.expectRevert(TaskCapacityReached.selector);
        _registerSystem(0, _request());
    }

    function test_RefusesCapsThatAreTooLow() public {
        Request memory r = _request();
        r.gasPriceCap = 0;
        _refuses(r, InvalidGasPriceCap.selector);
        registry.updateChainLimits(ChainLimits(15e6, 5));
        r.gasPriceCap = 4;
        vm.expectRevert(abi.encodeWithSelector(GasPriceCapBelowMinimum.selector, 4, 5));
        _register(ALICE, r);
        (r.gasPriceCap, r.feeCap) = (5, CYCLE_FEE - 1);
        vm.expectRevert(abi.encodeWithSelector(InsufficientFeeCapForCycle.selector, CYCLE_FEE));
        _register(ALICE, r);
    }

    function test_RefusesABadExpiry() public {
        Request memory r = _request();
        r.expiryTime = 0;
        _refuses(r, InvalidExpiryTime.selector);
        r.expiryTime = GENESIS;
        _refuses(r, InvalidExpiryTime.selector);
        r.expiryTime = GENESIS + CYCLE;
        _refuses(r, TaskExpiresBeforeNextCycle.selector);
        r.expiryTime = GENESIS + 604_801;
        _refuses(r, InvalidTaskDuration.selector);
        _registerSystem(0, r);
    }

    function test_ABufferedGasCapBindsAtOnce() public {
        Config memory config = _config();
        (config.registryMaxGasCap, config.sysRegistryMaxGasCap) = (GAS - 1, GAS - 1);
        (config.automationBaseFeeWeiPerSec, config.congestionBaseFeeWeiPerSec) = (1, 1);
        _buffer(config);
        Request memory r = _request();
        r.feeCap = 1e5 ether;
        _refuses(r, GasCommittedExceedsMaxGasCap.selector);
        vm.expectRevert(GasCommittedExceedsMaxGasCap.selector);
        _registerSystem(0, r);
    }

    function test_ASystemTaskNeedsAuthorization() public {
        registry.revokeAuthorization(SYSTEM);
        vm.expectRevert(UnauthorizedAccount.selector);
        _registerSystem(0, _request());
    }

    function _refuses(Request memory r, bytes4 selector) private {
        vm.expectRevert(selector);
        _register(ALICE, r);
    }
}
