import { type ContractFunctionReturnType, decodeFunctionResult, encodeFunctionData, type Hex } from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { min } from "../../../core/bigints.ts";
import { Misconfigured, NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { HeadState } from "../heads.ts";
import { ethCall, type Outcome } from "../node/queries.ts";
import type { RegistryContext } from "./context.ts";

type Page = ContractFunctionReturnType<typeof abi, "view", "getTaskPage">;
export type Status = Page["tasks"][number];

/** The registry as its next block will find it. */
export interface View extends Omit<Page, "nextPosition"> {
  head: HeadState;
  /** How far the chain's clock is ahead of ours. */
  offsetMs: number;
  /** What `processTasks` expects next. */
  toProcess: readonly bigint[];
  /** False if the tasks that need no attention are left out. */
  isWhole: boolean;
}

const TASKS_PER_PAGE = 100n;
/** Under the cap that public nodes put on a call. A page that runs out of it ends early, and says where. */
const MAX_CALL_GAS = 25_000_000n;

/** Reads every page at one block, in one request unless the registry has grown or its predicates are costly. */
export async function readView(registry: RegistryContext, isWhole: boolean): Promise<View> {
  const head = await registry.reader.heads.current();
  const expected = BigInt(registry.table.size);
  const { time, offsetMs } = nextBlockTime(registry, head);
  // The base fee can rise by an eighth in a block, and what a task must afford rises with it.
  const baseFee = ((head.price.baseFee ?? 0n) * 9n) / 8n;
  const pageAt = (position: bigint) => {
    const args = [position, TASKS_PER_PAGE - (position % TASKS_PER_PAGE), time, baseFee, !isWhole] as const;
    return viewCall(registry, head, encodeFunctionData({ abi, functionName: "getTaskPage", args }));
  };
  const next = encodeFunctionData({ abi, functionName: "getTasksToProcess", args: [TASKS_PER_PAGE] });

  let positions = [0n, ...pageStarts(TASKS_PER_PAGE, expected)];
  const [toProcess, ...replies] = await registry.reader.node.all([
    viewCall(registry, head, next),
    ...positions.map(pageAt),
  ]);
  let pages = replies.map((reply) => readPage(registry, reply));
  const [first] = pages as [Page];
  const tasks = pages.flatMap((page) => page.tasks);
  let unasked = pageStarts(BigInt(positions.length) * TASKS_PER_PAGE, first.totalTasks);
  for (;;) {
    positions = [...pages.flatMap((page, index) => restOf(page, positions[index], first)), ...unasked];
    if (positions.length === 0) break;
    unasked = [];
    pages = (await registry.reader.node.all(positions.map(pageAt))).map((reply) => readPage(registry, reply));
    tasks.push(...pages.flatMap((page) => page.tasks));
  }
  return {
    ...first,
    tasks: tasks.sort((a, b) => Number(a.taskIndex - b.taskIndex)),
    head,
    offsetMs: offsetMs ?? beyondRounding(toMs(first.time) - registry.context.clock.nowMs()),
    toProcess: answerOf(registry, toProcess, (data) =>
      decodeFunctionResult({ abi, functionName: "getTasksToProcess", data }),
    ),
    isWhole,
  };
}

export function toMs(seconds: bigint): number {
  return Number(seconds) * SECOND_MS;
}

/** The expressions of these cron tasks, in their order. */
export async function readSchedules(
  registry: RegistryContext,
  head: HeadState,
  tasks: Status[],
): Promise<string[]> {
  const calls = tasks.map(({ taskIndex }) =>
    encodeFunctionData({ abi, functionName: "getCronInfo", args: [taskIndex] }),
  );
  const replies = await registry.reader.node.all(calls.map((data) => viewCall(registry, head, data)));
  const decode = (data: Hex) =>
    decodeFunctionResult({ abi, functionName: "getCronInfo", data }).cronExpression;
  return replies.map((reply) => answerOf(registry, reply, decode));
}

/**
 * The earliest that a transaction sent now can be stamped: too late a guess would pay for a run that is not
 * due. An idle chain's head says nothing of the time, so there the node's pending block is asked.
 */
function nextBlockTime(
  { reader, context }: RegistryContext,
  head: HeadState,
): { time: bigint; offsetMs?: number } {
  if (head.tag === "pending") return { time: 0n };
  const offsetMs = Math.max(0, beyondRounding(-(reader.heads.last()?.lagMs ?? 0)));
  const timeMs = Math.max(head.timeMs + SECOND_MS, context.clock.nowMs() + offsetMs);
  return { time: BigInt(Math.floor(timeMs / SECOND_MS)), offsetMs };
}

/** Timestamps are whole seconds, so a smaller difference between two clocks is none. */
function beyondRounding(offsetMs: number): number {
  return Math.abs(offsetMs) > 2 * SECOND_MS ? offsetMs : 0;
}

function pageStarts(from: bigint, total: bigint): bigint[] {
  const starts: bigint[] = [];
  for (let start = from; start < total; start += TASKS_PER_PAGE) starts.push(start);
  return starts;
}

/** Where to go on from, if the page ended early. */
function restOf({ nextPosition, totalTasks }: Page, position: bigint | undefined, first: Page): bigint[] {
  if (totalTasks !== first.totalTasks) throw new NodeFault("the registry changed between two pages");
  if (nextPosition >= totalTasks) return [];
  if (nextPosition === position) throw new NodeFault("the node gives a call too little gas to read one task");
  return nextPosition % TASKS_PER_PAGE === 0n ? [] : [nextPosition];
}

function viewCall({ address, reader }: RegistryContext, head: HeadState, data: Hex) {
  const gas = min(MAX_CALL_GAS, head.gasLimit);
  return ethCall({ from: reader.heads.account, to: address, data, gas }, head.tag);
}

function readPage(registry: RegistryContext, reply: Outcome): Page {
  const page = answerOf(registry, reply, (data) =>
    decodeFunctionResult({ abi, functionName: "getTaskPage", data }),
  );
  // Each of the two capacities is a uint16.
  if (page.totalTasks > 2n * 0xffffn) throw new NodeFault(`a registry cannot hold ${page.totalTasks} tasks`);
  return page;
}

/** An address that has never answered as a registry is the operator's mistake. Later, it is the node's. */
function answerOf<Answer>(
  { address, table }: RegistryContext,
  reply: Outcome,
  decode: (data: Hex) => Answer,
): Answer {
  let problem = "reason" in reply ? reply.reason : "it has no code, or returns nothing";
  try {
    if ("returned" in reply && reply.returned !== "0x") return decode(reply.returned);
  } catch {
    problem = "its answer cannot be read";
  }
  if (table.cycle) throw new NodeFault(`the registry at ${address} did not answer: ${problem}`);
  throw new Misconfigured(
    `${address} is not an automation registry: ${problem}. Correct registry, or run edgekeeper registry deploy`,
  );
}
