// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

/// @notice A hundred owners, each with a target that does nothing, so that all the gas is overhead.
contract OverheadTest is Fixture {
    /// @dev Returns 1 to any call.
    bytes private constant IDLE_CODE = hex"60015f5260205ff3";
    /// @dev What a transaction pays before its call: the base cost, and the calldata of a hundred indexes.
    uint256 private constant INTRINSIC_GAS = 21_000 + 100 * 140;

    function setUp() public override {
        super.setUp();
        for (uint160 i = 1; i <= 100; i++) {
            (address owner, address idle) = (address(0x10000 + i), address(0x20000 + i));
            vm.etch(idle, IDLE_CODE);
            _fund(owner);
            Request memory r = _request();
            (r.payloadTx, r.predicate) = (_payload(0, idle, "tick"), abi.encode(idle, "okay"));
            _register(owner, r);
        }
        _nextCycle();
        vm.deal(KEEPER, 1);
    }

    function test_AtMost37000ATaskAndBilledWithinTwoPercent() public {
        uint64[] memory taskIndexes = new uint64[](100);
        for (uint64 i = 0; i < 100; i++) {
            taskIndexes[i] = i;
        }
        vm.txGasPrice(1 gwei);
        RunResult[] memory results = _execute(taskIndexes);
        uint256 used = vm.lastCallGas().gasTotalUsed + INTRINSIC_GAS;

        uint256 billed = 0;
        for (uint256 i = 0; i < results.length; i++) {
            vm.assertTrue(results[i].outcome == Outcome.SUCCEEDED);
            billed += results[i].gasUsed;
        }
        vm.assertGe(37_000 * 100, used);
        vm.assertGe(billed, used);
        vm.assertGe(used * 102 / 100, billed);
    }
}
