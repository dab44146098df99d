// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// @dev The part of a Chainlink price feed that is used here.
interface IPriceFeed {
    function latestRoundData() external view returns (uint80, int256 answer, uint256, uint256 updatedAt, uint80);
}

/// @notice Subscriptions that are priced in dollars and paid from prepaid coin. A task renews them as they fall due.
/// @dev Every period is the same length, so renewals fall due in the order in which they were queued.
contract Subscriptions {
    struct Account {
        uint128 credit;
        uint64 paidUntil;
        bool isQueued;
    }

    /// @dev Bounds the gas of `renew`. While more are due, `isDue` stays true and the task runs again.
    uint256 public constant MAX_RENEWALS = 10;
    uint256 public constant MAX_PRICE_AGE = 2 hours;

    address public immutable merchant = msg.sender;
    IPriceFeed public immutable feed;
    /// @dev In the feed's own units, such as 5e8 for five dollars.
    uint256 public immutable dollarsPerPeriod;
    uint64 public immutable periodSecs;

    mapping(address => Account) public accounts;
    mapping(uint256 => address) private _queue;
    uint128 private _head;
    uint128 private _tail;

    event Renewed(address indexed subscriber, uint256 fee);
    event Lapsed(address indexed subscriber);

    error AlreadySubscribed();
    error NoFreshPrice();
    error TooLittleCredit();
    error PaymentFailed();

    constructor(IPriceFeed feed_, uint256 dollarsPerPeriod_, uint64 periodSecs_) {
        (feed, dollarsPerPeriod, periodSecs) = (feed_, dollarsPerPeriod_, periodSecs_);
    }

    /// @notice Pays for a first period. The rest of the value is credit for later ones.
    function subscribe() external payable {
        require(!accounts[msg.sender].isQueued, AlreadySubscribed());
        uint256 fee = currentFee();
        require(fee > 0, NoFreshPrice());
        topUp();
        require(_tryCharge(msg.sender, fee), TooLittleCredit());
    }

    function topUp() public payable {
        accounts[msg.sender].credit += uint128(msg.value);
    }

    /// @notice Takes the caller's credit out. That is how a subscriber cancels, and how the merchant is paid.
    function withdraw() external {
        uint256 amount = accounts[msg.sender].credit;
        accounts[msg.sender].credit = 0;
        (bool sent,) = msg.sender.call{value: amount}("");
        require(sent, PaymentFailed());
    }

    /// @notice The task's predicate. It never reverts, since the registry removes a task whose predicate keeps doing so.
    function isDue() external view returns (bool) {
        return _isHeadDue() && currentFee() > 0;
    }

    /// @notice The task's call. Anyone may make it at any time, so it checks everything again.
    function renew() external {
        if (!_isHeadDue()) return;
        uint256 fee = currentFee();
        if (fee == 0) return;
        for (uint256 count = 0; count < MAX_RENEWALS && _isHeadDue(); count++) {
            address subscriber = _queue[_head];
            delete _queue[_head++];
            accounts[subscriber].isQueued = false;
            // One subscriber who cannot pay must not hold up those behind it.
            if (!_tryCharge(subscriber, fee)) emit Lapsed(subscriber);
        }
    }

    /// @notice A period's price in wei, or 0 while the feed is stale or broken.
    function currentFee() public view returns (uint256) {
        try feed.latestRoundData() returns (uint80, int256 answer, uint256, uint256 updatedAt, uint80) {
            if (answer <= 0 || updatedAt + MAX_PRICE_AGE < block.timestamp) return 0;
            return dollarsPerPeriod * 1 ether / uint256(answer);
        } catch {
            return 0;
        }
    }

    function _isHeadDue() private view returns (bool) {
        return _head < _tail && accounts[_queue[_head]].paidUntil <= block.timestamp;
    }

    /// @dev The new period starts now, so that a late run charges nobody for time that has passed.
    function _tryCharge(address subscriber, uint256 fee) private returns (bool) {
        Account storage account = accounts[subscriber];
        if (account.credit < fee) return false;
        account.credit -= uint128(fee);
        accounts[merchant].credit += uint128(fee);
        (account.paidUntil, account.isQueued) = (uint64(block.timestamp) + periodSecs, true);
        _queue[_tail++] = subscriber;
        emit Renewed(subscriber, fee);
        return true;
    }
}
