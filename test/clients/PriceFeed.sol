// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// @notice A price feed whose answer a test can set, and make old.
contract PriceFeed {
    int256 private _answer = 2000e8;
    uint256 private _ageSecs;

    function set(int256 answer, uint256 ageSecs) external {
        (_answer, _ageSecs) = (answer, ageSecs);
    }

    function latestRoundData() external view returns (uint80, int256, uint256, uint256, uint80) {
        return (1, _answer, 0, block.timestamp - _ageSecs, 1);
    }
}
