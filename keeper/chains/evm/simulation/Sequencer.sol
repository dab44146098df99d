// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// Runs calls one after another in one `eth_call`, for a node that has no `eth_simulateV1`. It is never
/// deployed: a state override puts its code at the keeper's address, so each target sees the keeper.
contract Sequencer {
    struct Call {
        address to;
        uint256 value;
        bytes data;
    }

    /// @return passed How many calls succeeded before one reverted.
    /// @return answers What each call returned, or reverted with.
    function runInOrder(Call[] calldata calls) external returns (uint256 passed, bytes[] memory answers) {
        answers = new bytes[](calls.length);
        for (; passed < calls.length; passed++) {
            Call calldata call = calls[passed];
            bool succeeded;
            (succeeded, answers[passed]) = call.to.call{value: call.value}(call.data);
            if (!succeeded) break;
        }
    }

    receive() external payable {}

    /// A token that finds code at its recipient calls a hook there, which accepts by returning its own selector.
    fallback(bytes calldata) external payable returns (bytes memory) {
        return abi.encode(msg.sig);
    }
}
