import { type Address, decodeFunctionResult, encodeFunctionData, type Hex, parseAbi } from "viem";
import { min } from "../../../core/bigints.ts";
import type { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import { inChunks, type Query } from "../node/node.ts";
import { ethCall, type Outcome, type Tag } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import type { Reader } from "../types.ts";
import {
  balancesOf,
  callsPerEthCall,
  ethCallEach,
  loanFor,
  nextBlockOverride,
  sureNextTime,
} from "./eth-call.ts";
import { proberBytecode } from "./prober-bytecode.ts";
import { ask, type Form, type Question, REFUSED, type Refused } from "./round.ts";

/** A call that only asks a question. It may write, but no other call sees what it wrote. */
export interface Check {
  from: Address;
  to: Address;
  data: Hex;
  /** A revert means false, so a check that reverts in a bundle need not be run again alone. */
  revertIsFalse: boolean;
}

interface Bundle {
  from: Address;
  checks: Check[];
}

type Decided = [Check, Outcome];

/** The gas that Chainlink's registries allow a check. */
const CHECK_GAS = 10_000_000n;
/** Under the cap that Osaka puts on a transaction, which some nodes apply to calls. */
const BUNDLE_GAS = 16_000_000n;
/** A bundle has the gas for this many checks, if they average 200,000 each. */
const MAX_CHECKS_PER_BUNDLE = 25;
const PROBER = parseAbi([
  "function probe((address to, bytes data)[] checks, uint256 gasEach) returns (bytes[])",
]);

/**
 * Checks that fit in one request get an `eth_call` each. More are bundled, several to a call, and
 * a check that its bundle leaves undecided is then run alone. Checks beyond the budget get no answer.
 * A check from one of `contracts` finds that contract's own code and balance at its caller, so it is never bundled.
 */
export async function runChecks(
  reader: Reader,
  checks: Check[],
  keptRequests: number,
  contracts = new Set<Address>(),
): Promise<Map<Check, Outcome | NodeFault>> {
  const { node, heads } = reader;
  const head = await heads.current();
  const fromAccounts = checks.filter(({ from }) => !contracts.has(from));
  const balances = await balancesOf(
    reader,
    checks.flatMap(({ from }) => (contracts.has(from) ? from : [])),
  );
  const canBundle = node.limits.has("state overrides") && node.limits.has("bundled checks");
  const bundling = canBundle && node.requestsFor(fromAccounts.length) > 1;
  const outcomes = new Map<Check, Outcome | NodeFault>(
    bundling ? await runBundled(reader, fromAccounts, keptRequests) : [],
  );

  const open = checks
    .filter((check) => !outcomes.has(check))
    .slice(0, node.callsLeft(keptRequests) / callsPerEthCall(node));
  const gas = min(CHECK_GAS, head.gasLimit);
  const calls = open.map((check) => ({ ...check, gas, balance: balances.get(check.from) }));
  for (const [index, outcome] of (await ethCallEach(reader, calls, sureNextTime(head))).entries()) {
    const check = open[index];
    if (check) outcomes.set(check, outcome);
  }
  return outcomes;
}

async function runBundled(reader: Reader, checks: Check[], keptRequests: number): Promise<Decided[]> {
  const { node, heads } = reader;
  const head = await heads.current();
  const size = Math.min(node.requestsFor(checks.length), MAX_CHECKS_PER_BUNDLE);
  const bundles = [...Map.groupBy(checks, (check) => check.from)]
    .flatMap(([from, same]) => inChunks(same, size).map((bundle): Bundle => ({ from, checks: bundle })))
    // Half of the budget is left for the checks that the bundles do not decide.
    .slice(0, Math.ceil(node.callsLeft(keptRequests) / 2));
  const inHead: Form<Bundle, Decided[]> = {
    uses: ["bundled checks"],
    query: (bundle, tag) => probe(bundle, tag, head, heads.account),
  };
  const inNextBlock: Form<Bundle, Decided[]> = {
    uses: ["bundled checks", "block overrides"],
    query: (bundle, tag) => probe(bundle, tag, head, heads.account, nextBlockOverride(head, head.nextTimeMs)),
  };
  const question: Question<Bundle, Decided[]> = {
    forms: head.isNextTimeSure ? [inNextBlock, inHead] : [inHead],
    control: ({ from }) => ({ from, checks: [] }),
  };
  const answers = await ask(reader, question, bundles);
  return answers.flatMap((decided) => (Array.isArray(decided) ? decided : []));
}

function probe(
  { from, checks }: Bundle,
  tag: Tag,
  head: HeadState,
  account: Address,
  ...block: object[]
): Query<Decided[] | Refused> {
  const data = encodeFunctionData({ abi: PROBER, args: [checks, min(CHECK_GAS, head.gasLimit)] });
  const message = { from, to: from, data, gas: BUNDLE_GAS, gasPrice: head.price.gasPrice };
  const call = ethCall(
    message,
    tag,
    {
      [from]: { ...loanFor(message, head, account), code: proberBytecode },
    },
    ...block,
  );
  return {
    ...call,
    read(result) {
      const outcome = call.read(result);
      // A node that ignores overrides finds no code to run.
      if (!("returned" in outcome) || outcome.returned === "0x") return REFUSED;
      const answers = decodeFunctionResult({ abi: PROBER, data: outcome.returned });
      return checks.flatMap((check, index) => decide(check, answers[index] ?? "0x"));
    },
    // The prober itself reverts only on an EVM that is too old for it.
    recover: (error) => call.recover?.(error) && REFUSED,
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
