// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IRegistryErrors as Errors} from "../interfaces/IRegistryErrors.sol";
import {ChainLimits, Config, DataLengthCaps, KeeperTerms} from "../interfaces/Types.sol";
import {Fees} from "./Fees.sol";

/// @notice What the owner may set. The upper bounds keep any setting from making a transition overflow,
/// and keep the premium from becoming a way to take prepaid coin at once.
library Settings {
    uint256 private constant MAX_CONGESTION_EXPONENT = 64;
    uint256 private constant MAX_PREMIUM_BPS = 10_000;
    uint256 private constant MIN_PREDICATE_GAS_CAP = 50_000;
    uint256 private constant MIN_BROKEN_GRACE_SECS = 1 minutes;

    function validate(Config memory config) internal pure {
        uint256 cycleSecs = config.cycleDurationSecs;
        require(config.taskDurationCapSecs > cycleSecs, Errors.InvalidTaskDuration());
        require(config.registryMaxGasCap > 0, Errors.InvalidRegistryMaxGasCap());
        require(config.congestionThresholdPercentage <= 100, Errors.InvalidCongestionThreshold());
        require(config.congestionExponent > 0, Errors.InvalidCongestionExponent());
        require(
            config.maxCongestionExponent > 0 && config.maxCongestionExponent <= MAX_CONGESTION_EXPONENT,
            Errors.InvalidMaxCongestionExponent()
        );
        require(config.congestionExponent <= config.maxCongestionExponent, Errors.CongestionExponentExceedsMax());
        require(config.taskCapacity > 0, Errors.InvalidTaskCapacity());
        require(cycleSecs > 0 && cycleSecs <= type(uint32).max, Errors.InvalidCycleDuration());
        require(config.sysTaskDurationCapSecs > cycleSecs, Errors.InvalidSysTaskDuration());
        require(config.sysRegistryMaxGasCap > 0, Errors.InvalidSysRegistryMaxGasCap());
        require(config.sysTaskCapacity > 0, Errors.InvalidSysTaskCapacity());
        require(Fees.rateWhenFull(config) <= type(uint128).max, Errors.InvalidCongestionExponent());
    }

    function validate(DataLengthCaps memory caps) internal pure {
        require(
            _isLengthCap(caps.maxPayloadLength) && _isLengthCap(caps.maxPredicateLength), Errors.InvalidDataLengthCap()
        );
    }

    function validate(ChainLimits memory limits) internal pure {
        require(limits.txGasLimitCap > 0, Errors.InvalidChainLimits());
    }

    function validate(KeeperTerms memory terms) internal pure {
        require(
            terms.premiumBps <= MAX_PREMIUM_BPS && terms.predicateGasCap >= MIN_PREDICATE_GAS_CAP
                && terms.brokenGraceSecs >= MIN_BROKEN_GRACE_SECS,
            Errors.InvalidKeeperTerms()
        );
    }

    function _isLengthCap(uint256 length) private pure returns (bool) {
        return length > 0 && length % 32 == 0;
    }
}
