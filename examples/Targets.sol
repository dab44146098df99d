// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

// The least that each EVM example needs of its contract. Anyone may call these, so they are only for trying it out.

contract PriceFeed {
    struct Reading {
        uint256 price;
        uint256 updatedAt;
    }

    Reading public latest;

    function update(uint256 price) external {
        latest = Reading(price, block.timestamp);
    }
}

contract Ledger {
    address[] public accounts;
    mapping(address account => bool) public isOverdue;

    /// Opens 120 accounts, of which every fortieth is overdue.
    constructor() {
        for (uint160 id = 1; id <= 120; id++) {
            accounts.push(address(id));
            isOverdue[address(id)] = id % 40 == 0;
        }
    }

    function accountCount() external view returns (uint256) {
        return accounts.length;
    }

    function settle(address account) external {
        require(isOverdue[account], "not overdue");
        isOverdue[account] = false;
    }
}

contract Vault {
    uint256 public pending = 2 ether;

    function harvest() external {
        pending = 0;
    }
}
