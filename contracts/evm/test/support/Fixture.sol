// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IAutomationRegistry} from "../../src/interfaces/IAutomationRegistry.sol";
import {IRegistryErrors} from "../../src/interfaces/IRegistryErrors.sol";
import {IRegistryEvents} from "../../src/interfaces/IRegistryEvents.sol";
import "../../src/interfaces/Types.sol";
import {Target} from "./Target.sol";
import {Token} from "./Token.sol";
import {Vm, vm} from "./Vm.sol";

/// @notice A registry with the settings of Supra's own tests, which its reference figures assume. The test
/// contract owns it. A task has 100,000 gas and a deposit of 60.1 tokens, and a cycle costs it 3.
abstract contract Fixture is IRegistryErrors, IRegistryEvents {
    struct Request {
        bytes payloadTx;
        bytes predicate;
        uint64 expiryTime;
        uint128 maxGasAmount;
        uint128 gasPriceCap;
        uint128 feeCap;
        bytes[] auxData;
    }

    address internal constant ALICE = address(0xa11ce);
    address internal constant BOB = address(0xb0b);
    address internal constant SYSTEM = address(0x5e5);
    address internal constant KEEPER = address(0xee9e5);
    /// @dev 1 January 2025, 12:00 UTC.
    uint64 internal constant GENESIS = 1_735_732_800;
    uint64 internal constant CYCLE = 1200;
    uint128 internal constant GAS = 100_000;
    uint128 internal constant DEPOSIT = 60.1 ether;
    uint128 internal constant FLAT_FEE = 1 ether;
    uint128 internal constant CYCLE_FEE = 3 ether;
    uint256 internal constant WEALTH = 1e6 ether;

    IAutomationRegistry internal registry;
    Token internal token;
    Target internal target;
    address[] internal modules;

    function setUp() public virtual {
        vm.warp(GENESIS);
        token = new Token();
        target = new Target();
        string[6] memory names = ["admin", "update", "registration", "removal", "keeperView", "cycle"];
        modules.push(_create(vm.envBytes("viewModuleBytecode")));
        for (uint256 i = 0; i < names.length; i++) {
            bytes memory code = vm.envBytes(string.concat(names[i], "ModuleBytecode"));
            modules.push(_create(bytes.concat(code, abi.encode(modules[i]))));
        }
        _deploy(_config(), true);
    }

    function _deploy(Config memory config, bool enabled) internal {
        _deploy(config, _terms(), enabled);
    }

    function _deploy(Config memory config, KeeperTerms memory terms, bool enabled) internal {
        bytes memory args = abi.encode(modules[6], this, token, enabled, config, ChainLimits(15e6, 0), terms);
        registry = IAutomationRegistry(_create(bytes.concat(vm.envBytes("automationRegistryBytecode"), args)));
        registry.grantAuthorization(SYSTEM);
        _fund(ALICE);
        _fund(BOB);
    }

    function _create(bytes memory code) internal returns (address created) {
        assembly {
            created := create(0, add(code, 32), mload(code))
        }
        require(created != address(0), "not deployed");
    }

    function _config() internal view virtual returns (Config memory) {
        return Config(2e7, 2e7, 5e17, FLAT_FEE, 5e17, 604_800, 15_552_000, CYCLE, 400, 100, 50, 6, 6);
    }

    function _terms() internal view virtual returns (KeeperTerms memory) {
        return KeeperTerms(2 gwei, 2000, 0, 200_000, 300, 0.001 ether, 0.1 ether);
    }

    function _fund(address account) internal {
        token.setBalance(account, WEALTH);
        token.setAllowance(account, address(registry), WEALTH);
        vm.deal(account, 2 ether);
        vm.prank(account);
        registry.depositGas{value: 1 ether}();
    }

    function _request() internal view returns (Request memory r) {
        r.payloadTx = _payload(0, address(target), abi.encodeCall(Target.act, ()));
        r.predicate = abi.encode(target, abi.encodeCall(Target.ready, ()));
        (r.expiryTime, r.maxGasAmount, r.gasPriceCap, r.feeCap) = (_now() + 1 days, GAS, 100 gwei, DEPOSIT);
    }

    function _neverExpiring() internal view returns (Request memory r) {
        r = _request();
        r.expiryTime = 0;
    }

    function _payload(uint128 value, address to, bytes memory data) internal pure returns (bytes memory) {
        return abi.encode(value, to, data, new AccessListEntry[](0));
    }

    function _register(address owner) internal returns (uint64) {
        return _register(owner, _request());
    }

    function _register(address owner, Request memory r) internal returns (uint64) {
        vm.prank(owner);
        return registry.register(
            r.payloadTx, r.predicate, r.expiryTime, r.maxGasAmount, r.gasPriceCap, r.feeCap, 7, r.auxData
        );
    }

    function _registerCron(string memory expression, Request memory r) internal returns (uint64) {
        vm.prank(ALICE);
        return registry.registerCron(
            expression, r.payloadTx, r.predicate, r.expiryTime, r.maxGasAmount, r.gasPriceCap, r.feeCap
        );
    }

    function _registerTask(Request memory r, TaskTerms memory terms, bool startNow) internal returns (uint64) {
        vm.prank(ALICE);
        return registry.registerTask(r.payloadTx, r.predicate, r.expiryTime, terms, startNow, type(uint128).max);
    }

    function _registerSystem(uint64 priority, Request memory r) internal returns (uint64) {
        vm.prank(SYSTEM);
        return registry.registerSystemTask(r.payloadTx, r.predicate, r.expiryTime, r.maxGasAmount, priority, r.auxData);
    }

    /// @dev Encoded by hand: thirteen arguments are more than this compiler's stack holds.
    function _buffer(Config memory c) internal {
        (bool success, bytes memory result) = address(registry).call(_bufferCall(c));
        assembly {
            if iszero(success) { revert(add(result, 32), mload(result)) }
        }
    }

    function _bufferCall(Config memory c) internal view returns (bytes memory) {
        return bytes.concat(
            registry.updateConfigBuffer.selector,
            abi.encode(
                c.taskDurationCapSecs, c.registryMaxGasCap, c.automationBaseFeeWeiPerSec, c.flatRegistrationFeeWei
            ),
            abi.encode(c.congestionThresholdPercentage, c.congestionBaseFeeWeiPerSec, c.congestionExponent),
            abi.encode(c.maxCongestionExponent, c.taskCapacity, c.cycleDurationSecs, c.sysTaskDurationCapSecs),
            abi.encode(c.sysRegistryMaxGasCap, c.sysTaskCapacity)
        );
    }

    function _now() internal view returns (uint64) {
        return uint64(block.timestamp);
    }

    function _skip(uint256 secs) internal {
        vm.warp(block.timestamp + secs);
        vm.roll(block.number + 1);
    }

    function _endCycle() internal {
        (, uint64 start, uint64 duration,) = registry.getCycleInfo();
        _skip(start + duration > _now() ? start + duration - _now() : 0);
        vm.prank(KEEPER, KEEPER);
        registry.monitorCycleEnd();
    }

    function _process(uint256 count) internal {
        (uint64 index,,, CycleState state) = registry.getCycleInfo();
        uint64[] memory next = registry.getTasksToProcess(count);
        vm.prank(KEEPER, KEEPER);
        registry.processTasks(state == CycleState.FINISHED ? index + 1 : index, next);
    }

    function _nextCycle() internal {
        _endCycle();
        if (_state() == CycleState.FINISHED) _process(1000);
    }

    function _active(Request memory r) internal returns (uint64 taskIndex) {
        taskIndex = _register(ALICE, r);
        _nextCycle();
    }

    function _execute(uint64[] memory taskIndexes) internal returns (RunResult[] memory) {
        vm.prank(KEEPER, KEEPER);
        return registry.execute(taskIndexes);
    }

    /// @notice Runs a task in a new block, and holds the outcome to what the view foresaw.
    function _run(uint64 taskIndex, Outcome expected) internal returns (RunResult memory result) {
        bool runs = expected == Outcome.SUCCEEDED || expected == Outcome.FAILED;
        Outcome foreseen = registry.getTaskStatus(taskIndex, _now(), block.basefee).outcome;
        vm.assertEq(uint256(foreseen), uint256(runs ? Outcome.RUNNABLE : expected), "foreseen");
        _skip(0);
        result = _execute(_list(taskIndex))[0];
        vm.assertEq(uint256(result.outcome), uint256(expected), "outcome");
    }

    function _remove(uint64 taskIndex, TaskRemovalReason reason) internal {
        uint64 cycleIndex = _index();
        vm.prank(KEEPER, KEEPER);
        registry.removeRegisteredTask(cycleIndex, taskIndex, reason, "why");
    }

    function _index() internal view returns (uint64 index) {
        (index,,,) = registry.getCycleInfo();
    }

    function _state() internal view returns (CycleState state) {
        (,,, state) = registry.getCycleInfo();
    }

    function _assertCycle(uint64 index, CycleState state) internal view {
        vm.assertEq(_index(), index, "cycle index");
        vm.assertEq(uint256(_state()), uint256(state), "cycle state");
    }

    function _assertSpent(address account, uint256 amount) internal view {
        vm.assertEq(WEALTH - token.balanceOf(account), amount, "spent");
    }

    function _assertList(uint64[] memory actual, uint64[] memory expected) internal pure {
        vm.assertEq(abi.encode(actual), abi.encode(expected));
    }

    function _gasBalance(address account) internal view returns (uint256) {
        return registry.getGasAccount(account).balance;
    }

    function _txHash(uint64 taskIndex) internal view returns (bytes32) {
        return keccak256(abi.encode(block.chainid, registry, taskIndex));
    }

    function _none() internal pure returns (uint64[] memory) {
        return new uint64[](0);
    }

    function _list(uint64 a) internal pure returns (uint64[] memory list) {
        list = new uint64[](1);
        list[0] = a;
    }

    function _list(uint64 a, uint64 b) internal pure returns (uint64[] memory list) {
        list = new uint64[](2);
        (list[0], list[1]) = (a, b);
    }

    function _list(uint64 a, uint64 b, uint64 c) internal pure returns (uint64[] memory list) {
        list = new uint64[](3);
        (list[0], list[1], list[2]) = (a, b, c);
    }
}
