// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// @notice Has work once in each period of the chain's own clock.
contract Timed {
    event Ran(uint256 stamp);

    mapping(uint256 period => uint256) private _lastRun;

    function due(uint256 period) public view returns (bool) {
        return block.timestamp / period > _lastRun[period] / period;
    }

    function work(uint256 period) external {
        require(due(period), "too early");
        _lastRun[period] = block.timestamp;
        emit Ran(block.timestamp);
    }

    /// @dev An early call succeeds here, so that it would be seen.
    function tick(uint256) external {
        emit Ran(block.timestamp);
    }
}
