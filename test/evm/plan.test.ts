// What the sender decides from what it has seen, and what it makes of a node's refusal.
import { parseEther, parseGwei, serializeTransaction, zeroAddress } from "viem";
import { describe, expect, test } from "vitest";
import { priceOf } from "../../keeper/chains/evm/pricing.ts";
import { plan } from "../../keeper/chains/evm/sender/plan.ts";
import { readRefusal } from "../../keeper/chains/evm/sender/refusals.ts";

const GWEI = parseGwei("1");
const NOW_MS = 10_000_000;
const LONG_MS = 16 * 60_000;
const RULES = { minTip: 0n, maxInFlight: 64, bumpAfterMs: 30_000 };

/** A flight of 100,000 gas, with a cap of 3 gwei and a tip of 1 gwei: a fresh bid in the market of `decide`. */
function flightOf({ nonce = 5, ageMs = 0, signed = {}, fields = {}, ...seen }) {
  const fees = { maxFeePerGas: 3n * GWEI, maxPriorityFeePerGas: GWEI };
  const raw = serializeTransaction({ chainId: 1, to: zeroAddress, gas: 100_000n, nonce, ...fees });
  const signedAtMs = NOW_MS - ageMs;
  const flight = {
    txIds: ["0xours"],
    occurrences: [{ task: "job" }],
    signedAtMs,
    signed: { nonce, raw, pricedAtMs: signedAtMs, ...signed },
    ...fields,
  };
  return { flight, isOwn: true, isWanted: true, receipt: null, ...seen };
}

function decide(flights, { pool = {}, baseFee = GWEI, balance = parseEther("1"), caps = {}, ...seen } = {}) {
  const rules = { ...RULES, ...caps };
  const price = priceOf({ baseFee, tip: GWEI, gasPrice: 0n, dataFeePerByte: 0n, pool }, rules);
  const head = { height: 100, finalHeight: 99, price, balance };
  const usual = { nowMs: NOW_MS, head, blockMs: 2_000, nextNonce: 5, isCountProven: true, wasUnheard: false };
  return plan({ ...usual, nextNonceSinceMs: 0, ...seen, flights: [flights].flat().map(flightOf) }, rules);
}

const minedIn = (blockNumber) => ({ nonce: 4, receipt: { blockNumber } });
const refused = (kind, times = 1) => ({ signed: { refused: { kind, reason: "its words", times } } });
const missingFor = (ms, more = {}) => ({ missing: { sinceMs: NOW_MS - ms, ...more } });
const OURS = { hash: "0xours", height: 98 };
const relayed = (ageMs, more = {}) => ({
  ageMs,
  signed: { isPrivate: true, relayedAtMs: NOW_MS - ageMs },
  ...more,
});
const NOOP = { noopsFrom: 1 };

