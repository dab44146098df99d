// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

interface IExecutor {
    function call(address target, uint256 value, bytes calldata data) external payable returns (bytes memory);
    function check(address target, bytes calldata data, uint256 gasLimit) external view returns (uint8, uint256);
    function perform(address target, bytes calldata data, uint256 gasLimit) external payable;
}

/// @notice Targets, predicates, keepers and a registry's owner that mean harm.
contract HostileTest is Fixture {
    Target private hostile;

    /// @dev Task 0 is Bob's, with the hostile target. Task 1 is Alice's, and honest.
    function _pair(bytes memory data) private {
        Request memory r = _request();
        r.payloadTx = _payload(0, address(hostile), data);
        r.predicate = abi.encode(hostile, abi.encodeCall(Target.ready, ()));
        r.maxGasAmount = 2 * GAS;
        _register(BOB, r);
        _active(_request());
    }

    function setUp() public override {
        super.setUp();
        hostile = new Target();
        vm.fee(1 gwei);
        vm.txGasPrice(1 gwei);
    }

    function testFuzz_NoTaskRevertsOrStarvesAnother(uint8 action, uint8 predicate) public {
        _pair(abi.encodeCall(Target.act, ()));
        uint256 gas = registry.getTaskStatus(0, 0, 0).gasLimit + registry.getTaskStatus(1, 0, 0).gasLimit;
        hostile.setAction(Target.Mood(action % 9));
        hostile.setPredicate(Target.Mood(predicate % 2 == 0 ? 0 : predicate % 9));
        vm.prank(KEEPER, KEEPER);
        RunResult[] memory results = registry.execute{gas: gas}(_list(0, 1));
        vm.assertTrue(results[1].outcome == Outcome.SUCCEEDED);
        vm.assertGe(150_000, results[1].gasUsed);
        vm.assertGe(2 * GAS + 150_000, results[0].gasUsed);
    }

    function test_TheLargestCostliestTaskFitsItsGasLimit() public {
        Request memory r = _request();
        r.payloadTx = _payload(1, address(hostile), bytes.concat(Target.act.selector, new bytes(3900)));
        r.predicate = abi.encode(hostile, bytes.concat(Target.ready.selector, new bytes(1900)));
        (r.expiryTime, r.maxGasAmount, r.feeCap) = (0, 15e6, 1e4 ether);
        // From here the next 29 February is eight years away.
        vm.warp(3_981_312_000 - 1 days);
        _nextCycle();
        _registerCron("0 0 29 2 *", r);
        _nextCycle();
        _skip(1 days);
        hostile.setAction(Target.Mood.BURNS_GAS);
        uint256 gas = registry.getTaskStatus(0, 0, 0).gasLimit;
        vm.prank(KEEPER, KEEPER);
        vm.assertTrue(registry.execute{gas: gas}(_list(0))[0].outcome == Outcome.FAILED);
        vm.assertEq(registry.getCronInfo(0).nextTick, 3_981_312_000 + 2921 days);
    }

    function test_ABrokenPredicateCostsItsOwnerNothingAndItsGasIsCapped() public {
        Request memory r = _request();
        (r.maxGasAmount, r.feeCap) = (5e6, 500 ether);
        _active(r);
        target.setPredicate(Target.Mood.BURNS_GAS);
        uint256 gasBefore = gasleft();
        vm.assertTrue(_execute(_list(0))[0].outcome == Outcome.PREDICATE_BROKEN);
        vm.assertGe(270_000, gasBefore - gasleft());
        vm.assertEq(_gasBalance(ALICE), 1 ether);
    }

    function test_ATaskCannotReEnter() public {
        _pair(abi.encodeCall(Target.forward, (address(registry), abi.encodeCall(registry.monitorCycleEnd, ()))));
        _skip(CYCLE);
        _execute(_list(0, 1));
        vm.assertEq(hostile.forwardResult(), abi.encodePacked(ReentrantCall.selector));
        vm.assertEq(target.runs(), 1);
    }

    function test_ATaskCannotSpendTheRegistrysTokens() public {
        Request memory r = _request();
        r.payloadTx = _payload(0, address(token), abi.encodeCall(Token.transfer, (ALICE, 1)));
        _run(_active(r), Outcome.FAILED);
    }

    function test_AnExecutorObeysOnlyTheRegistryAndItsOwner() public {
        _pair(abi.encodeCall(Target.act, ()));
        IExecutor executor = IExecutor(registry.executorOf(ALICE));
        bytes memory act = abi.encodeCall(Target.act, ());
        vm.deal(address(executor), 5);
        vm.expectRevert(abi.encodeWithSignature("NotRegistry()"));
        executor.perform(address(target), act, GAS);
        vm.expectRevert(abi.encodeWithSignature("NotRegistry()"));
        executor.check(address(target), act, GAS);
        vm.expectRevert(abi.encodeWithSignature("NotOwner()"));
        vm.prank(BOB);
        executor.call(BOB, 5, "");
        vm.prank(ALICE);
        executor.call(ALICE, 5, "");
        vm.assertEq(ALICE.balance, 1 ether + 5);
    }

    function test_AKeeperMustBeAPlainAccount() public {
        _active(_request());
        vm.expectRevert(CallerNotPlainAccount.selector);
        vm.prank(BOB, KEEPER);
        registry.execute(_list(0));
        vm.etch(KEEPER, bytes.concat(hex"ef0100", bytes20(address(target))));
        vm.expectRevert(CallerNotPlainAccount.selector);
        _execute(_list(0));
    }

    function testFuzz_TooLittleGasChangesNothing(uint32 gas) public {
        _active(_request());
        target.setPredicate(Target.Mood.COSTLY);
        vm.prank(KEEPER, KEEPER);
        try registry.execute{gas: gas % 300_000}(_list(0)) {} catch {}
        TaskStatus memory status = registry.getTaskStatus(0, 0, 0);
        vm.assertEq(status.failures + status.brokenSince, 0);
        vm.assertTrue((target.runs() == 0) == (status.gasBalance == 1 ether));
    }

    function test_TooLittleGasIsNamed() public {
        _active(_request());
        vm.expectRevert(InsufficientGas.selector);
        vm.prank(KEEPER, KEEPER);
        registry.execute{gas: 140_000}(_list(0));
    }

    function test_PaddingABatchEarnsNothing() public {
        _run(_active(_request()), Outcome.SUCCEEDED);
        uint256 alone = _run(0, Outcome.SUCCEEDED).payment;
        _skip(0);
        _execute(new uint64[](500));
        vm.assertGe(alone, _run(0, Outcome.SUCCEEDED).payment);
        _skip(0);
        vm.assertGe(alone, _execute(new uint64[](500))[0].payment);
    }

    function testFuzz_NoTermsTakeMoreThanATasksOwnCapsAllow(uint64 flatPremium, uint64 maxTip) public {
        _registerCron("* * * * *", _neverExpiring());
        KeeperTerms memory terms = _terms();
        (terms.flatPremiumWei, terms.premiumBps, terms.maxTipWei) = (flatPremium % 0.9 ether, 10_000, maxTip);
        registry.updateKeeperTerms(terms);
        _skip(1 days);
        _nextCycle();
        vm.txGasPrice(1000 gwei);
        _execute(_list(0));
        vm.assertGe((2 * GAS + 400_000) * 100 gwei, 1 ether - _gasBalance(ALICE));
    }

    function test_AFlatPremiumThatATasksCapDoesNotCoverPricesItOut() public {
        KeeperTerms memory terms = _terms();
        terms.flatPremiumWei = 100_000 * 100 gwei;
        _deploy(_config(), terms, true);
        Request memory r = _request();
        r.expiryTime += 1 days;
        _run(_active(r), Outcome.SUCCEEDED);

        terms.flatPremiumWei++;
        registry.updateKeeperTerms(terms);
        _skip(1 days);
        _nextCycle();
        _assertSpent(ALICE, FLAT_FEE + CYCLE_FEE);
        vm.expectRevert(abi.encodeWithSelector(GasPriceCapBelowMinimum.selector, 100 gwei, 100 gwei + 1));
        _register(BOB, r);
    }
}
