// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

interface IRegistryErrors {
    // Callers
    error UnauthorizedAccount();
    error CallerNotPlainAccount();
    error ReentrantCall();
    error InsufficientGas();

    // Cycles
    error AlreadyDisabled();
    error AlreadyEnabled();
    error AutomationNotEnabled();
    error CycleTransitionInProgress();
    error InvalidInputCycleIndex();
    error InvalidOperationForCurrentCycleState();
    error InvalidRegistryState();
    error OutOfOrderTaskProcessingRequest();
    error UnknownTaskToProcess(uint64 taskIndex);

    // Registration
    error AddressCannotBeEOA();
    error AddressCannotBeZero();
    error AuxDataTooLarge();
    error FlatFeeAboveMaximum(uint128 flatFee);
    error GasCommittedExceedsMaxGasCap();
    error GasPriceCapBelowMinimum(uint128 gasPriceCap, uint256 minGasPrice);
    error InsufficientFeeCapForCycle(uint128 estimate);
    error InvalidExpiryTime();
    error InvalidGasPriceCap();
    error InvalidMaxGasAmount();
    error InvalidPayloadLength();
    error InvalidReturnLengthOfPredicate();
    error InvalidReturnTypeOfPredicate();
    error InvalidTaskDuration();
    error MaxGasAmountExceedsChainCap(uint128 maxGasAmount, uint64 txGasLimitCap);
    error PayloadNotWordAligned();
    error PayloadTooLarge();
    error PredicateNotWordAligned();
    error PredicateTooLarge();
    error RegistrationDisabled();
    error StaticCallToPredicateFailed();
    error TaskCapacityReached();
    error TaskExpiresBeforeNextCycle();
    error TaskNotPending();

    // Schedules. `position` counts bytes from 0.
    error InvalidCronExpression(uint256 position);
    error CronNeverTicks();
    error InvalidDeadline();
    error NotCronTask();

    // Ending a task
    error AlreadyCancelled();
    error ErrorDepositRefund();
    error GracePeriodNotOver(uint64 removableTime);
    error InsufficientBalanceForRefund();
    error PredicateNotBroken();
    error TaskDoesNotExist();
    error TaskIndexesCannotBeEmpty();
    error UnsupportedTaskOperation();

    // Money
    error InsufficientBalance();
    error InvalidAmount();
    error RequestExceedsLockedBalance();
    error TransferFailed();
    error WithdrawalNotReady(uint64 unlockTime);

    // Settings
    error AddressAlreadyExists();
    error AddressDoesNotExist();
    error CongestionExponentExceedsMax();
    error CycleTooShort();
    error InvalidChainLimits();
    error InvalidCongestionExponent();
    error InvalidCongestionThreshold();
    error InvalidCycleDuration();
    error InvalidDataLengthCap();
    error InvalidKeeperTerms();
    error InvalidMaxCongestionExponent();
    error InvalidRegistryMaxGasCap();
    error InvalidSysRegistryMaxGasCap();
    error InvalidSysTaskCapacity();
    error InvalidSysTaskDuration();
    error InvalidTaskCapacity();
    error PriceRiseTooSteep();
    error UnacceptableRegistryMaxGasCap();
    error UnacceptableSysRegistryMaxGasCap();
}
