// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

/// @notice Supra's own figures, to the wei.
contract FeesTest is Fixture {
    uint128 private constant BASE = 1_714_530_600_000;

    function test_RateVectors() public {
        Config memory config = _config();
        (config.registryMaxGasCap, config.congestionThresholdPercentage) = (3e8, 75);
        (config.automationBaseFeeWeiPerSec, config.congestionBaseFeeWeiPerSec) = (BASE, BASE);
        _deploy(config, true);
        vm.assertEq(_rate(0), BASE);
        vm.assertEq(_rate(225e6), BASE);
        vm.assertEq(_rate(228e6), 1_820_008_779_691);
        vm.assertEq(_rate(3e8), 6_540_415_182_006);
        vm.assertEq(_rate(6e8), 6_540_415_182_006);
    }

    function test_AFullRegistry() public {
        vm.assertEq(_rate(2e7), 5.6953125e18);
        Config memory config = _config();
        config.congestionThresholdPercentage = 100;
        _deploy(config, true);
        vm.assertEq(_rate(2e7), 5e17);
        (config.congestionThresholdPercentage, config.congestionBaseFeeWeiPerSec) = (50, 0);
        _deploy(config, true);
        vm.assertEq(_rate(2e7), 5e17);
    }

    function test_ACongestedCycle() public {
        Request memory r = _request();
        (r.maxGasAmount, r.feeCap) = (11e6, 500 ether);
        vm.assertEq(registry.estimateAutomationFee(11e6), 442_231_561_200_000_000_000);
        _active(r);
        vm.assertEq(registry.calculateAutomationFeeMultiplierForCurrentCycle(), 670_047_820_000_000_000);
        vm.assertEq(registry.getCycleLockedFees(), 442_231_561_200_000_000_000);
    }

    function test_TheShareRoundsDownFirst() public {
        Config memory config = _config();
        (config.registryMaxGasCap, config.automationBaseFeeWeiPerSec, config.cycleDurationSecs) = (7e6, BASE, 600);
        _deploy(config, true);
        vm.assertEq(registry.estimateAutomationFeeWithCommittedOccupancy(100_001, 0), 14_696_123_521_396);
    }

    function test_ASmallTaskIsBilledAndRefundedAsOneOf100000Gas() public {
        vm.assertEq(registry.estimateAutomationFee(0), 0);
        vm.assertEq(registry.estimateAutomationFee(1), CYCLE_FEE);
        Request memory r = _request();
        r.maxGasAmount = 30_000;
        _active(r);
        vm.prank(ALICE);
        registry.stopTasks(_list(0));
        _assertSpent(ALICE, FLAT_FEE + CYCLE_FEE / 2);
    }

    function test_TheEstimateReadsTheBufferedConfig() public {
        Config memory config = _config();
        config.cycleDurationSecs = 3 * CYCLE;
        _buffer(config);
        vm.assertEq(registry.estimateAutomationFee(GAS), 3 * CYCLE_FEE);
        config.cycleDurationSecs = CYCLE / 2;
        _buffer(config);
        vm.assertEq(registry.estimateAutomationFee(GAS), CYCLE_FEE / 2);
        config.flatRegistrationFeeWei++;
        _buffer(config);
        vm.assertEq(registry.estimateAutomationFee(GAS), CYCLE_FEE, "while that waits for its notice");
    }

    function test_TheRateIsFixedBeforeAnyTaskIsDropped() public {
        Request memory large = _request();
        (large.maxGasAmount, large.feeCap) = (11e6 - GAS, 500 ether);
        _register(BOB, large);
        _register(ALICE);
        token.setBalance(BOB, 0);
        _nextCycle();
        vm.assertEq(registry.totalTasks(), 1);
        vm.assertEq(registry.getCycleLockedFees(), 670_047_820_000_000_000 * 6);
    }

    function testFuzz_TheRateNeverFallsAsGasIsCommitted(uint32 less, uint32 more) public view {
        vm.assertGe(_rate(uint128(less % 3e7) + more % 1e6), _rate(less % 3e7));
    }

    function _rate(uint128 committed) private view returns (uint256) {
        return registry.calculateAutomationFeeMultiplierForCommittedOccupancy(committed);
    }
}
