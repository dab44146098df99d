// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IExecutor} from "../src/interfaces/IExecutor.sol";
import "./support/Fixture.sol";

interface IOwnersCall {
    function call(address target, uint256 value, bytes calldata data) external;
}

/// @notice Starting a task at once, changing it, deadlines, and what a target can learn of its run.
contract UpdatesTest is Fixture {
    function test_StartingPaysForTheRestOfTheCycleAndRunsAtOnce() public {
        _register(ALICE);
        _skip(CYCLE / 4);
        vm.assertEq(registry.estimateStartFee(GAS, 0), 2.25 ether);
        vm.expectEmit();
        emit TaskStarted(0, ALICE);
        vm.expectEmit();
        emit TaskCycleFeeWithdraw(1, 0, ALICE, 2.25 ether);
        _start();
        _run(0, Outcome.SUCCEEDED);
        vm.assertEq(registry.getCycleLockedFees(), 2.25 ether);
        vm.expectRevert(TaskNotPending.selector);
        _start();
        _nextCycle();
        _assertSpent(ALICE, FLAT_FEE + DEPOSIT + 2.25 ether + CYCLE_FEE);
    }

    function test_AStartedTaskIsRefundedOnlyFromWhatItPaid() public {
        _active(_request());
        _skip(CYCLE / 2);
        _register(BOB);
        vm.startPrank(BOB);
        registry.startTask(1);
        registry.stopTasks(_list(1));
        vm.stopPrank();
        _assertSpent(BOB, FLAT_FEE + 0.75 ether);
        vm.assertEq(registry.getCycleLockedFees(), CYCLE_FEE);
    }

    function test_OnlyATaskThatStartsAtOnceMayExpireWithinTheCycle() public {
        Request memory r = _request();
        r.expiryTime = GENESIS + CYCLE / 2;
        vm.expectRevert(TaskExpiresBeforeNextCycle.selector);
        _registerTask(r, _taskTerms("", 0), false);
        _run(_registerTask(r, _taskTerms("", 0), true), Outcome.SUCCEEDED);
        vm.assertEq(registry.getGasCommittedForNextCycle(), 0);
        _nextCycle();
        _assertSpent(ALICE, FLAT_FEE + CYCLE_FEE / 2);
    }

    function test_ANewScheduleKeepsThePlaceAndTheState() public {
        _registerCron("0 0 1 1 *", _request());
        _nextCycle();
        TaskTerms memory terms = _taskTerms("*/5 * * * *", 120);
        terms.gasPriceCap = 7 gwei;
        vm.expectEmit();
        emit TaskUpdated(0, ALICE, terms);
        vm.expectEmit();
        emit CronScheduled(0, ALICE, "*/5 * * * *", _now() + 300);
        _update(terms);
        vm.assertEq(abi.encode(registry.getTaskTerms(0)), abi.encode(terms));
        vm.assertEq(registry.getTaskDetails(0).registrationTime, GENESIS);
        _skip(300);
        _run(0, Outcome.SUCCEEDED);
        _assertSpent(ALICE, FLAT_FEE + DEPOSIT + CYCLE_FEE);
    }

    function test_AChangeCannotRevertABatchThatWasSizedBeforeIt() public {
        _registerCron("* * * * *", _request());
        _register(BOB);
        _nextCycle();
        uint256 gas = 100_000 + 2 * registry.getTaskStatus(0, 0, 0).gasLimit;
        TaskTerms memory terms = _taskTerms("* * * * *", 0);
        terms.maxGasAmount = 10 * GAS;
        _update(terms);
        uint64[] memory both = _list(0, 1);
        vm.prank(KEEPER, KEEPER);
        RunResult[] memory results = registry.execute{gas: gas}(both);
        vm.assertTrue(results[0].outcome == Outcome.JUST_CHANGED && results[1].outcome == Outcome.SUCCEEDED);
        vm.assertEq(registry.getTaskStatus(0, 0, 0).retryTime, _now() + 60);
        _skip(59);
        _run(0, Outcome.JUST_CHANGED);
        _skip(1);
        vm.assertEq(registry.getCronInfo(0).nextTick, GENESIS + 60, "the waiting tick is kept");
        _run(0, Outcome.SUCCEEDED);
    }

    function test_MoreGasPaysTheDifferenceAndLessGetsNothingBack() public {
        _active(_request());
        _skip(CYCLE / 2);
        TaskTerms memory terms = _taskTerms("", 0);
        terms.maxGasAmount = 3 * GAS;
        _update(terms);
        uint256 spent = FLAT_FEE + DEPOSIT + CYCLE_FEE + 3 ether;
        _assertSpent(ALICE, spent);
        vm.assertEq(registry.getGasCommittedForNextCycle(), 3 * GAS);
        terms.maxGasAmount = 2 * GAS;
        _update(terms);
        _assertSpent(ALICE, spent);
        _nextCycle();
        _assertSpent(ALICE, spent + 2 * CYCLE_FEE);
    }

    function test_TheDepositFollowsTheFeeCap() public {
        _register(ALICE);
        TaskTerms memory terms = _taskTerms("", 0);
        uint128[2] memory caps = [100 ether, CYCLE_FEE];
        for (uint256 i = 0; i < caps.length; i++) {
            terms.automationFeeCapForCycle = caps[i];
            _update(terms);
            _assertSpent(ALICE, FLAT_FEE + caps[i]);
            vm.assertEq(registry.getTotalLockedBalance(), caps[i]);
        }
        terms.automationFeeCapForCycle--;
        vm.expectRevert(abi.encodeWithSelector(InsufficientFeeCapForCycle.selector, CYCLE_FEE));
        _update(terms);
    }

    function test_RefusesABadChange() public {
        _refuses(_taskTerms("", 0), TaskDoesNotExist.selector);
        _active(_request());
        _refuses(_taskTerms("* * * * *", 0), NotCronTask.selector);
        _refuses(_taskTerms("", 60), InvalidDeadline.selector);
        _refuses(TaskTerms("", 0, 1, DEPOSIT, 0), InvalidMaxGasAmount.selector);
        _refuses(TaskTerms("", GAS, 0, DEPOSIT, 0), InvalidGasPriceCap.selector);
        Request memory large = _request();
        (large.maxGasAmount, large.feeCap) = (11e6, 1e5 ether);
        _register(BOB, large);
        _refuses(TaskTerms("", 9e6 + 1, 1, 1e5 ether, 0), GasCommittedExceedsMaxGasCap.selector);
        vm.expectRevert(UnauthorizedAccount.selector);
        registry.updateTask(0, _taskTerms("", 0));
        vm.expectRevert(UnauthorizedAccount.selector);
        registry.startTask(1);
        vm.prank(ALICE);
        registry.cancelTasks(_list(0));
        _refuses(_taskTerms("", 0), AlreadyCancelled.selector);
        _endCycle();
        _refuses(_taskTerms("", 0), CycleTransitionInProgress.selector);
    }

    function test_ATickRunsUpToItsDeadlineAndNoLater() public {
        Request memory r = _request();
        vm.expectRevert(InvalidDeadline.selector);
        _registerTask(r, _taskTerms("0 * * * *", 59), true);
        _registerTask(r, _taskTerms("0 * * * *", 300), true);
        _skip(1 hours + 300);
        _run(0, Outcome.SUCCEEDED);
        _skip(1 hours + 1);
        _run(0, Outcome.TICK_MISSED);
        vm.assertEq(registry.getTaskStatus(0, 0, 0).nextTick, GENESIS + 3 hours);
        _skip(3 hours - 1);
        vm.assertEq(registry.getCronInfo(0).nextTick, GENESIS + 5 hours);
        _run(0, Outcome.SUCCEEDED);
        _run(0, Outcome.NOT_DUE);
    }

    function test_ATargetLearnsItsTaskAndTick() public {
        _register(BOB);
        Request memory r = _request();
        r.payloadTx = _payload(0, address(target), abi.encodeCall(Target.noteRun, ()));
        TaskTerms memory terms = _taskTerms("0 * * * *", 0);
        terms.maxGasAmount = 300_000;
        _registerTask(r, terms, true);
        _skip(1 hours + 7);
        _run(1, Outcome.SUCCEEDED);
        vm.assertEq(target.notedRun(), abi.encode(true, 1, GENESIS + 1 hours));

        IOwnersCall executor = IOwnersCall(registry.executorOf(ALICE));
        vm.prank(ALICE);
        executor.call(address(target), 0, abi.encodeCall(Target.noteRun, ()));
        vm.assertEq(target.notedRun(), abi.encode(false, 0, 0));
    }

    function test_AnExecutorDoesNotClaimAnotherOwnersRun() public {
        _register(BOB);
        bytes memory ask = abi.encodeCall(IExecutor.currentRun, ());
        Request memory r = _request();
        r.payloadTx = _payload(0, address(target), abi.encodeCall(Target.forward, (registry.executorOf(BOB), ask)));
        r.maxGasAmount = 300_000;
        _run(_active(r), Outcome.SUCCEEDED);
        vm.assertEq(target.forwardResult(), abi.encode(false, 0, 0));
    }

    function _taskTerms(string memory expression, uint32 deadlineSecs) private pure returns (TaskTerms memory) {
        return TaskTerms(expression, GAS, 100 gwei, DEPOSIT, deadlineSecs);
    }

    function _start() private {
        vm.prank(ALICE);
        registry.startTask(0);
    }

    function _update(TaskTerms memory terms) private {
        vm.prank(ALICE);
        registry.updateTask(0, terms);
    }

    function _refuses(TaskTerms memory terms, bytes4 selector) private {
        vm.expectRevert(selector);
        _update(terms);
    }
}
