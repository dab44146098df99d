// The part of the automation registry that a keeper uses: tasks, their runs and pay, and the turn of a cycle.
import {
  decodeFunctionData,
  encodeAbiParameters,
  encodeEventTopics,
  encodeFunctionResult,
  toFunctionSelector,
} from "viem";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { CycleState, Outcome, TaskState } from "../../../keeper/chains/evm/registry/enums.ts";
import { parseCron } from "../../../keeper/core/cron.ts";
import { credit } from "./chain.ts";
import { Revert, type State } from "./contracts.ts";

export const MOODY_TASK = 1n;
const CYCLE_SECONDS = 100n;
/** How long a predicate stays false after its task has run. */
const PREDICATE_SECONDS = 45n;
const RUN_GAS = 80_000n;
const PREMIUM_WEI = 10n ** 13n;
const OWNER = `0x${"77".repeat(20)}`;
const EVERY_MINUTE = "* * * * *";

const METHODS = {
  // The model takes no fees and pays no rewards, so its token is an address with no code.
  feeToken: () => OWNER,
  estimateAutomationFeeWithCommittedOccupancy: () => 0n,

  getTaskPage(state, _message, block, [position, limit, asked, _baseFee, attentionOnly]) {
    const next = { time: asked || BigInt(block.timestamp), number: block.number + 1 };
    const [cycle, all] = [state.get("cycle"), state.get("tasks")];
    const page = all.slice(Number(position), Number(position + limit));
    const tasks = page.map((task) => statusOf(task, outcomeOf(state, task, next, block.timestamp)));
    return {
      time: next.time,
      cycleIndex: cycle.index,
      cycleState: cycle.state,
      cycleStartTime: cycle.start,
      cycleEndTime: cycle.start + CYCLE_SECONDS,
      premiumBps: 0,
      flatPremiumWei: PREMIUM_WEI,
      totalTasks: BigInt(all.length),
      nextPosition: position + BigInt(page.length),
      tasks: tasks.filter(({ outcome }) => !attentionOnly || outcome === Outcome.RUNNABLE),
    };
  },

  getTasksToProcess: (state) => state.get("cycle").toProcess,

  getCronInfo: () => ({
    cronExpression: EVERY_MINUTE,
    cronSpec: parseCron(EVERY_MINUTE),
    nextTick: 0n,
    lastRunTime: 0n,
    target: OWNER,
    executor: OWNER,
  }),

  execute(state, { from, gasPrice = 0n }, block, [indexes], emit) {
    const now = { time: BigInt(block.timestamp), number: block.number };
    return indexes.map((taskIndex) => {
      const task = state.get("tasks").find((each) => each.taskIndex === taskIndex);
      const outcome = task ? outcomeOf(state, task, now, block.timestamp) : Outcome.UNKNOWN_TASK;
      if (outcome !== Outcome.RUNNABLE) {
        emit("TaskSkipped", { taskIndex, outcome, lastRunBlock: task?.lastRunBlock ?? 0n });
        return { taskIndex, outcome, gasUsed: 0n, payment: 0n };
      }
      const success = taskIndex !== MOODY_TASK || !state.get("refusing");
      const failures = success ? 0 : task.failures + 1;
      const ran = { failures, lastRunTime: now.time, lastRunBlock: BigInt(now.number) };
      change(state, [taskIndex], { ...ran, nextTick: task.nextTick && minuteAfter(now.time) });
      const paid = { taskIndex, gasUsed: RUN_GAS, payment: RUN_GAS * gasPrice + PREMIUM_WEI };
      credit(state, from, paid.payment);
      emit("TaskExecuted", { ...paid, owner: OWNER, keeper: from, success, tick: task.nextTick });
      if (!success) emit("TaskFailed", { taskIndex, owner: OWNER, failures, reason: "0x" });
      return { ...paid, outcome: success ? Outcome.SUCCEEDED : Outcome.FAILED };
    });
  },

  monitorCycleEnd(state, _message, { timestamp }, _args, emit) {
    const cycle = state.get("cycle");
    if (cycle.state !== CycleState.STARTED || timestamp < cycle.start + CYCLE_SECONDS) return;
    const toProcess = state.get("tasks").map(({ taskIndex }) => taskIndex);
    state.set("cycle", { ...cycle, state: CycleState.FINISHED, toProcess });
    emit("AutomationCycleEvent", { index: cycle.index, state: CycleState.FINISHED, oldState: cycle.state });
    if (toProcess.length === 0) startCycle(state, cycle.index + 1n, timestamp);
  },

  processTasks(state, _message, { timestamp }, [index, indexes]) {
    const cycle = state.get("cycle");
    const isInOrder = indexes.every((taskIndex, place) => taskIndex === cycle.toProcess[place]);
    if (cycle.state !== CycleState.FINISHED || index !== cycle.index + 1n || !isInOrder) {
      throw new Revert("execution reverted");
    }
    change(state, indexes, { taskState: TaskState.ACTIVE });
    state.set("cycle", { ...cycle, toProcess: cycle.toProcess.slice(indexes.length) });
    if (indexes.length === cycle.toProcess.length) startCycle(state, index, timestamp);
  },
};

