// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// Has work once in every ten seconds of the chain's own clock.
contract Clockwork {
    event Ran(uint256 stamp);

    uint256 private lastPeriod = block.timestamp / 10;
    bool public isOpen;
    uint256 public neededGas;

    function due() public view returns (bool) {
        return block.timestamp / 10 > lastPeriod;
    }

    function work() external {
        require(due(), "too early");
        lastPeriod = block.timestamp / 10;
        emit Ran(block.timestamp);
    }

    function tick(uint256) external {
        require(gasleft() >= neededGas, "too little gas");
        emit Ran(block.timestamp);
    }

    function enter() external {
        require(isOpen, "closed");
        emit Ran(block.timestamp);
    }

    function open() external {
        isOpen = true;
    }

    function needGas(uint256 gas) external {
        neededGas = gas;
    }
}
