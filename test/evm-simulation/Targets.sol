// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

contract Target {
    error Closed(uint256 until);

    mapping(address => uint256) public allowance;
    mapping(uint256 => uint256) public slots;

    function ping() external {}

    function approve(uint256 amount) external {
        allowance[msg.sender] = amount;
    }

    function swap(uint256 amount) external payable {
        require(allowance[msg.sender] >= amount, "not approved");
        allowance[msg.sender] -= amount;
    }

    function closed() external pure {
        revert Closed(7);
    }

    function transfer() external pure returns (bool) {
        return false;
    }

    function perGasPrice() external {
        slots[0] = 1 ether / tx.gasprice;
    }

    function perBaseFee() external {
        slots[1] = 1 ether / block.basefee;
    }

    function isPriced() external view returns (bool) {
        return 1 ether / tx.gasprice > 0 && 1 ether / block.basefee > 0;
    }

    /// Needs far more gas than it uses, and reads the gas price.
    function reserveGas() external view returns (uint256) {
        require(gasleft() > 3_000_000);
        return 1 ether / tx.gasprice;
    }

    function write(uint256 from, uint256 count) external {
        for (uint256 slot = from; slot < from + count; slot++) slots[slot]++;
    }

    /// Writes two more slots once `slots[trigger]` is set, which a simulation before that cannot see.
    function writeMoreIf(uint256 trigger) external {
        if (slots[trigger] > 0) (slots[trigger + 1], slots[trigger + 2]) = (1, 1);
    }
}
