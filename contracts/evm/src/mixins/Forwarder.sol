// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Proxy} from "@openzeppelin/contracts/proxy/Proxy.sol";

/// @notice The registry is too large for one contract, so it is a chain of modules on one storage. Each hands
/// the calls that it does not know to the next, by `delegatecall`. The links are fixed at deployment.
abstract contract Forwarder is Proxy {
    address private immutable _nextModule;

    constructor(address nextModule) {
        _nextModule = nextModule;
    }

    function _implementation() internal view override returns (address) {
        return _nextModule;
    }
}
