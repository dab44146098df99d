// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {CycleState, TaskType} from "../interfaces/Types.sol";
import {Fees} from "../libraries/Fees.sol";
import {TaskBook} from "./TaskBook.sol";

/// @notice The moves between the four cycle states.
abstract contract CycleClock is TaskBook {
    /// @notice Adopts the buffered settings whose notice has run out, and fixes the coming cycle's rate.
    function _planCycle() internal {
        if (_hasConfigBuffer && block.timestamp >= _configBufferTime) {
            _config = _configBuffer;
            delete _configBuffer;
            (_hasConfigBuffer, _configBufferTime) = (false, 0);
        }
        if (_termsBufferTime != 0 && block.timestamp >= _termsBufferTime) {
            _terms = _termsBuffer;
            _termsBufferTime = 0;
            emit KeeperTermsUpdated(_terms);
        }
        // The cast holds: a config is refused if its highest rate does not fit.
        uint256 userGas = _gasForNextCycle[uint256(TaskType.UST)];
        _transition.rate = uint128(Fees.rate(_config, userGas, _config.registryMaxGasCap));
        _transition.gasCommitted = _gasForNextCycle;
    }

    /// @notice Starts the planned cycle. The last one's fees are earned, and the new ones are locked.
    function _startCycle() internal {
        _cycle.index++;
        _cycle.startTime = uint64(block.timestamp);
        _cycle.durationSecs = _config.cycleDurationSecs;
        _cycle.rate = _transition.rate;
        _cycle.gasCap = _config.registryMaxGasCap;
        _cycle.gasCommitted = _transition.gasCommitted;
        _cycle.rewarded = 0;
        _cycleLockedFees = _transition.chargedFees;
        _transition.chargedFees = 0;
        _moveTo(CycleState.STARTED);
    }

    function _startEmptyCycle() internal {
        _planCycle();
        _startCycle();
    }

    function _beginTransition(CycleState state) internal {
        _transition.cursor = _tasks[RING].next;
        (_transition.processed, _transition.droppedCount) = (0, 0);
        _moveTo(state);
    }

    /// @param time From when tasks get their cycle fee back.
    function _suspend(uint256 time) internal {
        if (_totalTasks() == 0) return _becomeReady();
        _transition.suspendedTime = uint64(time);
        _beginTransition(CycleState.SUSPENDED);
    }

    function _becomeReady() internal {
        delete _cycle.gasCommitted;
        _cycleLockedFees = 0;
        _moveTo(CycleState.READY);
    }

    function _moveTo(CycleState state) private {
        emit AutomationCycleEvent(_cycle.index, state, _cycle.startTime, _cycle.durationSecs, _cycle.state);
        _cycle.state = state;
    }
}
