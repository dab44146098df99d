// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// Asks for answers by events, and counts each answer without refusing a repeat, so that a double one shows.
contract Oracle {
    struct Order {
        uint256 id;
        string item;
    }

    event Requested(uint256 indexed id, address who);
    event Ordered(string indexed shop, Order order);
    event Answered(uint256 indexed id, address who);

    error Closed(uint256 id, Order last);

    mapping(uint256 => uint256) public answers;
    mapping(uint256 => bool) public closed;
    uint256 public total;
    Order public last;

    function request(uint256 first, uint256 count) external {
        for (uint256 id = first; id < first + count; id++) emit Requested(id, msg.sender);
    }

    function order(string calldata shop, Order calldata placed) external {
        emit Ordered(shop, placed);
    }

    /// Has the topics of `Requested`, with any data.
    function forge(uint256 id, bytes memory data) external {
        bytes32 selector = Requested.selector;
        assembly {
            log2(add(data, 32), mload(data), selector, id)
        }
    }

    function close(uint256 id) external {
        closed[id] = true;
    }

    function isOpen(uint256 id) external view returns (bool) {
        return !closed[id];
    }

    function answer(uint256 id, address who) external payable {
        require(!closed[id], Closed(id, last));
        answers[id]++;
        total++;
        emit Answered(id, who);
    }

    function fill(Order calldata filled) external {
        last = filled;
    }
}

contract Token {
    enum Manner {
        Standard,
        ReturnsFalse,
        ReturnsNothing
    }

    event Transfer(address indexed from, address indexed to, uint256 value);

    Manner private immutable manner;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    constructor(Manner manner_, address holder, uint256 supply) {
        manner = manner_;
        balanceOf[holder] = supply;
    }

    function approve(address spender, uint256 value) external returns (bool) {
        allowance[msg.sender][spender] = value;
        return true;
    }

    function transferFrom(address from, address to, uint256 value) external returns (bool) {
        require(allowance[from][msg.sender] >= value, "not approved");
        allowance[from][msg.sender] -= value;
        return move(from, to, value);
    }

    function transfer(address to, uint256 value) external returns (bool moved) {
        moved = move(msg.sender, to, value);
        if (manner != Manner.ReturnsNothing) return moved;
        assembly {
            return(0, 0)
        }
    }

    function move(address from, address to, uint256 value) private returns (bool) {
        if (balanceOf[from] < value && manner == Manner.ReturnsFalse) return false;
        require(balanceOf[from] >= value, "too poor");
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
        return true;
    }
}

contract Vault {
    function deposit(Token token, uint256 value) external {
        token.transferFrom(msg.sender, address(this), value);
    }
}

/// Can be the target of every kind of action, and logs who called it.
contract Tally {
    struct Log {
        uint256 index;
        uint256 timestamp;
        bytes32 txHash;
        uint256 blockNumber;
        bytes32 blockHash;
        address source;
        bytes32[] topics;
        bytes data;
    }

    event Marked(uint256 indexed id, address caller, uint256 value);

    error Shut(uint256 id);

    mapping(uint256 => mapping(uint256 => bool)) private toiled;
    bool public isShut;
    /// When it is set, the checks answer true only to this caller.
    address public asker;

    function setShut(bool shut) external {
        isShut = shut;
    }

    function setAsker(address asker_) external {
        asker = asker_;
    }

    function mark(uint256 id) public payable {
        require(!isShut, Shut(id));
        emit Marked(id, msg.sender, msg.value);
    }

    /// Takes about a million gas.
    function toil(uint256 id) external {
        for (uint256 slot = 0; slot < 45; slot++) toiled[id][slot] = true;
        mark(id);
    }

    function callerHolds(uint256 value) external view returns (bool) {
        return msg.sender.balance == value && msg.sender.code.length > 0;
    }

    function isDue() public view returns (bool) {
        return asker == address(0) || msg.sender == asker;
    }

    function checker(uint256 id) external view returns (bool, bytes memory) {
        return (isDue(), abi.encodeCall(this.mark, id));
    }

    function checkUpkeep(bytes calldata id) external view returns (bool, bytes memory) {
        return (tx.origin == address(0), id);
    }

    function checkLog(Log calldata, bytes calldata id) external view returns (bool, bytes memory) {
        return (tx.origin == address(0), id);
    }

    function performUpkeep(bytes calldata id) external {
        mark(abi.decode(id, (uint256)));
    }
}
