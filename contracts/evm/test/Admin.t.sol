// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Fixture.sol";

contract AdminTest is Fixture {
    function test_OnlyTheOwner() public {
        bytes[12] memory calls = [
            abi.encodeCall(registry.enableAutomation, ()),
            abi.encodeCall(registry.disableAutomation, ()),
            abi.encodeCall(registry.enableRegistration, ()),
            abi.encodeCall(registry.disableRegistration, ()),
            abi.encodeCall(registry.grantAuthorization, (BOB)),
            abi.encodeCall(registry.revokeAuthorization, (SYSTEM)),
            abi.encodeCall(registry.withdrawFees, (1, BOB)),
            abi.encodeCall(registry.updateDataLengthCaps, (32, 32, 0, 0)),
            abi.encodeCall(registry.updateChainLimits, (ChainLimits(1, 1))),
            abi.encodeCall(registry.updateKeeperTerms, (_terms())),
            abi.encodeCall(registry.transferOwnership, (BOB)),
            _bufferCall(_config())
        ];
        for (uint256 i = 0; i < calls.length; i++) {
            vm.prank(BOB);
            (, bytes memory result) = address(registry).call(calls[i]);
            vm.assertEq(result, abi.encodePacked(UnauthorizedAccount.selector));
        }
    }

    function test_OwnershipPassesInTwoSteps() public {
        registry.transferOwnership(BOB);
        vm.assertEq(registry.owner(), address(this));
        vm.expectRevert(UnauthorizedAccount.selector);
        registry.acceptOwnership();
        vm.prank(BOB);
        registry.acceptOwnership();
        vm.assertEq(registry.owner(), BOB);
        vm.assertEq(registry.pendingOwner(), address(0));
    }

    function test_ASwitchCannotBeSetToWhatItIs() public {
        vm.expectRevert(AlreadyEnabled.selector);
        registry.enableRegistration();
        registry.disableRegistration();
        vm.expectRevert(AlreadyDisabled.selector);
        registry.disableRegistration();
        vm.expectRevert(AddressAlreadyExists.selector);
        registry.grantAuthorization(SYSTEM);
        vm.expectRevert(AddressDoesNotExist.selector);
        registry.revokeAuthorization(BOB);
    }

    function test_FeesCanBeWithdrawnOnlyOnceEarned() public {
        _register(ALICE);
        _register(BOB);
        _endCycle();
        _process(1);
        _withdrawsExactly(2 * FLAT_FEE);
        _process(1);
        _refusesToWithdraw(1, RequestExceedsLockedBalance.selector);
        _nextCycle();
        _withdrawsExactly(2 * CYCLE_FEE);
        _refusesToWithdraw(0, InvalidAmount.selector);
        _refusesToWithdraw(WEALTH, InsufficientBalance.selector);
    }

    function test_BuffersEveryFieldInItsPlace() public {
        Config memory config = Config(1, 2, 3, 4, 5, 806, 807, 608, 9, 10, 11, 12, 13);
        vm.expectEmit();
        emit ConfigBufferUpdated(config);
        _buffer(config);
        _skip(1 days);
        _nextCycle();
        vm.assertEq(abi.encode(registry.getConfig()), abi.encode(config));
    }

    function test_RefusesABadConfig() public {
        _register(ALICE);
        _registerSystem(0, _request());
        _refusesField(0, 0, InvalidRegistryMaxGasCap.selector);
        _refusesField(0, GAS - 1, UnacceptableRegistryMaxGasCap.selector);
        _refusesField(1, 0, InvalidSysRegistryMaxGasCap.selector);
        _refusesField(1, GAS - 1, UnacceptableSysRegistryMaxGasCap.selector);
        _refusesField(4, type(uint128).max, InvalidCongestionExponent.selector);
        _refusesField(5, CYCLE, InvalidTaskDuration.selector);
        _refusesField(6, CYCLE, InvalidSysTaskDuration.selector);
        _refusesField(7, 0, InvalidCycleDuration.selector);
        _refusesField(8, 0, InvalidTaskCapacity.selector);
        _refusesField(9, 0, InvalidSysTaskCapacity.selector);
        _refusesField(10, 101, InvalidCongestionThreshold.selector);
        _refusesField(11, 0, InvalidCongestionExponent.selector);
        _refusesField(11, 7, CongestionExponentExceedsMax.selector);
        _refusesField(12, 0, InvalidMaxCongestionExponent.selector);
        _refusesField(12, 65, InvalidMaxCongestionExponent.selector);
    }

    function test_TheHighestFeesCannotJamATransition() public {
        Config memory config = _config();
        (config.automationBaseFeeWeiPerSec, config.congestionBaseFeeWeiPerSec) = (0, 0);
        _deploy(config, true);
        _registerCron("0 0 1 1 *", _neverExpiring());
        (config.automationBaseFeeWeiPerSec, config.congestionBaseFeeWeiPerSec) = (2 ** 127, 2 ** 62);
        (config.registryMaxGasCap, config.congestionThresholdPercentage) = (GAS, 0);
        (config.congestionExponent, config.maxCongestionExponent) = (64, 64);
        _buffer(config);
        _skip(1 days);
        _nextCycle();
        _assertCycle(2, CycleState.STARTED);
        vm.assertEq(registry.totalTasks(), 0);
    }

    function test_RefusesOtherBadSettings() public {
        vm.expectRevert(InvalidDataLengthCap.selector);
        registry.updateDataLengthCaps(33, 32, 0, 0);
        vm.expectRevert(InvalidDataLengthCap.selector);
        registry.updateDataLengthCaps(32, 0, 0, 0);
        vm.expectRevert(InvalidChainLimits.selector);
        registry.updateChainLimits(ChainLimits(0, 0));
        KeeperTerms[3] memory terms = [_terms(), _terms(), _terms()];
        (terms[0].premiumBps, terms[1].predicateGasCap, terms[2].brokenGraceSecs) = (10_001, 49_999, 59);
        for (uint256 i = 0; i < terms.length; i++) {
            vm.expectRevert(InvalidKeeperTerms.selector);
            registry.updateKeeperTerms(terms[i]);
        }
    }

    function _refusesField(uint256 place, uint256 value, bytes4 selector) private {
        Config memory config = _config();
        assembly {
            mstore(add(config, mul(place, 32)), value)
        }
        (, bytes memory result) = address(registry).call(_bufferCall(config));
        vm.assertEq(result, abi.encodePacked(selector));
    }

    function _withdrawsExactly(uint256 amount) private {
        _refusesToWithdraw(amount + 1, RequestExceedsLockedBalance.selector);
        token.setBalance(SYSTEM, 0);
        registry.withdrawFees(amount, SYSTEM);
        vm.assertEq(token.balanceOf(SYSTEM), amount);
    }

    function _refusesToWithdraw(uint256 amount, bytes4 selector) private {
        vm.expectRevert(selector);
        registry.withdrawFees(amount, SYSTEM);
    }
}
