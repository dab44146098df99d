// The contracts that the keeper calls, as functions of a flat state. No bytecode runs.
import {
  decodeFunctionData,
  encodeAbiParameters,
  encodeFunctionData,
  encodeFunctionResult,
  type Hex,
  parseAbi,
  parseAbiParameters,
  toEventSelector,
  toFunctionSelector,
} from "viem";
import { CONDITIONAL_JOBS, JOBS } from "../jobs.ts";
import { credit } from "./chain.ts";
import { callRegistry } from "./registry.ts";
import { callSafe, SAFE } from "./safe.ts";

/** Its values are never changed in place, so a copy of the map is a copy of the state. */
// biome-ignore lint/suspicious/noExplicitAny: each key has its own type
export type State = Map<string, any>;

export class Revert extends Error {}

export const addressOf = (number: number): Hex => `0x${String(number).padStart(40, "0")}`;
export const wordOf = (number: number) => number.toString(16).padStart(64, "0");
export const REGISTRY = addressOf(1_000);
export const TICK = toFunctionSelector("tick()");
export const ANSWER = toFunctionSelector("answer(uint64)");
export const EMITTER = addressOf(5_000);
export const OPENED = "Opened(uint64 id)";
const OPENED_TOPIC = toEventSelector(OPENED);
export const PERFORM_UPKEEP = encodeFunctionData({
  abi: parseAbi(["function performUpkeep(bytes)"]),
  args: [TICK],
});
export const PERFORM_ANSWER = PERFORM_UPKEEP.slice(0, 10) + wordOf(32) + wordOf(32);
const CHECK_LOG = parseAbi([
  "function checkLog((uint256, uint256, bytes32, uint256, bytes32, address, bytes32[], bytes) log, bytes checkData) returns (bool, bytes)",
]);
/** How long a job's condition stays false after a run. */
const GUARD_SECONDS = 35;

/** The keeper's Prober and Sequencer, which it puts at an address by a state override. */
const OVERRIDES = parseAbi([
  "function runInOrder((address to, uint256 value, bytes data)[] calls) returns (uint256 passed, bytes[] answers)",
  "function probe((address to, bytes data)[] checks, uint256 gasEach) returns (bytes[])",
]);
/** An upkeep's and a resolver's answers. Their first word also serves as the answer of `ready()`. */
const [FALSE, TRUE] = [false, true].map((isReady) =>
  encodeAbiParameters(parseAbiParameters("bool, bytes"), [isReady, TICK]),
);

export function contractOf(job: string, target: number): Hex {
  return addressOf(2_000 + 2 * JOBS.indexOf(job) + target);
}

export const JOB_AT = new Map(
  JOBS.flatMap((job) => [0, 1].map((target) => [contractOf(job, target), { job, target }] as const)),
);

const LAST_RUNS = CONDITIONAL_JOBS.flatMap((job) =>
  [0, 1].map((target) => `last run ${contractOf(job, target)}`),
);

/** Changes `state`, or throws `Revert`. */
export function run(state: State, message, block): { returned: Hex; gasUsed: bigint; logs: object[] } {
  const { from, to, value = 0n, gas } = message;
  if (value > 0n) {
    credit(state, from, -value);
    credit(state, to, value);
  }
  const contract = JOB_AT.has(to)
    ? callJobTarget
    : { [REGISTRY]: callRegistry, [EMITTER]: callEmitter, [SAFE]: callSafe }[to];
  const outcome = { returned: "0x", gasUsed: 21_000n, logs: [], ...contract?.(state, message, block) };
  if (outcome.gasUsed > gas) throw new Revert("out of gas");
  return outcome;
}

/** Makes every condition true from this time on, as a stranger's transaction might. One that is true already stays so. */
export function armConditions(state: State, seconds: number) {
  for (const key of LAST_RUNS) state.set(key, Math.min(state.get(key), seconds - GUARD_SECONDS));
}

export function disarmConditions(state: State, seconds: number) {
  for (const key of LAST_RUNS) state.set(key, seconds);
}

/** It emits one event for each word of its calldata. */
function callEmitter(_state: State, { data }) {
  const words = data.slice(2).match(/.{64}/g);
  return { logs: words.map((word) => ({ address: EMITTER, topics: [OPENED_TOPIC], data: `0x${word}` })) };
}

function callJobTarget(state: State, { to, data = "0x", isMined }, { timestamp }) {
  const { job } = JOB_AT.get(to);
  const trueForSeconds = timestamp - (state.get(`last run ${to}`) ?? 0) - GUARD_SECONDS;
  const isReady = trueForSeconds >= 0;
  if (data.startsWith(ANSWER) || data.startsWith(PERFORM_ANSWER)) return { gasUsed: 45_000n };
  if (job === "wage") return {};
  if (job === "listener") {
    const [log] = decodeFunctionData({ abi: CHECK_LOG, data }).args;
    return {
      returned: encodeFunctionResult({ abi: CHECK_LOG, result: [true, log.at(-1)] }),
      gasUsed: 25_000n,
    };
  }
  if (data !== TICK && data !== PERFORM_UPKEEP) {
    const answer = isReady ? TRUE : FALSE;
    return { returned: job === "guarded" ? answer.slice(0, 66) : answer, gasUsed: 25_000n };
  }
  const refuses = state.get("refusing") || (isMined && state.get("reverting when mined"));
  if ((job === "moody" && refuses) || (job === "polled" && !isReady)) throw new Revert("execution reverted");
  state.set(`last run ${to}`, timestamp);
  // The contract does not refuse a needless call, so only the keeper stands in the way of one.
  const isAskedFor = isReady && CONDITIONAL_JOBS.includes(job);
  return { gasUsed: 45_000n, trueForMs: isAskedFor ? trueForSeconds * 1_000 : undefined };
}

/** Answers a call that overrides its target's code with the keeper's own. */
export function runOverride(state: State, message, block): Hex {
  const { functionName, args } = decodeFunctionData({ abi: OVERRIDES, data: message.data });
  const messages = args[0].map(({ to, ...call }) => ({ ...message, ...call, to: to.toLowerCase() }));
  const result = (functionName === "probe" ? probe : runInOrder)(state, messages, block);
  return encodeFunctionResult({ abi: OVERRIDES, functionName, result });
}

function probe(state: State, messages, block) {
  return messages.map((message) => `0x01${run(new Map(state), message, block).returned.slice(2)}`);
}

function runInOrder(before: State, messages, block) {
  const state = new Map(before);
  const answers = messages.map(() => "0x");
  let passed = 0;
  try {
    for (; passed < messages.length; passed++) answers[passed] = run(state, messages[passed], block).returned;
  } catch (error) {
    if (!(error instanceof Revert)) throw error;
  }
  return [BigInt(passed), answers];
}
