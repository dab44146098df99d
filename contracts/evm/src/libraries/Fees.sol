// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Config} from "../interfaces/Types.sol";

/// @notice Supra's fee arithmetic. Every division rounds down, and their order is part of the result.
library Fees {
    /// @dev A task takes a place, and a keeper's gas in each transition, however little gas it asks for.
    uint256 internal constant MIN_BILLED_GAS = 100_000;
    uint256 private constant ONE = 1e8;

    /// @notice What the whole registry costs each second, with this much of its gas committed.
    function rate(Config memory config, uint256 committedGas, uint256 gasCap) internal pure returns (uint256) {
        uint256 usage = Math.min(committedGas * ONE * 100 / gasCap, 100 * ONE);
        uint256 threshold = config.congestionThresholdPercentage * ONE;
        if (usage <= threshold) return config.automationBaseFeeWeiPerSec;

        uint256 growth = _power(ONE + (usage - threshold) / 100, config.congestionExponent);
        return config.automationBaseFeeWeiPerSec + config.congestionBaseFeeWeiPerSec * (growth - ONE) / ONE;
    }

    function rateWhenFull(Config memory config) internal pure returns (uint256) {
        return rate(config, 1, 1);
    }

    /// @notice One task's share of that rate, for a time. The floor on its gas is not Supra's.
    function fee(uint256 ratePerSec, uint256 secs, uint256 taskGas, uint256 gasCap) internal pure returns (uint256) {
        if (taskGas == 0) return 0;
        return ratePerSec * (secs * Math.max(taskGas, MIN_BILLED_GAS) * ONE / gasCap) / ONE;
    }

    function _power(uint256 base, uint256 exponent) private pure returns (uint256 result) {
        for (result = ONE; exponent > 0; exponent >>= 1) {
            if (exponent & 1 == 1) result = result * base / ONE;
            base = base * base / ONE;
        }
    }
}
