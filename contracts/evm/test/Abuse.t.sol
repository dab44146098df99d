// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Shipped.sol";

/// @notice What a stranger, or the registry's owner, can do to a registry with the shipped defaults.
contract AbuseTest is Shipped {
    uint128 private constant LARGE = 13e6;

    function test_LoadThatExpiresAtOnceEvictsNobodyAndPaysTheRateThatItSet() public {
        _registerEndless(10, GAS);
        _nextCycle();
        Request memory r = _expiringASecondIntoTheNextCycle();
        for (uint256 i = 0; i < 4; i++) {
            _register(BOB, r);
        }
        _assertStrangerPaysForTheCycle();
    }

    function test_StartingThatLoadAtOnceDoesNotSpareIt() public {
        _registerEndless(10, GAS);
        _nextCycle();
        _skip(_config().cycleDurationSecs);
        Request memory r = _expiringASecondIntoTheNextCycle();
        for (uint64 i = 0; i < 4; i++) {
            _register(BOB, r);
            vm.prank(BOB);
            registry.startTask(10 + i);
        }
        _assertStrangerPaysForTheCycle();
    }

    function test_NorDoesGrowingSmallTasksIntoIt() public {
        _registerEndless(10, GAS);
        Request memory r = _request();
        r.expiryTime = GENESIS + 2 * _config().cycleDurationSecs + 1;
        for (uint256 i = 0; i < 4; i++) {
            _register(BOB, r);
        }
        _nextCycle();
        token.setBalance(BOB, WEALTH - 4 * (_config().flatRegistrationFeeWei + r.feeCap));
        _skip(_config().cycleDurationSecs);
        for (uint64 i = 0; i < 4; i++) {
            vm.prank(BOB);
            registry.updateTask(10 + i, TaskTerms("", LARGE, r.gasPriceCap, r.feeCap, 0));
        }
        _assertStrangerPaysForTheCycle();
    }

    function test_LoadWithTheLeastFeeCapsPaysAllOfThem() public {
        _registerEndless(10, GAS);
        Request memory r = _request();
        (r.expiryTime, r.maxGasAmount) = (GENESIS + 3 days, LARGE);
        uint256 deposits = 0;
        for (uint256 i = 0; i < 4; i++) {
            deposits += r.feeCap = registry.estimateAutomationFee(LARGE);
            _register(BOB, r);
        }
        _nextCycle();
        vm.assertEq(registry.getTasksByAddress(ALICE).length, 10);
        vm.assertEq(registry.getTasksByAddress(BOB).length, 1);
        vm.assertEq(_spent(BOB) - r.feeCap, 4 * _config().flatRegistrationFeeWei + deposits);
    }

    function test_ATaskThatALateKeeperLetExpirePaysNothingWithoutCongestion() public {
        Request memory r = _expiringASecondIntoTheNextCycle();
        _register(BOB, r);
        _skip(2 days);
        _nextCycle();
        _assertSpent(BOB, _config().flatRegistrationFeeWei);
    }

    function test_NoCapacityCanJamATransition() public {
        vm.pauseGasMetering();
        Config memory config = _config();
        (config.taskCapacity, config.registryMaxGasCap) = (2500, 500e6);
        _buffer(config);
        _nextCycle();
        _registerEndless(2500, GAS);
        _endCycle();
        _process(2499);
        vm.resumeGasMetering();

        uint64[] memory last = _list(2499);
        vm.cool(address(registry));
        vm.expectEmit();
        emit ActiveTasks(3, last);
        registry.processTasks{gas: 1e6}(3, last);
        _assertCycle(3, CycleState.STARTED);

        // One event lists up to 2,200 tasks, which makes theirs the costliest last batch there is.
        vm.pauseGasMetering();
        uint64[] memory surplus = new uint64[](300);
        for (uint64 i = 0; i < 300; i++) {
            surplus[i] = i;
        }
        vm.prank(ALICE);
        registry.stopTasks(surplus);
        _endCycle();
        _process(2199);
        vm.resumeGasMetering();
        vm.cool(address(registry));
        registry.processTasks{gas: 7e6}(4, last);
        _assertCycle(4, CycleState.STARTED);
    }

    function test_TheOwnerCannotMakeCyclesShortOrMoreThanDoubleAPrice() public {
        Config memory config = _config();
        config.cycleDurationSecs = 1;
        _refuses(config, CycleTooShort.selector);
        config = _config();
        config.flatRegistrationFeeWei = 2 * config.flatRegistrationFeeWei + 1;
        _refuses(config, PriceRiseTooSteep.selector);
        config = _config();
        config.automationBaseFeeWeiPerSec = config.automationBaseFeeWeiPerSec * 201 / 100;
        _refuses(config, PriceRiseTooSteep.selector);
        config = _config();
        config.registryMaxGasCap /= 3;
        _refuses(config, PriceRiseTooSteep.selector);
        config = _config();
        (config.congestionExponent, config.maxCongestionExponent) = (8, 8);
        _refuses(config, PriceRiseTooSteep.selector);
    }

    function test_ARiseLeavesADayToLeaveIn() public {
        _registerEndless(1, GAS);
        _nextCycle();
        uint256 cycleFee = registry.getCycleLockedFees();
        _skip(_config().cycleDurationSecs - 1);
        Config memory config = _config();
        config.automationBaseFeeWeiPerSec *= 2;
        vm.expectEmit();
        emit ConfigNoticeGiven(_now() + 1 days);
        _buffer(config);
        KeeperTerms memory terms = _terms();
        terms.premiumBps = 10_000;
        registry.updateKeeperTerms(terms);
        (uint64 configTime, uint64 termsTime,) = registry.getPendingChanges();
        vm.assertTrue(configTime == _now() + 1 days && termsTime == configTime);

        _nextCycle();
        vm.assertEq(registry.getCycleLockedFees(), cycleFee);
        vm.assertEq(registry.getKeeperTerms().premiumBps, 2000);
        _nextCycle();
        vm.assertEq(registry.getCycleLockedFees(), 2 * cycleFee);
        vm.assertEq(registry.getKeeperTerms().premiumBps, 10_000);
    }

    function test_AnOwnerThatRaisesPricesAsFastAsItCanTakesDaysToUseUpAnAllowance() public {
        _registerEndless(1, GAS);
        _nextCycle();
        token.setAllowance(ALICE, address(registry), 30 * registry.getCycleLockedFees());
        uint256 since = _now();
        Config memory config = _config();
        config.cycleDurationSecs = 600;
        _buffer(config);
        while (registry.totalTasks() > 0) {
            _nextCycle();
            (bool isBuffered,) = registry.getConfigBuffer();
            if (isBuffered) continue;
            config.automationBaseFeeWeiPerSec *= 2;
            _buffer(config);
        }
        vm.assertGe(_now() - since, 5 days);
    }

    function test_ARiseInTheFlatFeeCannotBePutInFrontOfARegistration() public {
        _skip(2 days);
        Config memory config = _config();
        uint128 flatFee = config.flatRegistrationFeeWei;
        config.flatRegistrationFeeWei *= 2;
        _buffer(config);
        _endCycle();
        vm.assertEq(registry.getConfig().flatRegistrationFeeWei, flatFee);

        // An owner can still hold a rise back after its notice, so a registration can name its own limit.
        _endCycle();
        Request memory r = _endless(GAS);
        TaskTerms memory terms = TaskTerms("0 * * * *", GAS, r.gasPriceCap, r.feeCap, 0);
        vm.expectRevert(abi.encodeWithSelector(FlatFeeAboveMaximum.selector, 2 * flatFee));
        registry.registerTask(r.payloadTx, "", 0, terms, false, flatFee);
    }

    function test_BetterTermsApplyAtOnceAndCallOffARise() public {
        KeeperTerms memory terms = _terms();
        terms.premiumBps = 3000;
        registry.updateKeeperTerms(terms);
        terms.premiumBps = 1000;
        registry.updateKeeperTerms(terms);
        vm.assertEq(registry.getKeeperTerms().premiumBps, 1000);
        _skip(2 days);
        _nextCycle();
        vm.assertEq(registry.getKeeperTerms().premiumBps, 1000);
    }

    function _expiringASecondIntoTheNextCycle() private view returns (Request memory r) {
        (, uint64 start, uint64 duration,) = registry.getCycleInfo();
        r = _request();
        (r.expiryTime, r.maxGasAmount) = (start + duration + 1, LARGE);
    }

    function _assertStrangerPaysForTheCycle() private {
        uint256 cycleFee = registry.estimateAutomationFeeWithCommittedOccupancy(LARGE, 3 * LARGE + 10 * GAS);
        vm.assertGe(cycleFee, 2 * registry.estimateAutomationFeeWithCommittedOccupancy(LARGE, 0));
        _endCycle();
        _skip(2);
        _process(14);
        vm.assertEq(registry.getTasksByAddress(ALICE).length, 10);
        vm.assertEq(registry.totalTasks(), 10);
        _assertSpent(BOB, 4 * (_config().flatRegistrationFeeWei + cycleFee));
    }

    function _refuses(Config memory config, bytes4 selector) private {
        (, bytes memory result) = address(registry).call(_bufferCall(config));
        vm.assertEq(result, abi.encodePacked(selector));
    }
}
