// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

/// @notice What a transition does with each task, and what it pays the keeper.
contract TransitionTest is Fixture {
    function test_ChargesAndActivates() public {
        _register(ALICE);
        _endCycle();
        vm.expectEmit();
        emit TaskCycleFeeWithdraw(2, 0, ALICE, CYCLE_FEE);
        registry.processTasks(2, _list(0));
        vm.assertTrue(registry.getTaskDetails(0).taskState == TaskState.ACTIVE);
        _nextCycle();
        _assertSpent(ALICE, FLAT_FEE + DEPOSIT + 2 * CYCLE_FEE);
        vm.assertEq(registry.getCycleLockedFees(), CYCLE_FEE);
        vm.assertEq(registry.getGasCommittedForCurrentCycle(), GAS);
    }

    function test_APendingTaskPaysForTheWholeCycle() public {
        _active(_expiring(CYCLE + 1));
        _assertSpent(ALICE, FLAT_FEE + DEPOSIT + CYCLE_FEE);
        vm.assertEq(registry.getGasCommittedForNextCycle(), 0);
    }

    function test_AnActiveTaskPaysUntilItsExpiryAndIsThenDropped() public {
        _active(_expiring(2 * CYCLE + CYCLE / 4));
        _nextCycle();
        _endCycle();
        vm.expectEmit();
        emit TaskDepositFeeRefund(0, ALICE, DEPOSIT);
        vm.expectEmit();
        emit RemovedTasks(4, _list(0));
        registry.processTasks(4, _list(0));
        _assertSpent(ALICE, FLAT_FEE + CYCLE_FEE + CYCLE_FEE / 4);
    }

    function test_DropsWhatTheChainNoLongerAdmits() public {
        _register(ALICE);
        _registerSystem(0, _request());
        registry.updateChainLimits(ChainLimits(15e6, 101 gwei));
        _endCycle();
        vm.expectEmit();
        emit TaskRemovedByGasConfigUpdate(0, ALICE, TaskType.UST, GAS, 100 gwei, 15e6, 101 gwei, 0, DEPOSIT, _txHash(0));
        registry.processTasks(2, _list(0, 1));
        _assertSpent(ALICE, FLAT_FEE);
        _assertList(registry.getActiveTaskIds(), _list(1));

        registry.updateChainLimits(ChainLimits(uint32(GAS) - 1, 0));
        _nextCycle();
        vm.assertEq(registry.totalTasks(), 0);
    }

    function test_DropsATaskWhoseFeeCapIsSurpassed() public {
        Request memory r = _expiring(2 days);
        r.feeCap = CYCLE_FEE;
        _register(ALICE, r);
        Config memory config = _config();
        config.automationBaseFeeWeiPerSec *= 2;
        _buffer(config);
        _skip(1 days);
        _endCycle();
        vm.expectEmit();
        emit TaskCancelledCapacitySurpassed(0, ALICE, 2 * CYCLE_FEE, CYCLE_FEE, _txHash(0));
        registry.processTasks(2, _list(0));
        _assertSpent(ALICE, FLAT_FEE);
    }

    function test_AShortBalanceOrAllowanceForfeitsTheDeposit() public {
        _register(ALICE);
        _register(BOB);
        token.setBalance(ALICE, CYCLE_FEE - 1);
        token.setAllowance(BOB, address(registry), CYCLE_FEE - 1);
        _endCycle();
        vm.expectEmit();
        emit TaskCancelledInsufficientBalanceAllowance(
            0, ALICE, CYCLE_FEE, CYCLE_FEE - 1, WEALTH - 61.1 ether, _txHash(0)
        );
        registry.processTasks(2, _list(0, 1));
        vm.assertEq(token.balanceOf(ALICE), CYCLE_FEE - 1);
        _assertSpent(BOB, FLAT_FEE + DEPOSIT);
        vm.assertEq(registry.getTotalLockedBalance() + registry.totalTasks(), 0);
    }

    function test_ALateCycleEndChargesNobodyForTheGap() public {
        _active(_request());
        _skip(10 * CYCLE);
        _nextCycle();
        _assertSpent(ALICE, FLAT_FEE + DEPOSIT + 2 * CYCLE_FEE);
        (, uint64 start,,) = registry.getCycleInfo();
        vm.assertEq(start, _now());
    }

    function test_ASlowTransitionChargesNobodyForTheGap() public {
        _register(ALICE, _expiring(2 * CYCLE + CYCLE / 2));
        _register(BOB);
        _nextCycle();
        _endCycle();
        _process(1);
        _skip(CYCLE / 4);
        _process(1);
        _nextCycle();
        // It was charged for half a cycle, of which a quarter passed before the cycle started.
        _assertSpent(ALICE, FLAT_FEE + CYCLE_FEE + CYCLE_FEE / 4);
    }

    function test_PaysTheKeeperFromFeesWithinTheCaps() public {
        _register(ALICE);
        _register(BOB);
        vm.txGasPrice(1 gwei);
        _endCycle();
        uint256 forEnding = token.balanceOf(KEEPER);
        vm.assertTrue(forEnding > 50_000 gwei && forEnding < 0.001 ether);

        vm.fee(1000 gwei);
        vm.txGasPrice(1000 gwei);
        _process(2);
        vm.assertEq(token.balanceOf(KEEPER), forEnding + 0.002 ether, "the cap for each task");

        KeeperTerms memory terms = _terms();
        terms.maxRewardPerCycle = 0.0025 ether;
        registry.updateKeeperTerms(terms);
        _endCycle();
        _process(1);
        vm.assertEq(token.balanceOf(KEEPER), forEnding + 0.0025 ether, "the cap for the cycle");
    }

    function test_RewardsNeverComeFromLockedFunds() public {
        _register(ALICE);
        registry.withdrawFees(FLAT_FEE, BOB);
        vm.txGasPrice(1 gwei);
        _nextCycle();
        vm.assertEq(token.balanceOf(KEEPER), 0);
    }

    function test_ARewardThatNoFeesCoverYetIsPaidWhenTheTransitionEnds() public {
        _active(_request());
        registry.withdrawFees(FLAT_FEE, BOB);
        vm.fee(1000 gwei);
        vm.txGasPrice(1000 gwei);
        _endCycle();
        vm.assertEq(token.balanceOf(KEEPER), 0);
        _process(1);
        vm.assertEq(token.balanceOf(KEEPER), 0.002 ether);
        _nextCycle();
        vm.assertEq(token.balanceOf(KEEPER), 0.004 ether, "paid once");
    }

    function test_AnEstimateAtNoGasPriceIsEnoughAtAnyPrice() public {
        _register(ALICE);
        _skip(CYCLE);
        uint256 gas = 50_000;
        for (bool done = false; !done; gas += 10_000) {
            uint256 snapshot = vm.snapshotState();
            (done,) = address(registry).call{gas: gas}(abi.encodeCall(registry.monitorCycleEnd, ()));
            vm.revertToState(snapshot);
        }
        vm.txGasPrice(1 gwei);
        vm.prank(KEEPER);
        registry.monitorCycleEnd{gas: gas}();
        vm.assertTrue(token.balanceOf(KEEPER) > 0);
    }

    function test_ACallThatDoesNothingEarnsNothing() public {
        _register(ALICE);
        _endCycle();
        vm.txGasPrice(1 gwei);
        _endCycle();
        _process(0);
        vm.assertEq(token.balanceOf(KEEPER), 0);
    }

    function _expiring(uint64 afterSecs) private view returns (Request memory r) {
        r = _request();
        r.expiryTime = GENESIS + afterSecs;
    }
}
