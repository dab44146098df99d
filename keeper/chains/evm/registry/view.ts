import {
  type Address,
  type ContractFunctionReturnType,
  decodeFunctionResult,
  encodeFunctionData,
  type Hex,
} from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { min } from "../../../core/bigints.ts";
import { Misconfigured, NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import { blockMsOf } from "../cadence.ts";
import type { HeadState } from "../heads.ts";
import type { Outcome } from "../node/queries.ts";
import { callsPerEthCall, ethCallEach } from "../simulation/eth-call.ts";
import type { RegistryContext } from "./context.ts";

type Page = ContractFunctionReturnType<typeof abi, "view", "getTaskPage">;
export type Status = Page["tasks"][number];

/** The registry as its next block will find it. */
export interface View extends Omit<Page, "nextPosition"> {
  head: HeadState;
  /** How far the chain's clock is ahead of ours. */
  offsetMs: number;
  /** The tasks that `processTasks` expects next. */
  toProcess: readonly bigint[];
  /** Whether the tasks that need no attention are left out. */
  isBrief: boolean;
  /** The view covers the positions from `start` up to `end`, which is all of them if the budget allowed. */
  start: number;
  end: number;
}

const TASKS_PER_PAGE = 100;
/** Under the cap that public nodes put on a call. A page that runs out of gas ends early, and says where. */
const MAX_CALL_GAS = 25_000_000n;
/** One page, and the list of tasks to process. */
const MIN_CALLS = 2;

/**
 * Reads pages from position `start`, all at one block, until the registry or the budget ends. That takes one
 * request unless the registry has grown or its predicates are costly.
 */
export async function readView(registry: RegistryContext, start: number, isBrief: boolean): Promise<View> {
  const head = await registry.reader.heads.current();
  const { time, offsetMs } = nextBlockTime(registry, head);
  // The base fee can rise by an eighth in a block, and what a task must afford rises with it.
  const baseFee = ((head.price.baseFee ?? 0n) * 9n) / 8n;
  const pageAt = (position: number) => {
    const count = TASKS_PER_PAGE - (position % TASKS_PER_PAGE);
    const args = [BigInt(position), BigInt(count), time, baseFee, isBrief] as const;
    return encodeFunctionData({ abi, functionName: "getTaskPage", args });
  };
  const next = encodeFunctionData({ abi, functionName: "getTasksToProcess", args: [BigInt(TASKS_PER_PAGE)] });

  let pagesLeft = callsForReading(registry) - 1;
  let positions = [start, ...pageStarts(start, registry.table.size)].slice(0, pagesLeft);
  let [toProcess, ...replies] = await callViews(registry, [next, ...positions.map(pageAt)]);
  const first = readPage(registry, replies[0]);
  const pages = new Map<number, Page>();
  for (;;) {
    for (const [index, position] of positions.entries())
      pages.set(position, readPage(registry, replies[index]));
    pagesLeft -= positions.length;
    positions = unreadPositions(pages, start, first.totalTasks).slice(0, pagesLeft);
    if (positions.length === 0) break;
    replies = await callViews(registry, positions.map(pageAt));
  }
  return {
    ...first,
    ...joinPages(pages, start),
    head,
    offsetMs: offsetMs ?? beyondRounding(toMs(first.time) - registry.context.clock.nowMs()),
    toProcess: answerOf(registry, toProcess, (data) =>
      decodeFunctionResult({ abi, functionName: "getTasksToProcess", data }),
    ),
    isBrief,
  };
}

export function reachesEnd({ end, totalTasks }: View): boolean {
  return end >= totalTasks;
}

export function coversAll(view: View): boolean {
  return view.start === 0 && reachesEnd(view);
}

/** Whether this pass can afford to read every page. */
export function fitsBudget(registry: RegistryContext): boolean {
  return Math.ceil(registry.table.size / TASKS_PER_PAGE) < callsForReading(registry);
}

/** How many `eth_call`s one read may make. The rest of the budget is for serving what the read finds. */
export function callsForReading({ context, reader: { node } }: RegistryContext): number {
  const calls = node.callsLeft(context.budget.keptBy("scan"));
  return Math.max(MIN_CALLS, Math.floor(calls / callsPerEthCall(node)));
}

export function toMs(seconds: bigint): number {
  return Number(seconds) * SECOND_MS;
}

/** The expressions of these cron tasks, in their order. */
export async function readSchedules(registry: RegistryContext, tasks: Status[]): Promise<string[]> {
  const calls = tasks.map(({ taskIndex }) =>
    encodeFunctionData({ abi, functionName: "getCronInfo", args: [taskIndex] }),
  );
  const decode = (data: Hex) =>
    decodeFunctionResult({ abi, functionName: "getCronInfo", data }).cronExpression;
  return (await callViews(registry, calls)).map((reply) => answerOf(registry, reply, decode));
}

/**
 * The earliest time that a transaction sent now can be stamped with, since a later guess would pay for a run
 * that is not due. An idle chain's head says nothing of the time, so there the node's pending block decides.
 */
function nextBlockTime(
  { reader, context }: RegistryContext,
  head: HeadState,
): { time: bigint; offsetMs?: number } {
  if (head.tag === "pending") return { time: 0n };
  const cadence = reader.heads.last();
  const offsetMs = Math.max(0, beyondRounding(-(cadence?.lagMs ?? 0)));
  // Where blocks come faster than one a second, several share a timestamp.
  const leastStepMs = (reader.traits.minBlockMs ?? blockMsOf(cadence)) < SECOND_MS ? 0 : SECOND_MS;
  const stepMs = reader.heads.leastGapMs || leastStepMs;
  const timeMs = Math.max(head.timeMs + stepMs, context.clock.nowMs() + offsetMs);
  return { time: BigInt(Math.floor(timeMs / SECOND_MS)), offsetMs };
}

/** Timestamps are whole seconds, so a smaller difference between two clocks is none. */
function beyondRounding(offsetMs: number): number {
  return Math.abs(offsetMs) > 2 * SECOND_MS ? offsetMs : 0;
}

/** The first position of each page after the one that holds `start`. */
function pageStarts(start: number, total: number): number[] {
  const starts: number[] = [];
  const second = start - (start % TASKS_PER_PAGE) + TASKS_PER_PAGE;
  for (let position = second; position < total; position += TASKS_PER_PAGE) starts.push(position);
  return starts;
}

/** The pages that have not been asked for, and the rest of those that ended early. */
function unreadPositions(pages: Map<number, Page>, start: number, totalTasks: bigint): number[] {
  const total = Number(totalTasks);
  const positions = new Set(pageStarts(start, total));
  for (const [position, page] of pages) {
    const next = Number(page.nextPosition);
    if (page.totalTasks !== totalTasks) throw new NodeFault("the registry changed between two pages");
    if (next >= total) continue;
    if (next <= position) throw new NodeFault("the node gives a call too little gas to read one task");
    positions.add(next);
  }
  return [...positions].filter((position) => !pages.has(position)).sort((a, b) => a - b);
}

/** The tasks from `start` up to the first position that was not read. */
function joinPages(pages: Map<number, Page>, start: number): Pick<View, "tasks" | "start" | "end"> {
  const tasks: Status[] = [];
  let end = start;
  for (let page = pages.get(end); page && page.nextPosition > end; page = pages.get(end)) {
    tasks.push(...page.tasks);
    end = Number(page.nextPosition);
  }
  return { tasks, start, end };
}

/** Views run at the real gas price, because a page evaluates predicates, which may read it. */
export async function callViews(
  { address, reader }: RegistryContext,
  calls: Hex[],
  to: Address = address,
): Promise<Outcome[]> {
  const gas = min(MAX_CALL_GAS, (await reader.heads.current()).gasLimit);
  const views = calls.map((data) => ({
    from: reader.heads.account,
    to,
    data,
    gas,
    needsAllGas: true,
  }));
  return (await ethCallEach(reader, views)).map((outcome) => {
    if (outcome instanceof NodeFault) throw outcome;
    return outcome;
  });
}

function readPage(registry: RegistryContext, reply: Outcome | undefined): Page {
  const page = answerOf(registry, reply, (data) =>
    decodeFunctionResult({ abi, functionName: "getTaskPage", data }),
  );
  // Each of the two capacities is a uint16.
  if (page.totalTasks > 2n * 0xffffn) throw new NodeFault(`a registry cannot hold ${page.totalTasks} tasks`);
  return page;
}

/** A bad answer is the operator's mistake if the address has never answered as a registry, and else the node's. */
export function answerOf<Answer>(
  { address, table }: RegistryContext,
  reply: Outcome = { returned: "0x" },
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
