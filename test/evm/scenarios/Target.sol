// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Subject} from "../support/Subjects.sol";

/// Adds the calls that nodes disagree about.
contract Target is Subject {
    bool private closed;

    function close() external {
        closed = true;
    }

    function workWhileOpen(uint256 slot) external {
        require(!closed, "closed");
        work(slot);
    }

    function revertBare() external pure returns (bool) {
        revert();
    }

    /// Divides by zero in a simulation that leaves out the gas price or the base fee.
    function isPriced() public view returns (bool) {
        return 1e30 / tx.gasprice + 1e30 / block.basefee > 0;
    }

    function workIfPriced(uint256 slot) external {
        if (isPriced()) work(slot);
    }
}
