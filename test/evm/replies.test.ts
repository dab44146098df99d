// Whatever a node or a contract says, the result is a value or a named error.
import * as fc from "fast-check";
import {
  bytesToHex,
  concat,
  encodeErrorResult,
  parseAbi,
  toFunctionSelector,
  zeroAddress,
  zeroHash,
} from "viem";
import { expect, test } from "vitest";
import { resolverAction } from "../../keeper/chains/evm/jobs/actions/resolver.ts";
import { readAnswer } from "../../keeper/chains/evm/jobs/condition.ts";
import { dataFeeQuote, gasPriceQuote, tipQuote } from "../../keeper/chains/evm/node/fee-queries.ts";
import { EvmNode } from "../../keeper/chains/evm/node/node.ts";
import * as queries from "../../keeper/chains/evm/node/queries.ts";
import { revertReason } from "../../keeper/chains/evm/revert-reason.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { NodeFault } from "../../keeper/core/errors.ts";
import { fakeClock } from "../support/fake-clock.ts";

const SEEDED = { seed: 20261226, numRuns: 400 };
const message = { to: zeroAddress, data: "0x" };
const QUERIES = [
  queries.ethCall(message, 1),
  queries.getBalance(zeroAddress),
  queries.getNonce(zeroAddress, 1),
  queries.getBlock("latest"),
  queries.getFullBlock(1),
  queries.getReceipt(zeroHash),
  queries.getLogs({ address: zeroAddress, fromBlock: 1, toBlock: 1 }),
  queries.knowsTransaction(zeroHash),
  queries.sendRaw("0x"),
  gasPriceQuote(),
  tipQuote(),
  dataFeeQuote(),
];

/** A node on the right chain that answers everything else with `reply(calls)`. */
function nodeThat(reply, status = 200) {
  const seen = { requests: 0 };
  const context = {
    clock: fakeClock(),
    budget: { requestsLeft: () => 1_000, timeLeftMs: () => 60_000 },
    state: (_name, initial) => initial(),
    log() {},
    clean: (text) => text,
    async fetch(_url, { body }) {
      seen.requests += 1;
      const calls = [JSON.parse(body)].flat();
      if (calls[0].method === "eth_chainId") return Response.json({ id: 0, result: "0x1" });
      const answer = reply(calls);
      return new Response(typeof answer === "string" ? answer : JSON.stringify(answer), { status });
    },
  };
  return { node: new EvmNode({ rpc: [{ url: "http://node" }], chainId: 1, batchSize: 100 }, context), seen };
}

const hex = fc.uint8Array({ maxLength: 200 }).map((bytes) => bytesToHex(bytes));
const quantity = fc
  .oneof(fc.bigInt(0n, 2n ** 260n), fc.bigInt(0n, 3n))
  .map((value) => `0x${value.toString(16)}`);
const field = fc.oneof(quantity, hex, fc.constantFrom(zeroHash, null, []), fc.jsonValue({ maxDepth: 1 }));
const FIELDS =
  "number hash parentHash timestamp gasLimit transactionHash blockNumber blockHash status gasUsed logs transactions";
const result = fc.oneof(field, fc.record(Object.fromEntries(FIELDS.split(" ").map((name) => [name, field]))));
const error = fc.record({
  code: fc.constantFrom(3, -32000, -32014, -32600, -32603, "3", null),
  message: fc.oneof(fc.string(), fc.constantFrom("execution reverted", "batch of 0", "batch of 3", 7)),
  data: fc.oneof(hex, fc.jsonValue({ maxDepth: 2 })),
});
const envelope = fc.record(
  { id: fc.oneof(fc.nat(14), fc.constant(null)), result, error },
  { requiredKeys: ["id"] },
);

test("any reply gives an answer to each query or a NodeFault, within a bounded number of requests", async () => {
  const body = fc.oneof(fc.array(envelope, { maxLength: 16 }), envelope, fc.jsonValue(), fc.string());
  const status = fc.constantFrom(200, 200, 200, 400, 403, 413, 429, 500);
  const property = fc.property(body, status, async (reply, code) => {
    const { node, seen } = nodeThat(() => reply, code);
    const answers = await node.each(QUERIES).catch((fault) => fault);
    if (!(answers instanceof NodeFault))
      expect(answers.filter((answer) => answer !== undefined)).toHaveLength(QUERIES.length);
    expect(seen.requests).toBeLessThan(100);
  });
  await fc.assert(property, SEEDED);
});

test("replies are matched by id, whatever their order, and those left out are asked for again", async () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 250 }),
    fc.integer({ min: 5, max: 100 }),
    async (count, most) => {
      const echo = ({ id, params }) => ({ id: id % 2 ? id : String(id), result: params[1] });
      const { node } = nodeThat((calls) => calls.map(echo).reverse().slice(0, most));
      const heights = Array.from({ length: count }, (_, height) => height);
      expect(await node.all(heights.map((height) => queries.getNonce(zeroAddress, height)))).toEqual(heights);
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: 25 });
});

