/** The sender that code sees on a network that has neither a key nor an `address`, as its simulations do. */
export const ZERO_ADDRESSES = { evm: `0x${"0".repeat(40)}`, algorand: `${"A".repeat(52)}Y5HFKQ` };
