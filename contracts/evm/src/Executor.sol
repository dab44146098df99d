// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC1155Holder} from "@openzeppelin/contracts/token/ERC1155/utils/ERC1155Holder.sol";
import {ERC721Holder} from "@openzeppelin/contracts/token/ERC721/utils/ERC721Holder.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {IExecution, IKeeperViews} from "./interfaces/IAutomationRegistry.sol";
import {IExecutor} from "./interfaces/IExecutor.sol";

enum Answer {
    FALSE,
    TRUE,
    REVERTED,
    WRONG_LENGTH,
    NOT_A_BOOL
}

/// @notice Makes one owner's calls, so that a target can tell owners apart and no call comes from the
/// registry, which holds everybody's money. Each owner has a clone of this contract. It keeps no state.
/// @dev A target gets all of `gasLimit` or is not called, so no caller can starve it into failing.
contract Executor is IExecutor, ERC721Holder, ERC1155Holder {
    /// @dev Enough for a sentence, and too little for a target to run up the cost of copying it.
    uint256 private constant MAX_REASON_BYTES = 256;
    /// @dev More than making a call can cost: a cold, delegated address, and a transfer of value.
    uint256 private constant CALL_COST_GAS = 16_000;

    address public immutable registry = msg.sender;

    error NotRegistry();
    error NotOwner();
    /// @dev Stands for a target's empty revert, which is most often its running out of gas.
    error RevertedWithoutReason();

    modifier onlyRegistry() {
        require(msg.sender == registry, NotRegistry());
        _;
    }

    receive() external payable {}

    function check(address target, bytes calldata data, uint256 gasLimit)
        external
        view
        onlyRegistry
        returns (Answer answer, uint256 gasUsed)
    {
        bool success;
        uint256 length;
        uint256 word;
        uint256 input = _copy(data);
        _requireGas(gasLimit);
        assembly ("memory-safe") {
            let gasBefore := gas()
            success := staticcall(gasLimit, target, input, data.length, 0, 32)
            gasUsed := sub(gasBefore, gas())
            length := returndatasize()
            word := mload(0)
        }
        if (!success) answer = Answer.REVERTED;
        else if (length != 32) answer = Answer.WRONG_LENGTH;
        else if (word > 1) answer = Answer.NOT_A_BOOL;
        else answer = word == 1 ? Answer.TRUE : Answer.FALSE;
    }

    /// @notice Reverts if the target does, which gives the registry its `msg.value` back. That revert is
    /// never empty: an empty one means that this contract had too little gas.
    function perform(address target, bytes calldata data, uint256 gasLimit) external payable onlyRegistry {
        bool success;
        uint256 length;
        uint256 input = _copy(data);
        _requireGas(gasLimit);
        assembly ("memory-safe") {
            success := call(gasLimit, target, callvalue(), input, data.length, 0, 0)
            length := returndatasize()
        }
        if (success) return;
        require(length > 0, RevertedWithoutReason());
        if (length > MAX_REASON_BYTES) length = MAX_REASON_BYTES;
        assembly ("memory-safe") {
            let reason := mload(0x40)
            returndatacopy(reason, 0, length)
            revert(reason, length)
        }
    }

    /// @notice Lets the owner act as its executor: to approve a token, or to take out what tasks have earned.
    function call(address target, uint256 value, bytes calldata data) external payable returns (bytes memory) {
        require(IKeeperViews(registry).executorOf(msg.sender) == address(this), NotOwner());
        (bool success, bytes memory result) = target.call{value: value}(data);
        return Address.verifyCallResult(success, result);
    }

    function currentRun() external view returns (bool running, uint64 taskIndex, uint64 tick) {
        (address taskOwner, uint64 index, uint64 time) = IExecution(registry).getCurrentRun();
        if (IKeeperViews(registry).executorOf(taskOwner) == address(this)) return (true, index, time);
    }

    /// @return input Where the data now lies: in free memory, until something is next allocated.
    function _copy(bytes calldata data) private pure returns (uint256 input) {
        assembly ("memory-safe") {
            input := mload(0x40)
            calldatacopy(input, data.offset, data.length)
        }
    }

    /// @dev A call keeps back a 64th of the gas that is left. Unchecked: the registry's limits are below 2^32.
    /// The revert is empty on purpose, since that is how the registry tells it from a target's failure.
    function _requireGas(uint256 gasLimit) private view {
        unchecked {
            require(gasleft() >= gasLimit * 64 / 63 + CALL_COST_GAS);
        }
    }
}
