// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// Runs many checks in one `eth_call`. It is never deployed: a state override puts its code at the
/// address that the checks come from, so each of them sees that address as sender and as origin.
contract Prober {
    struct Check {
        address to;
        bytes data;
    }

    /// A longer answer is left for a call of its own, so that no check can make the others pay for memory.
    uint256 private constant LONGEST_ANSWER_BYTES = 4096;
    /// For the frames around one check, and for returning the answers so far.
    uint256 private constant SPARE_GAS = 500_000;

    /// Each answer is one byte, 1 for a return and 0 for a revert, and then the check's own data.
    /// It is empty for a check that was not run, or whose answer is too long.
    function probe(Check[] calldata checks, uint256 gasEach) external returns (bytes[] memory answers) {
        answers = new bytes[](checks.length);
        for (uint256 i = 0; i < checks.length; i++) {
            // Every check gets the same gas or does not run, whatever those before it burnt. Each of
            // the two calls keeps back a 64th.
            if (gasleft() < gasEach + gasEach / 30 + SPARE_GAS) break;
            try this.attempt(checks[i], gasEach) {}
            catch (bytes memory answer) {
                answers[i] = answer;
            }
        }
    }

    /// Always reverts, which undoes whatever the check wrote.
    function attempt(Check calldata check, uint256 gasEach) external {
        address to = check.to;
        bytes memory data = check.data;
        assembly {
            let returned := call(gasEach, to, 0, add(data, 32), mload(data), 0, 0)
            if gt(returndatasize(), LONGEST_ANSWER_BYTES) { revert(0, 0) }
            mstore8(0, returned)
            returndatacopy(1, 0, returndatasize())
            revert(0, add(returndatasize(), 1))
        }
    }

    /// Like the account that it stands in for, it takes any payment and any call.
    fallback() external payable {}
}