describe("plan", () => {
  // biome-ignore format: one case a line
  test.each([
    ["a final receipt", minedIn(99), {}, ["settle"]],
    ["a receipt that lacks confirmations", minedIn(100), {}, ["mark mined"]],
    ["the same receipt again", { ...minedIn(100), signed: { minedHeight: 100 } }, {}, []],
    ["a receipt from after the head", minedIn(101), {}, []],
    ["a failed lookup", { receipt: undefined, ageMs: 60_000 }, {}, []],
    ["a flight just sent", {}, {}, []],
    ["a flight just sent, with no clear reply", {}, { wasUnheard: true }, ["resend"]],
    ["a flight that a block has passed over", { ageMs: 2_000 }, {}, ["resend"]],
    ["a flight that a reorg has unmined", { fields: { mined: true } }, {}, ["resend"]],
    ["a flight past bump_after", { ageMs: 31_000 }, {}, ["bump", "distrust node"]],
    ["one that is at max_gas_price", { ageMs: 31_000 }, { caps: { maxGasPrice: 3n * GWEI } }, ["resend"]],
    ["one that is at its job's max_gas_price", { ageMs: 31_000, caps: { maxGasPrice: 3n * GWEI } }, {}, ["resend"]],
    ["one that only its job's cap keeps under the market", { ageMs: 31_000, caps: { maxGasPrice: 3n * GWEI } }, { baseFee: 5n * GWEI }, ["resend"]],
    ["the same, with another behind it", [{ ageMs: 31_000, caps: { maxGasPrice: 3n * GWEI } }, { nonce: 6 }], { baseFee: 5n * GWEI }, ["cancel", "distrust node"]],
    ["the same, where the network's cap is no better", [{ ageMs: 31_000, caps: { maxGasPrice: 3n * GWEI } }, { nonce: 6 }], { baseFee: 5n * GWEI, caps: { maxGasPrice: 4n * GWEI } }, ["resend"]],
    ["one that is at the pool's fee cap", { ageMs: 31_000 }, { pool: { maxTxFee: 300_000n * GWEI } }, ["resend"]],
    ["a call that is not wanted", { isWanted: false }, {}, ["cancel"]],
    ["its no-op", { isWanted: false, ageMs: 2_000, signed: NOOP }, {}, ["resend"]],
    ["a call that the balance does not cover", { ageMs: 30_000 }, { balance: 100_000n * GWEI }, ["cancel"]],
    ["a balance that covers no no-op either", { ageMs: 30_000 }, { balance: 1n }, ["bump"]],
    ["a new gap", { nonce: 7, ageMs: 3_000 }, {}, ["resend"]],
    ["a gap that has lasted", { nonce: 7, ageMs: 5_000 }, {}, ["fill", "fill", "resend"]],
    ["a gap around another flight", [{ nonce: 6, ageMs: 5_000 }, { nonce: 8 }], {}, ["fill", "fill", "resend"]],
    ["a vast gap below a proven count", { nonce: 1_005, ageMs: 60_000 }, {}, ["resend", "distrust node"]],
    ["the same, 16 minutes on", { nonce: 1_005, ageMs: LONG_MS }, {}, ["recount"]],
    ["a vast gap below a first nonce", { nonce: 1_005, ageMs: 31_000 }, { isCountProven: false }, ["cancel"]],
    ["the same, once cancelled", { nonce: 1_005, ageMs: 31_000, signed: NOOP }, { isCountProven: false }, ["recount"]],
    ["a used nonce with no receipt", { nonce: 4 }, {}, ["await receipt", "distrust node"]],
    ["one that a stranger used", { nonce: 4, nonceUser: { hash: "0xtheirs" } }, {}, ["give up"]],
    ["one that was found to be ours", { nonce: 4, signed: missingFor(9, { foundIn: OURS }) }, {}, ["distrust node"]],
    ["the same, 16 minutes on", { nonce: 4, signed: missingFor(LONG_MS, { foundIn: OURS }) }, {}, ["presume done"]],
    ["one that was never found", { nonce: 4, signed: missingFor(LONG_MS) }, {}, ["give up"]],
    ["a contested one that no pool has", { nonce: 4, isKnownToNode: false, signed: { contested: true, ...missingFor(9) } }, {}, ["give up"]],
    ["a filler whose nonce is used", { nonce: 4, fields: { occurrences: [] } }, {}, ["give up"]],
    ["an earlier key's flight", { isOwn: false, ageMs: 60_000 }, {}, []],
    ["the same, 16 minutes on", { isOwn: false, ageMs: LONG_MS }, {}, ["give up"]],
    ["a first unknown refusal", refused("unknown"), {}, ["resend"]],
    ["a third, of bytes that the node has", { ...refused("unknown", 3), isKnownToNode: true }, {}, ["resend"]],
    ["a refusal as underpriced, in a market over the cap", refused("underpriced"), { baseFee: 9n * GWEI, caps: { maxGasPrice: 3n * GWEI } }, []],
    ["a payable tip floor, in a market over the cap", refused("under the floor"), { baseFee: 9n * GWEI, pool: { minTip: 2n * GWEI }, caps: { maxGasPrice: 5n * GWEI } }, []],
    ["a private call that a relay has", relayed(29_000), { wasUnheard: true }, []],
    ["one that no relay has taken", { ageMs: 2_000, signed: { isPrivate: true } }, {}, ["resend"]],
    ["one that a reorg has unmined", relayed(4_000, { fields: { mined: true } }), {}, ["resend"]],
    ["one past bump_after, with another behind it", [relayed(31_000), relayed(31_000, { nonce: 6 })], {}, ["bump", "next relay"]],
    ["the same, in a market that has passed both", [relayed(31_000), relayed(31_000, { nonce: 6 })], { baseFee: 9n * GWEI }, ["bump", "bump", "next relay"]],
    ["one whose turn has just come", relayed(9_000), { nextNonceSinceMs: NOW_MS }, ["resend"]],
    ["one whose turn has just come, 16 minutes on", relayed(LONG_MS), { nextNonceSinceMs: NOW_MS }, ["bump"]],
    ["one that has been next for 5 minutes", relayed(300_000), {}, ["cancel", "next relay"]],
    ["one whose nonce is used, with no receipt", relayed(4_000, { nonce: 4 }), {}, ["await receipt", "distrust node"]],
    ["a refused no-op", { signed: { ...refused("invalid").signed, ...NOOP } }, {}, []],
    ["a refused call that was mined after all", { ...minedIn(99), ...refused("invalid") }, {}, ["settle"]],
  ])("%s", (_, flights, seen, actions) => {
    expect(decide(flights, seen).map(({ action }) => action)).toEqual(actions);
  });

  // biome-ignore format: one case a line
  test.each([
    ["as invalid", refused("invalid"), {}],
    ["three times in unknown words", { ...refused("unknown", 3), isKnownToNode: false }, {}],
    ["for a fee cap that the market is over", refused("overpriced"), { pool: { maxTxFee: 150_000n * GWEI } }],
    ["for a fee cap that it does not name", refused("overpriced"), {}],
    ["for a tip floor over max_gas_price", refused("under the floor"), { pool: { minTip: 25n * GWEI }, caps: { maxGasPrice: 10n * GWEI } }],
    ["as underpriced at max_gas_price", refused("underpriced"), { caps: { maxGasPrice: 3n * GWEI } }],
  ])("a call that is refused %s fails in the node's words", (_, flight, seen) => {
    expect(decide(flight, seen)).toMatchObject([{ action: "cancel", refusal: "its words" }]);
  });

  test.each([
    ["overpriced", { maxTxFee: 250_000n * GWEI }, { cap: parseGwei("2.5"), tip: GWEI }],
    ["under the floor", { minTip: 25n * GWEI }, { cap: 27n * GWEI, tip: 25n * GWEI }],
    ["underpriced", {}, { cap: parseGwei("3.6"), tip: parseGwei("1.2") }],
  ])("a call that is %s is signed again at once, at fees that the pool takes", (kind, pool, fees) => {
    expect(decide(refused(kind), { pool })).toMatchObject([{ action: "bump", fees }]);
  });
});

