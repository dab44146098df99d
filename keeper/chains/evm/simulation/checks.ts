import { type Address, decodeFunctionResult, encodeFunctionData, type Hex, parseAbi } from "viem";
import { min } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import { inChunks, type Query } from "../node/node.ts";
import { ethCall, type Outcome } from "../node/queries.ts";
import { isUnsupported, lacksFunds } from "../node/rpc-errors.ts";
import { revertReason } from "../revert-reason.ts";
import type { Reader } from "../types.ts";
import { ethCallEach, loanFor } from "./eth-call.ts";
import { proberBytecode } from "./prober-bytecode.ts";

/** A call that only asks a question. It may write, but nothing else sees what it wrote. */
export interface Check {
  from: Address;
  to: Address;
  data: Hex;
  /** A revert is an ordinary answer, so one in a bundle needs no second opinion. */
  revertIsFalse: boolean;
}

/** What Chainlink's registries allow a check. */
const CHECK_GAS = 10_000_000n;
/** Under the cap that Osaka puts on a transaction, which some nodes apply to calls. */
const BUNDLE_GAS = 16_000_000n;
/** With the gas that a bundle has to spare, these can average 200,000 each. */
const MAX_CHECKS_PER_BUNDLE = 25;
const PROBER = parseAbi([
  "function probe((address to, bytes data)[] checks, uint256 gasEach) returns (bytes[])",
]);

/**
 * Checks that fit in one request get an `eth_call` each. More are bundled, several to a call, and
 * whatever a bundle leaves undecided is then run alone. Stops where the budget does.
 */
export async function runChecks(
  reader: Reader,
  checks: Check[],
  keptRequests: number,
): Promise<Map<Check, Outcome | NodeFault>> {
  const { node, heads } = reader;
  const head = await heads.current();
  const canBundle = node.limits.has("state overrides") && node.limits.has("bundled checks");
  const bundling = canBundle && node.requestsFor(checks.length) > 1;
  const outcomes = new Map<Check, Outcome | NodeFault>(
    bundling ? await runBundled(reader, checks, keptRequests) : [],
  );

  // Without overrides, a check from a poor address is refused once before it runs.
  const callsEach = node.limits.has("state overrides") ? 1 : 2;
  const open = checks
    .filter((check) => !outcomes.has(check))
    .slice(0, node.callsLeft(keptRequests) / callsEach);
  const gas = min(CHECK_GAS, head.gasLimit);
  const trials = open.map((check) => ({ ...check, gas }));
  for (const [index, outcome] of (await ethCallEach(reader, trials)).entries()) {
    const check = open[index];
    if (check) outcomes.set(check, outcome);
  }
  return outcomes;
}

async function runBundled(
  { node, heads }: Reader,
  checks: Check[],
  keptRequests: number,
): Promise<Decided[]> {
  const head = await heads.current();
  const size = Math.min(node.requestsFor(checks.length), MAX_CHECKS_PER_BUNDLE);
  const bySender = [...Map.groupBy(checks, (check) => check.from)];
  const queries = bySender
    .flatMap(([from, same]) => inChunks(same, size).map((bundle) => probe(from, bundle, head, heads.account)))
    // Half of the budget is left for what the bundles do not decide.
    .slice(0, Math.ceil(node.callsLeft(keptRequests) / 2));
  const answers = await node.each(queries);
  if (answers.includes(null)) node.limits.lacks("bundled checks");
  return answers.flatMap((decided) => (decided instanceof NodeFault ? [] : (decided ?? [])));
}

type Decided = [Check, Outcome];

/** Null if this node cannot run the prober: it refuses or ignores overrides, or its EVM is too old. */
function probe(from: Address, bundle: Check[], head: HeadState, account: Address): Query<Decided[] | null> {
  const data = encodeFunctionData({ abi: PROBER, args: [bundle, min(CHECK_GAS, head.gasLimit)] });
  const message = { from, to: from, data, gas: BUNDLE_GAS, gasPrice: head.price.gasPrice };
  const call = ethCall(message, head.tag, {
    [from]: { ...loanFor(message, head, account), code: proberBytecode },
  });
  return {
    ...call,
    read(result) {
      const outcome = call.read(result);
      if (!("returned" in outcome) || outcome.returned === "0x") return null;
      const answers = decodeFunctionResult({ abi: PROBER, data: outcome.returned });
      return bundle.flatMap((check, index) => decide(check, answers[index] ?? "0x"));
    },
    recover: (error) =>
      isUnsupported(error) || lacksFunds(error) || call.recover?.(error) ? null : undefined,
  };
}

/** In a bundle the sender has code, which a check may object to, so an unexpected revert is run again alone. */
function decide(check: Check, answer: Hex): Decided[] {
  const data: Hex = `0x${answer.slice(4)}`;
  if (answer.startsWith("0x01")) return [[check, { returned: data }]];
  return check.revertIsFalse && data !== "0x"
    ? [[check, { reverted: data, reason: revertReason(data) }]]
    : [];
}