const FUNCTIONS = new Map(
  registryAbi.filter(({ name }) => name in METHODS).map((item) => [toFunctionSelector(item), item]),
);
const EVENTS = new Map(registryAbi.filter(({ type }) => type === "event").map((item) => [item.name, item]));

/** The selectors that a keeper may sign. */
export const KEEPERS_CALLS = [...FUNCTIONS]
  .filter(([, { stateMutability }]) => stateMutability === "nonpayable")
  .map(([id]) => id);

export function callRegistry(state: State, message, block) {
  const item = FUNCTIONS.get(message.data.slice(0, 10));
  if (!item) throw new Error(`the registry's model has no function ${message.data.slice(0, 10)}`);
  const { args } = decodeFunctionData({ abi: [item], data: message.data });
  const logs = [];
  const emit = (name, fields) => logs.push({ address: message.to, ...encodeLog(EVENTS.get(name), fields) });
  const result = METHODS[item.name](state, message, block, args, emit);
  const runs = item.name === "execute" ? result.filter(({ gasUsed }) => gasUsed > 0n).length : 0;
  const gasUsed = runs > 0 ? RUN_GAS * BigInt(runs) : 40_000n;
  return { returned: encodeFunctionResult({ abi: [item], result }), gasUsed, logs };
}

export function startCycle(state: State, index: bigint, timestamp: number) {
  state.set("cycle", { index, state: CycleState.STARTED, start: BigInt(timestamp), toProcess: [] });
}

export function newTask(taskIndex: bigint, timestamp: number, { hasPredicate = false, isActive = false }) {
  const nextTick = hasPredicate ? 0n : minuteAfter(BigInt(timestamp));
  const taskState = isActive ? TaskState.ACTIVE : TaskState.PENDING;
  return { taskIndex, hasPredicate, taskState, nextTick, failures: 0, lastRunTime: 0n, lastRunBlock: 0n };
}

/** Whose turn has been waiting since before this time. */
export function overdueIn(state: State, seconds: number): string | undefined {
  const cycle = state.get("cycle");
  const tasks = state.get("tasks");
  if (tasks.length > 0 && cycle.start + CYCLE_SECONDS < seconds) return `cycle ${cycle.index} has not turned`;
  const late = tasks.find(
    (task) =>
      task.taskState === TaskState.ACTIVE &&
      (task.nextTick || task.lastRunTime + PREDICATE_SECONDS) < seconds,
  );
  return late && `task ${late.taskIndex} is still due`;
}

/** A predicate reads the clock of the block that it runs in, whichever block is being judged. */
function outcomeOf(state: State, task, { time, number }, timestamp: number) {
  if (task.taskState === TaskState.PENDING) return Outcome.PENDING;
  if (state.get("cycle").state !== CycleState.STARTED && task.hasPredicate) return Outcome.NO_CYCLE;
  if (task.lastRunBlock === BigInt(number)) return Outcome.RAN_THIS_BLOCK;
  if (time < task.nextTick) return Outcome.NOT_DUE;
  const isFalse = task.hasPredicate && timestamp < task.lastRunTime + PREDICATE_SECONDS;
  return isFalse ? Outcome.PREDICATE_FALSE : Outcome.RUNNABLE;
}

function statusOf(task, outcome: number) {
  const times = { expiryTime: 0n, retryTime: 0n, brokenSince: 0n, removableTime: 0n };
  const gas = { maxGasAmount: 100_000, gasLimit: 205_000n, gasPrice: 10n ** 11n };
  const money = { maxCost: 10n ** 16n, gasBalance: 10n ** 20n, value: 0n };
  const call = { owner: OWNER, target: OWNER, selector: "0x12345678", taskType: 0, priority: task.taskIndex };
  return { ...task, outcome, ...call, ...times, ...gas, ...money };
}

function change(state: State, indexes: bigint[], changes: object) {
  const changed = (task) => (indexes.includes(task.taskIndex) ? { ...task, ...changes } : task);
  state.set("tasks", state.get("tasks").map(changed));
}

function encodeLog(event, args) {
  const plain = event.inputs.filter(({ indexed }) => !indexed);
  const data = encodeAbiParameters(
    plain,
    plain.map(({ name }) => args[name] ?? 0),
  );
  return { topics: encodeEventTopics({ abi: [event], args }), data };
}

const minuteAfter = (time: bigint) => time - (time % 60n) + 60n;
