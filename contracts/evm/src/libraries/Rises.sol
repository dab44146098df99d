// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IRegistryErrors as Errors} from "../interfaces/IRegistryErrors.sol";
import {Config, KeeperTerms} from "../interfaces/Types.sol";
import {Fees} from "./Fees.sol";

/// @notice How fast the owner may make a deployed registry dearer. Its users have left allowances and prepaid
/// coin with it, so each rise is bounded, and comes with time to leave.
library Rises {
    uint256 internal constant NOTICE_SECS = 1 days;
    uint256 private constant MAX_FACTOR = 2;
    /// @dev A fee cap is for one cycle, so it protects less as cycles get shorter.
    uint256 private constant MIN_CYCLE_SECS = 10 minutes;
    /// @dev Keeps the precision of a rate that is divided by a gas cap. Both are below 2^128.
    uint256 private constant PRICE_SCALE = 2 ** 126;

    function requireGradual(Config memory from, Config memory to) internal pure {
        require(
            to.cycleDurationSecs >= MIN_CYCLE_SECS || to.cycleDurationSecs >= from.cycleDurationSecs,
            Errors.CycleTooShort()
        );
        require(
            _isGradual(from, from.automationBaseFeeWeiPerSec, to, to.automationBaseFeeWeiPerSec)
                && _isGradual(from, Fees.rateWhenFull(from), to, Fees.rateWhenFull(to))
                && _isFlatFeeGradual(from, to.flatRegistrationFeeWei),
            Errors.PriceRiseTooSteep()
        );
    }

    /// @notice Whether registering, or a cycle at any usage, could cost some task more.
    function isRise(Config memory from, Config memory to) internal pure returns (bool) {
        return to.flatRegistrationFeeWei > from.flatRegistrationFeeWei
            || to.automationBaseFeeWeiPerSec > from.automationBaseFeeWeiPerSec
            || to.congestionBaseFeeWeiPerSec > from.congestionBaseFeeWeiPerSec
            || to.congestionExponent > from.congestionExponent
            || to.congestionThresholdPercentage < from.congestionThresholdPercentage
            || to.registryMaxGasCap < from.registryMaxGasCap || to.cycleDurationSecs > from.cycleDurationSecs;
    }

    /// @notice Whether a run could cost more, or a task be removed as broken more readily.
    function isRise(KeeperTerms memory from, KeeperTerms memory to) internal pure returns (bool) {
        return to.maxTipWei > from.maxTipWei || to.premiumBps > from.premiumBps
            || to.flatPremiumWei > from.flatPremiumWei || to.predicateGasCap < from.predicateGasCap
            || to.brokenGraceSecs < from.brokenGraceSecs;
    }

    /// @dev Compares what one gas costs each second at these two rates, with a unit to spare for their rounding.
    /// A price of nothing could never rise by doubling, so only each task's fee cap bounds that first rise.
    function _isGradual(Config memory from, uint256 fromRate, Config memory to, uint256 toRate)
        private
        pure
        returns (bool)
    {
        uint256 mostPrice = MAX_FACTOR * (fromRate + 1) * PRICE_SCALE / from.registryMaxGasCap;
        return fromRate == 0 || toRate * PRICE_SCALE / to.registryMaxGasCap <= mostPrice;
    }

    /// @dev No cap of a task's bounds the flat fee, so a low one may rise only as far as today's least cycle fee.
    function _isFlatFeeGradual(Config memory from, uint256 flatFee) private pure returns (bool) {
        uint256 leastCycleFee = Fees.fee(
            from.automationBaseFeeWeiPerSec, from.cycleDurationSecs, Fees.MIN_BILLED_GAS, from.registryMaxGasCap
        );
        return flatFee <= MAX_FACTOR * from.flatRegistrationFeeWei || flatFee <= leastCycleFee;
    }
}
