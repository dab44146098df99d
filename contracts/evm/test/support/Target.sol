// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IExecutor} from "../../src/interfaces/IExecutor.sol";

/// @notice A task's target and predicate, each as well or badly behaved as a test wants.
contract Target {
    enum Mood {
        WILLING,
        UNWILLING,
        REVERTS,
        BURNS_GAS,
        FLOODS,
        SHORT_ANSWER,
        NOT_A_BOOL,
        WRITES,
        COSTLY
    }

    Mood private _action;
    Mood private _predicate;
    uint64 public runs;
    address public caller;
    uint256 public gasGiven;
    bytes public forwardResult;
    bytes public notedRun;

    function setAction(Mood mood) external {
        _action = mood;
    }

    function setPredicate(Mood mood) external {
        _predicate = mood;
    }

    function act() external payable {
        _misbehave(_action);
        runs++;
        caller = msg.sender;
    }

    function noteGas() external {
        gasGiven = gasleft();
    }

    function noteRun() external {
        (bool running, uint64 taskIndex, uint64 tick) = IExecutor(msg.sender).currentRun();
        notedRun = abi.encode(running, taskIndex, tick);
    }

    function forward(address to, bytes calldata data) external {
        (, forwardResult) = to.call(data);
    }

    function ready() external returns (uint256) {
        _misbehave(_predicate);
        if (_predicate == Mood.WRITES) runs++;
        if (_predicate == Mood.NOT_A_BOOL) return 2;
        return _predicate == Mood.UNWILLING ? 0 : 1;
    }

    function isCaller(address account) external view returns (bool) {
        return msg.sender == account;
    }

    function _misbehave(Mood mood) private view {
        require(mood != Mood.REVERTS, "not today");
        while (mood == Mood.BURNS_GAS) {}
        for (uint256 until = gasleft(); mood == Mood.COSTLY && until - gasleft() < 30_000;) {}
        assembly {
            switch mood
            case 4 { revert(0, 100000) }
            case 5 { return(0, 31) }
        }
    }
}
