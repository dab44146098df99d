// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

/// @notice When a task runs, and what its keeper is paid.
contract ExecutionTest is Fixture {
    function setUp() public override {
        super.setUp();
        vm.fee(10 gwei);
        vm.txGasPrice(11 gwei);
    }

    function test_RunsOnceABlockThroughTheOwnersExecutor() public {
        address executor = registry.executorOf(ALICE);
        vm.assertEq(executor.code.length, 0);
        Request memory r = _request();
        r.predicate = abi.encode(target, abi.encodeCall(Target.isCaller, (executor)));
        _active(r);
        RunResult[] memory results = _execute(_list(0, 0));
        vm.assertTrue(results[0].outcome == Outcome.SUCCEEDED && results[1].outcome == Outcome.RAN_THIS_BLOCK);
        vm.assertTrue(_execute(_list(0))[0].outcome == Outcome.RAN_THIS_BLOCK);
        _run(0, Outcome.SUCCEEDED);
        vm.assertEq(target.runs(), 2);
        vm.assertEq(target.caller(), executor);
        vm.assertTrue(executor != registry.executorOf(BOB));
    }

    function test_UserTasksByIndexThenSystemTasksByPriority() public {
        _registerSystem(9, _request());
        _registerSystem(3, _request());
        _register(ALICE);
        _register(BOB);
        _nextCycle();
        uint64[] memory shuffled = new uint64[](4);
        (shuffled[0], shuffled[1], shuffled[2], shuffled[3]) = (0, 3, 1, 2);
        RunResult[] memory results = _execute(shuffled);
        _assertList(_list(results[0].taskIndex, results[1].taskIndex, results[2].taskIndex), _list(2, 3, 1));
        vm.assertEq(target.runs(), 4);
    }

    function test_SaysWhyATaskDoesNotRun() public {
        vm.assertTrue(_execute(_list(0))[0].outcome == Outcome.UNKNOWN_TASK);
        _register(ALICE);
        _run(0, Outcome.PENDING);
        _nextCycle();
        vm.fee(101 gwei);
        _run(0, Outcome.BASE_FEE_ABOVE_CAP);
        vm.fee(10 gwei);
        target.setPredicate(Target.Mood.UNWILLING);
        _run(0, Outcome.PREDICATE_FALSE);
        registry.updateChainLimits(ChainLimits(1, 0));
        _run(0, Outcome.INADMISSIBLE);
        _endCycle();
        _run(0, Outcome.NO_CYCLE);
        _skip(1 days);
        _run(0, Outcome.EXPIRED);
        vm.assertEq(target.runs() + KEEPER.balance, 0);
        vm.assertEq(_gasBalance(ALICE), 1 ether);
        vm.expectRevert(TaskIndexesCannotBeEmpty.selector);
        _execute(_none());
    }

    function testFuzz_PaysGasAtTheLeastOfThreePrices(uint64 baseFee, uint64 tip, uint64 cap) public {
        (baseFee, tip) = (baseFee % 50 gwei, tip % 6 gwei);
        Request memory r = _request();
        r.gasPriceCap = baseFee + 1 + cap % 4 gwei;
        _active(r);
        vm.fee(baseFee);
        vm.txGasPrice(baseFee + tip);
        RunResult memory result = _run(0, Outcome.SUCCEEDED);

        uint256 most = baseFee + 2 gwei < r.gasPriceCap ? baseFee + 2 gwei : r.gasPriceCap;
        uint256 price = baseFee + tip < most ? baseFee + tip : most;
        vm.assertEq(result.payment, result.gasUsed * price + result.gasUsed * most / 5);
        vm.assertEq(KEEPER.balance, result.payment);
        vm.assertEq(_gasBalance(ALICE), 1 ether - result.payment);
    }

    function test_AddsTheFlatPremium() public {
        KeeperTerms memory terms = _terms();
        (terms.premiumBps, terms.flatPremiumWei) = (0, 777);
        _deploy(_config(), terms, true);
        RunResult memory result = _run(_active(_request()), Outcome.SUCCEEDED);
        vm.assertEq(result.payment, result.gasUsed * 11 gwei + 777);
    }

    function test_SendsValueFromTheGasBalanceAndKeepsItOnFailure() public {
        Request memory r = _request();
        r.payloadTx = _payload(0.4 ether, address(target), abi.encodeCall(Target.act, ()));
        _active(r);
        target.setAction(Target.Mood.REVERTS);
        _run(0, Outcome.FAILED);
        target.setAction(Target.Mood.WILLING);
        _run(0, Outcome.SUCCEEDED);
        _run(0, Outcome.SUCCEEDED);
        _run(0, Outcome.UNDERFUNDED);
        vm.assertEq(address(target).balance, 0.8 ether);
        vm.assertEq(_gasBalance(ALICE), 0.2 ether - KEEPER.balance);
        vm.assertEq(address(registry).balance, _gasBalance(ALICE) + 1 ether);
    }

    function test_AFailureIsPaidForAndRepeatedOnesBackOff() public {
        _active(_request());
        target.setAction(Target.Mood.REVERTS);
        vm.expectEmit();
        emit TaskFailed(0, ALICE, 1, abi.encodeWithSignature("Error(string)", "not today"));
        vm.assertTrue(_execute(_list(0))[0].payment > 0);
        for (uint256 wait = 10; wait < 10_000; wait *= 2) {
            _run(0, Outcome.FAILED);
            _skip((wait < 1 hours ? wait : 1 hours) - 1);
            _run(0, Outcome.BACKING_OFF);
            _skip(1);
        }
        target.setAction(Target.Mood.WILLING);
        _run(0, Outcome.SUCCEEDED);
        vm.assertEq(registry.getTaskStatus(0, 0, 0).failures, 0);
    }

    function test_PredicateAndActionShareTheGas() public {
        Request memory r = _request();
        r.payloadTx = _payload(0, address(target), abi.encodeCall(Target.noteGas, ()));
        _active(r);
        _run(0, Outcome.SUCCEEDED);
        uint256 afterCheap = target.gasGiven();
        vm.assertTrue(afterCheap > 90_000 && afterCheap < GAS);
        target.setPredicate(Target.Mood.COSTLY);
        _run(0, Outcome.SUCCEEDED);
        vm.assertTrue(target.gasGiven() > 60_000 && target.gasGiven() < 70_000);
    }

    function test_ASystemTaskIsPaidFromFeesUpToItsAllowance() public {
        _registerSystem(0, _request());
        _register(ALICE);
        _nextCycle();
        token.setBalance(KEEPER, 0);
        for (uint256 i = 0; i < 3; i++) {
            vm.assertEq(_run(0, Outcome.SUCCEEDED).payment, 0);
        }
        vm.assertEq(token.balanceOf(KEEPER), 0.001 ether);
        _nextCycle();
        token.setBalance(KEEPER, 0);
        _run(0, Outcome.SUCCEEDED);
        vm.assertTrue(token.balanceOf(KEEPER) > 0);
    }

    function test_PagesEndEarlyWhenGasRunsLow() public {
        for (uint256 i = 0; i < 6; i++) {
            _register(ALICE);
        }
        _nextCycle();
        _register(BOB);
        TaskPage memory page = registry.getTaskPage(4, 100, 0, 0, false);
        _assertList(
            _list(page.tasks[0].taskIndex, uint64(page.tasks.length), uint64(page.nextPosition)), _list(4, 3, 7)
        );
        vm.assertEq(registry.getTaskPage(4, 100, 0, 0, true).tasks.length, 2);
        vm.assertEq(registry.getTaskPage(99, 100, 0, 0, false).nextPosition, 7);

        target.setPredicate(Target.Mood.BURNS_GAS);
        page = registry.getTaskPage{gas: 800_000}(0, 100, 0, 0, false);
        vm.assertTrue(page.nextPosition > 0 && page.nextPosition < 6 && page.tasks.length == page.nextPosition);
    }
}
