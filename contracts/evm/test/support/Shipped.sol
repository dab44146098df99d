// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./Fixture.sol";

/// @notice A registry as `registry deploy` makes it where gas costs 1 gwei. scripts/forge.ts passes the settings.
abstract contract Shipped is Fixture {
    function _config() internal view virtual override returns (Config memory config) {
        (config,,) = abi.decode(vm.envBytes("shippedSettings"), (Config, ChainLimits, KeeperTerms));
    }

    function _terms() internal view virtual override returns (KeeperTerms memory terms) {
        (,, terms) = abi.decode(vm.envBytes("shippedSettings"), (Config, ChainLimits, KeeperTerms));
    }

    /// @notice A task that never expires, with the fee cap that `task register` gives it: a full registry's fee.
    function _endless(uint128 gas) internal view returns (Request memory r) {
        r = _request();
        (r.predicate, r.expiryTime, r.maxGasAmount) = ("", 0, gas);
        r.feeCap = registry.estimateAutomationFeeWithCommittedOccupancy(gas, type(uint128).max);
    }

    function _registerEndless(uint256 count, uint128 gas) internal {
        Request memory r = _endless(gas);
        for (uint256 i = 0; i < count; i++) {
            _registerCron("0 * * * *", r);
        }
    }

    function _spent(address account) internal view returns (uint256) {
        return WEALTH - token.balanceOf(account);
    }

    function _withdrawEarnings() internal {
        uint256 earned = token.balanceOf(address(registry)) - registry.getTotalLockedBalance();
        if (earned > 0) registry.withdrawFees(earned, SYSTEM);
    }
}
