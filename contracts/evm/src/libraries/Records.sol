// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {CodeStore} from "./CodeStore.sol";

/// @dev The part of a task that only its owner changes.
struct Record {
    bytes payloadTx;
    bytes predicate;
    /// An encoded `CronSpec`, or empty.
    bytes schedule;
    uint32 deadlineSecs;
    /// Until when the task waits after its latest change, or 0.
    uint64 heldUntil;
    uint128 gasPriceCap;
    uint64 registrationTime;
    bytes[] auxData;
    string cronExpression;
}

/// @notice Stores a `Record` as code, in such an order that a run can read what it needs without decoding it.
library Records {
    /// @dev The places of what `write` encodes. The owner is in storage too, but this spares each run a slot.
    uint256 internal constant OWNER = 0;
    uint256 internal constant EXECUTOR = 1;
    uint256 internal constant PAYLOAD = 2;
    uint256 internal constant PREDICATE = 3;
    uint256 internal constant SCHEDULE = 4;
    uint256 internal constant DEADLINE_SECS = 5;
    uint256 internal constant HELD_UNTIL = 6;

    function write(Record memory r, address owner, address executor) internal returns (address store) {
        bytes memory rest = abi.encode(r.gasPriceCap, r.registrationTime, r.auxData, r.cronExpression);
        return CodeStore.write(
            abi.encode(owner, executor, r.payloadTx, r.predicate, r.schedule, r.deadlineSecs, r.heldUntil, rest)
        );
    }

    function read(address store) internal view returns (Record memory r) {
        bytes memory rest;
        (,, r.payloadTx, r.predicate, r.schedule, r.deadlineSecs, r.heldUntil, rest) =
            abi.decode(CodeStore.read(store), (address, address, bytes, bytes, bytes, uint32, uint64, bytes));
        (r.gasPriceCap, r.registrationTime, r.auxData, r.cronExpression) =
            abi.decode(rest, (uint128, uint64, bytes[], string));
    }
}
