// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {IAdministration} from "../interfaces/IAutomationRegistry.sol";
import {ChainLimits, Config, DataLengthCaps, KeeperTerms, TaskType} from "../interfaces/Types.sol";
import {Rises} from "../libraries/Rises.sol";
import {Settings} from "../libraries/Settings.sol";
import {Forwarder} from "../mixins/Forwarder.sol";
import {Treasury} from "../mixins/Treasury.sol";

/// @notice The owner's settings, and the views of them.
contract AdminModule is IAdministration, Treasury, Forwarder {
    using SafeERC20 for IERC20;

    constructor(address nextModule) Forwarder(nextModule) {}

    function enableRegistration() external onlyOwner nonReentrant {
        require(!_registrationEnabled, AlreadyEnabled());
        _registrationEnabled = true;
        emit TaskRegistrationEnabled(true);
    }

    function disableRegistration() external onlyOwner nonReentrant {
        require(_registrationEnabled, AlreadyDisabled());
        _registrationEnabled = false;
        emit TaskRegistrationDisabled(false);
    }

    function grantAuthorization(address account) external onlyOwner nonReentrant {
        require(!_authorized[account], AddressAlreadyExists());
        _authorized[account] = true;
        emit AuthorizationGranted(account, block.timestamp);
    }

    function revokeAuthorization(address account) external onlyOwner nonReentrant {
        require(_authorized[account], AddressDoesNotExist());
        delete _authorized[account];
        emit AuthorizationRevoked(account, block.timestamp);
    }

    function withdrawFees(uint256 amount, address recipient) external onlyOwner nonReentrant {
        require(amount > 0, InvalidAmount());
        require(recipient != address(0), AddressCannotBeZero());
        uint256 balance = _feeToken.balanceOf(address(this));
        require(amount <= balance, InsufficientBalance());
        require(balance - amount >= _lockedBalance(), RequestExceedsLockedBalance());
        emit RegistryFeeWithdrawn(recipient, amount);
        _feeToken.safeTransfer(recipient, amount);
    }

    function updateConfigBuffer(
        uint64 taskDurationCapSecs,
        uint128 registryMaxGasCap,
        uint128 automationBaseFeeWeiPerSec,
        uint128 flatRegistrationFeeWei,
        uint8 congestionThresholdPercentage,
        uint128 congestionBaseFeeWeiPerSec,
        uint8 congestionExponent,
        uint8 maxCongestionExponent,
        uint16 taskCapacity,
        uint64 cycleDurationSecs,
        uint64 sysTaskDurationCapSecs,
        uint128 sysRegistryMaxGasCap,
        uint16 sysTaskCapacity
    ) external onlyOwner nonReentrant {
        _configBuffer.taskDurationCapSecs = taskDurationCapSecs;
        _configBuffer.registryMaxGasCap = registryMaxGasCap;
        _configBuffer.automationBaseFeeWeiPerSec = automationBaseFeeWeiPerSec;
        _configBuffer.flatRegistrationFeeWei = flatRegistrationFeeWei;
        _configBuffer.congestionThresholdPercentage = congestionThresholdPercentage;
        _configBuffer.congestionBaseFeeWeiPerSec = congestionBaseFeeWeiPerSec;
        _configBuffer.congestionExponent = congestionExponent;
        _configBuffer.maxCongestionExponent = maxCongestionExponent;
        _configBuffer.taskCapacity = taskCapacity;
        _configBuffer.cycleDurationSecs = cycleDurationSecs;
        _configBuffer.sysTaskDurationCapSecs = sysTaskDurationCapSecs;
        _configBuffer.sysRegistryMaxGasCap = sysRegistryMaxGasCap;
        _configBuffer.sysTaskCapacity = sysTaskCapacity;
        _acceptConfigBuffer();
    }

    function updateDataLengthCaps(
        uint16 maxPayloadLength,
        uint16 maxPredicateLength,
        uint16 maxAuxDataLength,
        uint16 maxAuxDataEntries
    ) external onlyOwner nonReentrant {
        _lengthCaps = DataLengthCaps(maxPayloadLength, maxPredicateLength, maxAuxDataLength, maxAuxDataEntries);
        Settings.validate(_lengthCaps);
        emit DataLengthCapsUpdated(maxPayloadLength, maxPredicateLength, maxAuxDataLength, maxAuxDataEntries);
    }

    function updateChainLimits(ChainLimits memory limits) external onlyOwner nonReentrant {
        Settings.validate(limits);
        _chainLimits = limits;
        emit ChainLimitsUpdated(limits);
    }

    function updateKeeperTerms(KeeperTerms memory terms) external onlyOwner nonReentrant {
        Settings.validate(terms);
        if (Rises.isRise(_terms, terms)) {
            (_termsBuffer, _termsBufferTime) = (terms, _endOfNotice());
            emit KeeperTermsNoticeGiven(terms, _termsBufferTime);
        } else {
            (_terms, _termsBufferTime) = (terms, 0);
            emit KeeperTermsUpdated(terms);
        }
    }

    function transferOwnership(address newOwner) external onlyOwner nonReentrant {
        _pendingOwner = newOwner;
        emit OwnershipTransferStarted(_owner, newOwner);
    }

    function acceptOwnership() external nonReentrant {
        require(msg.sender == _pendingOwner, UnauthorizedAccount());
        emit OwnershipTransferred(_owner, msg.sender);
        _owner = msg.sender;
        delete _pendingOwner;
    }

    function owner() external view returns (address) {
        return _owner;
    }

    function pendingOwner() external view returns (address) {
        return _pendingOwner;
    }

    function feeToken() external view returns (address) {
        return address(_feeToken);
    }

    function getConfig() external view returns (Config memory) {
        return _config;
    }

    function getConfigBuffer() external view returns (bool, Config memory) {
        return (_hasConfigBuffer, _configBuffer);
    }

    function getPendingChanges() external view returns (uint64, uint64, KeeperTerms memory) {
        return (_configBufferTime, _termsBufferTime, _termsBuffer);
    }

    function getDataLengthCaps() external view returns (DataLengthCaps memory) {
        return _lengthCaps;
    }

    function getChainLimits() external view returns (ChainLimits memory) {
        return _chainLimits;
    }

    function getKeeperTerms() external view returns (KeeperTerms memory) {
        return _terms;
    }

    function isAutomationEnabled() external view returns (bool) {
        return _automationEnabled;
    }

    function isRegistrationEnabled() external view returns (bool) {
        return _registrationEnabled;
    }

    function isAuthorizedSubmitter(address account) external view returns (bool) {
        return _authorized[account];
    }

    function _acceptConfigBuffer() private {
        Config memory config = _configBuffer;
        Settings.validate(config);
        require(config.registryMaxGasCap >= _gasForNextCycle[uint256(TaskType.UST)], UnacceptableRegistryMaxGasCap());
        require(
            config.sysRegistryMaxGasCap >= _gasForNextCycle[uint256(TaskType.GST)], UnacceptableSysRegistryMaxGasCap()
        );
        Config memory current = _config;
        Rises.requireGradual(current, config);
        (_hasConfigBuffer, _configBufferTime) = (true, Rises.isRise(current, config) ? _endOfNotice() : 0);
        emit ConfigBufferUpdated(config);
        if (_configBufferTime != 0) emit ConfigNoticeGiven(_configBufferTime);
    }

    function _endOfNotice() private view returns (uint64) {
        return uint64(block.timestamp + Rises.NOTICE_SECS);
    }
}
