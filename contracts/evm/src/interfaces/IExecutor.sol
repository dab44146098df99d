// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// @notice What a target can ask its caller. The answer is worth as much as the target's trust in that caller.
interface IExecutor {
    /// @return running False outside a task's call: in a predicate, or when the owner acts through its executor.
    /// @return taskIndex The task that is calling.
    /// @return tick The time for which the run was scheduled, or 0 for a task with no schedule.
    function currentRun() external view returns (bool running, uint64 taskIndex, uint64 tick);
}