// biome-ignore format: one case a line
test.each([
  ["already known", "duplicate"],
  ["nonce too low: next nonce 3, tx nonce 2", "duplicate"],
  ["replacement transaction underpriced", "duplicate"],
  ["An existing transaction had higher priority", "duplicate"],
  ["txpool is full", "not yet"],
  ["nonce too high", "not yet"],
  ["Upfront cost exceeds account balance", "not yet"],
  ["max fee per gas less than block base fee", "not yet"],
  ["tx fee (1.63 ether) exceeds the configured cap (1.00 ether)", "overpriced", ["maxTxFee", parseEther("1")]],
  ["tx fee (1.63 ether) exceeds the configured cap (0.25 ether)", "overpriced", ["maxTxFee", parseEther("0.25")]],
  ["tx fee (1.63 ether) exceeds the configured cap (0.00 ether)", "overpriced"],
  ["tx fee (1630000000000000000 wei) exceeds the configured cap (500000000000000000 wei)", "overpriced", ["maxTxFee", parseEther("0.5")]],
  ["Transaction fee cap exceeded", "overpriced", ["maxTxFee", parseEther("1")]],
  ["transaction gas limit too high (cap: 16777216, tx: 16900000)", "invalid", ["maxGas", 16_777_216n]],
  ["Transaction gas limit exceeds block gas limit", "invalid", ["maxGas", 16_899_999n]],
  ["oversized data: transaction size 140000, limit 131072", "invalid", ["maxBytes", 131_072n]],
  ["oversized data", "invalid", ["maxBytes", 139_999n]],
  ["Intrinsic gas exceeds gas limit", "invalid"],
  ["Sender account not authorized to send transactions", "invalid"],
  ["gas price below minimum: gas tip cap 1, minimum needed 1000000000", "under the floor", ["minTip", GWEI]],
  ["Gas price below configured minimum gas price", "underpriced"],
  ["transaction underpriced", "underpriced"],
  ["computer says no", "unknown"],
])("the refusal %j is %s", (message, kind, limit = undefined) => {
  const tx = { gas: 16_900_000n, maxFee: parseEther("1.63"), bytes: 140_000n };
  expect(readRefusal(message, tx)).toEqual({ kind, limit });
});
