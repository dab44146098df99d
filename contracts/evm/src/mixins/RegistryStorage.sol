// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IRegistryErrors} from "../interfaces/IRegistryErrors.sol";
import {IRegistryEvents} from "../interfaces/IRegistryEvents.sol";
import {
    ChainLimits,
    Config,
    CycleState,
    DataLengthCaps,
    GasAccount,
    KeeperTerms,
    TaskState,
    TaskType
} from "../interfaces/Types.sol";

/// @dev A user task's run reads the first two slots, and writes only the first.
struct Task {
    // Slot 0: whether it is due.
    uint40 lastRunBlock;
    uint40 lastRunTime;
    /// 0 for a task with no schedule.
    uint40 nextTick;
    uint40 brokenSince;
    /// `NEVER` for a task that runs until cancelled, and 0 only if there is no such task.
    uint40 expiryTime;
    uint32 maxGasAmount;
    uint8 failures;
    TaskState state;
    TaskType taskType;
    // Slot 1: what it calls.
    /// Holds its `Record` as code.
    address record;
    /// Saturated. The record has the number as it was given.
    uint96 gasPriceCap;
    // Slot 2: what it has paid for.
    /// Zero if there is no such task.
    address owner;
    /// When it was charged for this cycle by the second. 0 if it was charged for all of it, or not at all.
    uint40 chargedTime;
    /// When it last paid in the middle of a cycle, for the rest of that cycle.
    uint40 paidFromTime;
    /// Whether it has gas that no transition has charged for yet. Such a task pays for the whole of the next cycle.
    bool isNewLoad;
    /// Whether it is counted in `_gasForNextCycle`.
    bool committed;
    // Slot 3: its deposit, and its place in the list.
    /// Also its fee cap.
    uint128 deposit;
    uint64 previous;
    uint64 next;
    // Slot 4: for system tasks only.
    uint64 priority;
    uint64 rewardCycle;
    uint128 rewarded;
}

/// @dev The cycle that is running, or that ran last. Refunds are priced from it, whatever the config has become.
struct Cycle {
    uint64 index;
    uint64 startTime;
    uint64 durationSecs;
    CycleState state;
    uint128 rate;
    uint128 gasCap;
    uint128[2] gasCommitted;
    /// What keepers have had from fees since it started.
    uint256 rewarded;
}

/// @dev No task can be added or removed by anyone else during a transition, so a cursor serves as its snapshot.
struct Transition {
    uint64 cursor;
    uint32 processed;
    uint32 droppedCount;
    /// Refunds run from here. It is the cycle's end if the cycle had finished.
    uint64 suspendedTime;
    /// The coming cycle's, fixed when the last one ended.
    uint128 rate;
    uint128[2] gasCommitted;
    uint256 chargedFees;
    /// Only for `getCycleStateDetails`. Of a fixed size, both capacities', so that it never needs clearing.
    uint64[2 * 65_535] dropped;
}

/// @notice All of the registry's state. Every module inherits this and declares none of its own, so that
/// they agree on the layout. Arrays of two are indexed by `TaskType`.
abstract contract RegistryStorage is IRegistryErrors, IRegistryEvents {
    uint40 internal constant NEVER = type(uint40).max;
    /// @dev Tasks form a ring, in ascending order, through this index that no task has.
    uint64 internal constant RING = type(uint64).max;

    address internal _owner;
    address internal _pendingOwner;
    IERC20 internal _feeToken;
    address internal _executorTemplate;
    bool internal _automationEnabled;
    bool internal _registrationEnabled;
    bool internal _hasConfigBuffer;
    /// @dev When the notice of a buffered rise runs out. 0 if the buffer holds no rise.
    uint64 internal _configBufferTime;
    mapping(address account => bool) internal _authorized;

    Config internal _config;
    Config internal _configBuffer;
    DataLengthCaps internal _lengthCaps;
    ChainLimits internal _chainLimits;
    KeeperTerms internal _terms;
    KeeperTerms internal _termsBuffer;
    /// @dev When the notice of the buffered terms runs out. 0 if there are none.
    uint64 internal _termsBufferTime;

    Cycle internal _cycle;
    Transition internal _transition;

    mapping(uint64 taskIndex => Task) internal _tasks;
    uint64 internal _nextTaskIndex;
    uint32[2] internal _taskCount;
    uint128[2] internal _gasForNextCycle;

    uint256 internal _totalDeposits;
    uint256 internal _cycleLockedFees;
    uint256 internal _totalUnclaimed;
    mapping(address taskOwner => uint256) internal _unclaimed;
    mapping(address taskOwner => GasAccount) internal _gasAccounts;
    /// @dev What a keeper earned in a transition, before the fees that pay for it were unlocked.
    mapping(address keeper => uint256) internal _deferredRewards;

    /// @dev While a task's call is being made: a set bit, the task's index and its tick, 64 bits apart.
    uint256 internal transient _currentRun;
    bool private transient _entered;

    /// @dev On every function that a task or the token could use to change state in the middle of another.
    modifier nonReentrant() {
        require(!_entered, ReentrantCall());
        _entered = true;
        _;
        _entered = false;
    }

    modifier onlyOwner() {
        require(msg.sender == _owner, UnauthorizedAccount());
        _;
    }

    /// @dev Such a caller cannot be inside anybody's re-entrancy lock or flash loan. An account with
    /// EIP-7702 code could be, though it is `tx.origin`.
    function _callerIsPlainAccount() internal view returns (bool) {
        return msg.sender == tx.origin && msg.sender.code.length == 0;
    }

    function _cycleEndTime() internal view returns (uint256) {
        return uint256(_cycle.startTime) + _cycle.durationSecs;
    }

    function _inTransition() internal view returns (bool) {
        return _cycle.state == CycleState.FINISHED || _cycle.state == CycleState.SUSPENDED;
    }

    /// @notice Whether the buffer holds a config that the end of this cycle is sure to adopt.
    function _isConfigBufferDue() internal view returns (bool) {
        return _hasConfigBuffer && (_configBufferTime <= _cycleEndTime() || _configBufferTime <= block.timestamp);
    }
}
