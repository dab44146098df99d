// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./support/Shipped.sol";

/// @notice Everything that anybody can do, in any order.
contract Actors is Shipped {
    address[3] public owners = [ALICE, BOB, SYSTEM];
    bool private immutable _isShipped;

    constructor(bool isShipped) {
        _isShipped = isShipped;
    }

    function deployed() external view returns (IAutomationRegistry, Token) {
        return (registry, token);
    }

    function register(uint256 seed, uint32 gas, uint16 life) external {
        if (_state() != CycleState.STARTED || registry.totalTasks() >= 8) return;
        (, uint64 start, uint64 duration,) = registry.getCycleInfo();
        Request memory r = _request();
        r.payloadTx = _payload(uint128(seed % 3) * 0.01 ether, address(target), abi.encodeCall(Target.act, ()));
        r.maxGasAmount = 60_000 + gas % (_config().registryMaxGasCap / 10);
        r.feeCap = registry.estimateAutomationFee(r.maxGasAmount) * uint128(1 + seed % 4);
        r.expiryTime =
            (start + duration > _now() ? start + duration : _now()) + 1 + uint64(life) * 4 * duration / 65_536;
        target.setPredicate(Target.Mood.WILLING);
        registry.updateChainLimits(ChainLimits(15e6, 0));
        _mend(ALICE);
        _mend(BOB);
        if (seed % 7 == 0) {
            r.maxGasAmount = 60_000 + gas % 150_000;
            _registerSystem(uint64(life), r);
        } else if (seed % 7 == 1) {
            _registerCron("*/3 * * * *", r);
        } else if (seed % 7 == 2) {
            r.expiryTime = _now() + 1 + life % (2 * duration);
            r.feeCap += registry.estimateStartFee(r.maxGasAmount, r.expiryTime);
            _registerTask(r, TaskTerms("*/3 * * * *", r.maxGasAmount, r.gasPriceCap, r.feeCap, 60), true);
        } else {
            _register(owners[seed % 2], r);
        }
    }

    function change(uint256 seed, uint32 gas) external {
        uint64[] memory tasks = registry.getTaskIdList();
        if (_state() != CycleState.STARTED || tasks.length == 0) return;
        TaskMetadata memory task = registry.getTaskDetails(tasks[seed % tasks.length]);
        if (task.taskType == TaskType.GST || task.taskState == TaskState.CANCELLED || task.expiryTime <= _now()) {
            return;
        }
        registry.updateChainLimits(ChainLimits(15e6, 0));
        _mend(task.owner);
        TaskTerms memory terms = registry.getTaskTerms(task.taskIndex);
        terms.maxGasAmount = 60_000 + gas % (_config().registryMaxGasCap / 10);
        terms.automationFeeCapForCycle = registry.estimateAutomationFee(terms.maxGasAmount) * (1 + gas % 3)
            + registry.estimateStartFee(terms.maxGasAmount, 0);
        vm.startPrank(task.owner);
        registry.updateTask(task.taskIndex, terms);
        if (task.taskState == TaskState.PENDING && gas % 2 == 0) registry.startTask(task.taskIndex);
        vm.stopPrank();
    }

    function end(uint256 seed, uint8 how) external {
        uint64[] memory tasks = registry.getTaskIdList();
        if (_state() != CycleState.STARTED || tasks.length == 0) return;
        TaskMetadata memory task = registry.getTaskDetails(tasks[seed % tasks.length]);
        uint64[] memory list = _list(task.taskIndex);
        if (how % 4 == 0) return _remove(task.taskIndex, TaskRemovalReason.GAS_CONFIG_UPDATE);
        if (how % 4 == 1) {
            uint64 cycleIndex = _index();
            vm.prank(KEEPER, KEEPER);
            try registry.removeRegisteredTask(cycleIndex, task.taskIndex, TaskRemovalReason.ERROR, "") {} catch {}
            return;
        }
        bool system = task.taskType == TaskType.GST;
        vm.prank(task.owner);
        if (how % 4 == 2 && task.taskState != TaskState.CANCELLED) {
            system ? registry.cancelSystemTasks(list) : registry.cancelTasks(list);
        } else {
            system ? registry.stopSystemTasks(list) : registry.stopTasks(list);
        }
    }

    function keep(uint16 wait, uint8 batch, uint32 baseFee) external {
        _skip(wait % 50 == 0 ? 1 days : uint256(wait) * _config().cycleDurationSecs / 65_536);
        vm.fee(baseFee);
        vm.txGasPrice(uint256(baseFee) + uint256(batch) * 1e7);
        if (registry.totalTasks() > 0) _execute(registry.getTaskIdList());
        registry.monitorCycleEnd();
        if (registry.getTasksToProcess(1).length > 0) _process(1 + batch % 6);
    }

    function misbehave(uint8 what, uint8 mood) external {
        if (what % 5 == 0) target.setAction(Target.Mood(mood % 5));
        else if (what % 5 == 1) target.setPredicate(Target.Mood(mood % 3));
        else if (what % 5 == 2) token.setQuirk(owners[mood % 2], Token.Quirk(mood % 5));
        else if (what % 5 == 3) token.setAllowance(owners[mood % 2], address(registry), 0);
        else registry.updateChainLimits(ChainLimits(1e6, 0));
    }

    function moveMoney(uint8 who, uint64 amount) external {
        address owner = owners[who % 3];
        GasAccount memory account = registry.getGasAccount(owner);
        vm.deal(owner, 1 + uint256(amount));
        vm.startPrank(owner);
        if (registry.getUnclaimedRefund(owner) > 0) registry.claimRefund(KEEPER);
        if (account.withdrawing > 0 && _now() >= account.unlockTime) registry.withdrawGas(owner);
        else if (who % 2 == 0) registry.requestGasWithdrawal(amount % (account.balance + 1));
        else registry.depositGas{value: 1 + uint256(amount)}();
        vm.stopPrank();
    }

    function govern(uint8 what, uint16 value) external {
        uint256 earned = token.balanceOf(address(registry)) - registry.getTotalLockedBalance();
        if (earned > 0) registry.withdrawFees(earned, KEEPER);
        if (!registry.isAutomationEnabled()) return registry.enableAutomation();
        if (what % 8 == 0) try registry.disableAutomation() {} catch {}
        Config memory config = _config();
        config.cycleDurationSecs = 600 + uint64(value) * config.cycleDurationSecs / 65_536;
        config.automationBaseFeeWeiPerSec = registry.getConfig().automationBaseFeeWeiPerSec * (50 + what % 100) / 100;
        _buffer(config);
    }

    function _config() internal view override returns (Config memory) {
        return _isShipped ? Shipped._config() : Fixture._config();
    }

    function _terms() internal view override returns (KeeperTerms memory) {
        return _isShipped ? Shipped._terms() : Fixture._terms();
    }

    function _mend(address owner) private {
        token.setQuirk(owner, Token.Quirk.NONE);
        token.setAllowance(owner, address(registry), WEALTH);
    }
}

