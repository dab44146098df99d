// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Shipped.sol";

/// @notice Calls `processTasks` once for each task, in one transaction.
contract Farmer {
    function farm(IAutomationRegistry registry, uint64 cycleIndex, uint64 count) external {
        uint64[] memory one = new uint64[](1);
        for (; one[0] < count; one[0]++) {
            registry.processTasks(cycleIndex, one);
        }
    }
}

/// @notice Makes a call as the keeper, at a gas price. forge zeroes the prices as each isolated call begins, so
/// they have to be set from inside it.
contract Sender {
    /// @return cost What the call would have cost as a transaction, before any refund of gas.
    function send(address keeper, address to, bytes calldata data, uint256 price) external returns (uint256 cost) {
        vm.fee(price * 9 / 10);
        vm.txGasPrice(price);
        vm.prank(keeper, keeper);
        (bool success,) = to.call(data);
        require(success, "reverted");
        uint256 gasUsed = 21_000 + vm.lastCallGas().gasTotalUsed;
        for (uint256 i = 0; i < data.length; i++) {
            gasUsed += data[i] == 0 ? 4 : 16;
        }
        vm.txGasPrice(0);
        return gasUsed * price;
    }
}

/// @notice What keepers gain and lose under the shipped defaults. Each call is a transaction of its own, so that
/// it finds storage as a real one would.
/// forge-config: default.isolate = true
contract RewardsTest is Shipped {
    /// @dev What the keeper takes in one transaction on a chain whose blocks hold 30 million gas.
    uint256 private constant BATCH = 83;
    uint256 private constant UNWRAP_GAS = 36_000;

    Sender private sender = new Sender();

    function test_ASoleKeeperGainsOnEveryCycleOfOneTask() public {
        _gainsOnEveryCycle(1, GAS);
    }

    function test_ASoleKeeperGainsOnEveryCycleOfTenTasks() public {
        _gainsOnEveryCycle(10, GAS);
    }

    function test_ASoleKeeperGainsOnEveryCycleOf200Tasks() public {
        _gainsOnEveryCycle(200, GAS);
    }

    function test_AFullRegistryOfOneGasTasksPaysForItsOwnProcessing() public {
        _gainsOnEveryCycle(400, 1);
    }

    function test_ASoleKeeperGainsOnATaskThatLivesAsShortAsItCan() public {
        Request memory r = _request();
        r.expiryTime = GENESIS + 2 * _config().cycleDurationSecs + 1;
        _register(ALICE, r);
        for (uint256 i = 0; i < 3; i++) {
            _gainsOnACycle(3 gwei);
        }
        vm.assertEq(registry.totalTasks(), 0);
    }

    function test_ASoleKeeperGainsOnRuns() public {
        _registerEndless(1, GAS);
        _nextCycle();
        for (uint256 price = 1 gwei; price <= 3 gwei; price += 1 gwei) {
            _skip(1 hours);
            vm.deal(KEEPER, 1);
            uint256 cost = _send(abi.encodeCall(registry.execute, (_list(0))), price);
            vm.assertGe(KEEPER.balance, cost);
        }
    }

    function test_ProcessingOneTaskAtATimeGainsNothing() public {
        _registerEndless(100, GAS);
        _nextCycle();
        _endCycle();
        Farmer farmer = new Farmer();
        uint256 snapshot = vm.snapshotState();

        uint256 cost = sender.send(KEEPER, address(farmer), abi.encodeCall(Farmer.farm, (registry, 3, 100)), 1 gwei);
        _assertCycle(3, CycleState.STARTED);
        vm.assertTrue(token.balanceOf(address(farmer)) > 0);
        vm.assertGe(cost, token.balanceOf(address(farmer)));

        vm.revertToState(snapshot);
        cost = _processAll(1, 1 gwei);
        vm.assertGe(cost, token.balanceOf(KEEPER));
    }

    function test_ASpareThatFindsTheWorkDoneHasNothingToSend() public {
        _registerEndless(10, GAS);
        _nextCycle();
        _skip(1 hours);
        vm.assertEq(registry.getTaskPage(0, 100, 0, 0, true).tasks.length, 10);
        _execute(registry.getTaskIdList());
        vm.assertEq(registry.getTaskPage(0, 100, 0, 0, true).tasks.length, 0);
    }

    /// @dev From the second cycle on, the registry's owner takes out all that it can before each transition.
    function _gainsOnEveryCycle(uint256 count, uint128 gas) private {
        _registerEndless(count, gas);
        _gainsOnACycle(3 gwei);
        for (uint256 price = 1 gwei; price <= 3 gwei; price += 2 gwei) {
            _withdrawEarnings();
            _gainsOnACycle(price);
        }
        vm.assertEq(registry.totalTasks(), count);
    }

    function _gainsOnACycle(uint256 price) private {
        token.setBalance(KEEPER, 0);
        _skip(_config().cycleDurationSecs);
        uint256 cost = _send(abi.encodeCall(registry.monitorCycleEnd, ()), price);
        cost += _processAll(BATCH, price) + UNWRAP_GAS * price;
        vm.assertGe(token.balanceOf(KEEPER), cost);
    }

    function _processAll(uint256 batch, uint256 price) private returns (uint256 cost) {
        while (_state() == CycleState.FINISHED) {
            cost += _send(
                abi.encodeCall(registry.processTasks, (_index() + 1, registry.getTasksToProcess(batch))), price
            );
        }
    }

    function _send(bytes memory data, uint256 price) private returns (uint256 cost) {
        return sender.send(KEEPER, address(registry), data, price);
    }
}