test("a node that takes no batch is asked one call at a time", async () => {
  const refusal = { id: null, error: { code: -32600, message: "Invalid request" } };
  const { node } = nodeThat((calls) => (calls.length > 1 ? refusal : { id: 0, result: "0x7" }));
  expect(await node.all([gasPriceQuote(), gasPriceQuote(), gasPriceQuote()])).toEqual([7n, 7n, 7n]);
  expect(node.limits.batchSize()).toBe(1);
});

const FRONTIER = "VM Exception while processing transaction:";
const reasoned = encodeErrorResult({ abi: parseAbi(["error Error(string)"]), args: ["rate limit"] });
test.each([
  ["geth, with a reason", { code: 3, message: "execution reverted: rate limit", data: reasoned }, true],
  ["geth, with none", { code: -32000, message: "execution reverted" }, true],
  ["geth, out of gas", { code: -32000, message: "out of gas" }, true],
  ["anvil, out of gas", { code: -32603, message: "EVM error OutOfGas" }, true],
  ["Hardhat", { code: -32603, message: "Error: VM Exception", data: { data: reasoned } }, true],
  ["Nethermind", { code: -32015, message: "VM execution error.", data: `Reverted ${reasoned}` }, true],
  ["geth, a read past the return data", { code: -32000, message: "return data out of bounds" }, true],
  ["geth, a vast memory", { code: -32000, message: "gas uint64 overflow" }, true],
  ["geth, a full stack", { code: -32000, message: "stack limit reached 1024 (1023)" }, true],
  ["Frontier, with no reason", { code: -32603, message: `${FRONTIER} revert`, data: "0x" }, true],
  ["Frontier, in a node's words", { code: -32603, message: `${FRONTIER} revert try again later` }, true],
  ["Monad, with no reason", { code: -32603, message: "execution reverted", data: "0x" }, true],
  ["Monad, out of gas", { code: -32603, message: "out of gas" }, true],
  ["Besu", { code: -32000, message: "Execution reverted" }, true],
  ["Besu, a poor sender", { code: -32004, message: "Upfront cost exceeds account balance" }, false],
  ["a rate limit", { code: -32005, message: "execution reverted" }, false],
  ["an internal error", { code: -32603, message: "internal error" }, false],
  ["a pruned state", { code: -32000, message: "missing trie node" }, false],
  ["a lagging node", { code: -32000, message: "header not found" }, false],
  ["a poor sender", { code: -32000, message: "insufficient funds for gas * price + value" }, false],
])("%s: whether it is a revert", async (_, error, isRevert) => {
  const { node } = nodeThat(() => ({ id: 0, error }));
  const [outcome] = await node.all([queries.ethCall(message, 1)]).catch((fault) => [fault]);
  expect([outcome instanceof NodeFault, "reverted" in outcome]).toEqual([!isRevert, isRevert]);
});

const word = fc.oneof(fc.bigInt(0n, 1n), fc.constantFrom(32n, 64n, 2n ** 255n), fc.bigInt(0n, 200n));
const words = fc
  .array(word, { maxLength: 8 })
  .map((values) => `0x${values.map((value) => value.toString(16).padStart(64, "0")).join("")}`);

test("any revert data gives a reason", async () => {
  const signatures = [
    "Error(string)",
    "Panic(uint256)",
    "StreamsLookup(string,string[],string,uint256,bytes)",
  ];
  const selector = fc.constantFrom("0x", ...signatures.map(toFunctionSelector));
  const property = fc.property(selector, fc.oneof(words, hex), (start, rest) => {
    expect(revertReason(concat([start, rest]))).toMatch(/^execution reverted|is unsupported/);
  });
  await fc.assert(property, SEEDED);
});

test("whatever a resolver returns, only the job's own function is ever sent", async () => {
  const selector = toFunctionSelector("work(uint256)");
  const action = {
    kind: "resolver",
    to: zeroAddress,
    signature: "work(uint256)",
    selector,
    resolver: message,
  };
  const wellFormed = fc.tuple(fc.constantFrom(selector, "0x"), hex).map(([start, rest]) => {
    const payload = concat([start, rest]).slice(2);
    const head = [1, 64, payload.length / 2].map((value) => value.toString(16).padStart(64, "0"));
    return `0x${head.join("")}${payload.padEnd(Math.ceil(payload.length / 64) * 64, "0")}`;
  });
  const { condition, calls } = resolverAction(action, { keeper: zeroAddress, value: 0n });
  const sent = (await fc.sample(fc.oneof(wellFormed, words, hex), SEEDED)).flatMap((returned) => {
    const answer = readAnswer(condition, condition.check, { returned });
    try {
      return answer.kind === "true" ? calls({ kind: "schedule" }, answer.payload) : [];
    } catch (error) {
      if (error instanceof BadInput) return [];
      throw error;
    }
  });
  expect(sent.length).toBeGreaterThan(20);
  expect(new Set(sent.map(({ to, data }) => to + data.slice(0, 10)))).toEqual(
    new Set([zeroAddress + selector]),
  );
});