abstract contract Invariants {
    struct FuzzSelector {
        address addr;
        bytes4[] selectors;
    }

    Actors private actors;
    IAutomationRegistry private registry;
    Token private token;

    function _start(Actors actors_) internal {
        actors = actors_;
        actors.setUp();
        (registry, token) = actors.deployed();
    }

    function targetContracts() external view returns (address[] memory contracts) {
        contracts = new address[](1);
        contracts[0] = address(actors);
    }

    /// @dev Forge gives coin to the senders that it picks, and would otherwise pick the registry too.
    function targetSenders() external pure returns (address[] memory senders) {
        senders = new address[](1);
        senders[0] = address(0x5e4de7);
    }

    function excludeSelectors() external view returns (FuzzSelector[] memory excluded) {
        excluded = new FuzzSelector[](1);
        excluded[0] = FuzzSelector(address(actors), new bytes4[](1));
        excluded[0].selectors[0] = actors.setUp.selector;
    }

    function invariant_TheBooksBalance() public view {
        vm.assertGe(token.balanceOf(address(registry)), registry.getTotalLockedBalance());
        uint256 prepaid = 0;
        for (uint256 i = 0; i < 3; i++) {
            prepaid += registry.getGasAccount(actors.owners(i)).balance;
        }
        vm.assertEq(address(registry).balance, prepaid, "coin");

        TaskMetadata[] memory tasks = registry.getTaskDetailsBulk(registry.getTaskIdList());
        uint256 deposits = 0;
        for (uint256 i = 0; i < tasks.length; i++) {
            deposits += tasks[i].depositFee;
            if (i > 0) vm.assertTrue(tasks[i].taskIndex > tasks[i - 1].taskIndex);
        }
        vm.assertEq(tasks.length, registry.totalTasks(), "tasks");
        vm.assertEq(deposits, registry.getTotalDepositedAutomationFees(), "deposits");
        _assertCommitted(tasks);
    }

    function _assertCommitted(TaskMetadata[] memory tasks) private view {
        (, uint64 start, uint64 duration, CycleState state) = registry.getCycleInfo();
        if (state == CycleState.FINISHED) return;
        // A slow transition commits a task that would have outlasted the cycle, had that started on time.
        uint256[2] memory least;
        uint256[2] memory most;
        for (uint256 i = 0; i < tasks.length; i++) {
            if (tasks[i].taskState == TaskState.CANCELLED) continue;
            most[uint256(tasks[i].taskType)] += tasks[i].maxGasAmount;
            if (tasks[i].expiryTime > start + duration) least[uint256(tasks[i].taskType)] += tasks[i].maxGasAmount;
        }
        uint256[2] memory committed =
            [uint256(registry.getGasCommittedForNextCycle()), registry.getSystemGasCommittedForNextCycle()];
        for (uint256 i = 0; i < 2; i++) {
            vm.assertTrue(least[i] <= committed[i] && committed[i] <= most[i]);
        }
    }
}

contract InvariantsOnSuprasSettingsTest is Invariants {
    function setUp() public {
        _start(new Actors(false));
    }
}

contract InvariantsOnShippedDefaultsTest is Invariants {
    function setUp() public {
        _start(new Actors(true));
    }
}
