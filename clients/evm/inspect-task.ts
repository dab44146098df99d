import { type Address, decodeAbiParameters, type Hex } from "viem";
import { TaskState, TaskType } from "../../keeper/chains/evm/registry/enums.ts";
import { endsEarly, type FeeRunway } from "../../keeper/chains/evm/registry/fee-runway.ts";
import { PAYLOAD_PARAMETERS, PREDICATE_PARAMETERS } from "../../keeper/chains/evm/registry/payloads.ts";
import { thatApply } from "../plan.ts";
import { type Diagnosis, type Problem, problem } from "../problem.ts";
import { diagnose, diagnoseAbsent, diagnoseClosely } from "./diagnosis.ts";
import { readWallet, runwayOf } from "./fees.ts";
import { type Registry, readCycleEndSecs } from "./registry.ts";
import { readTask, readTasks, type TaskStatus, tryCall } from "./tasks.ts";

/** Times are the chain's, in seconds since 1970, and are undefined where there is none. Amounts are in wei. */
export interface Task {
  id: bigint;
  owner: Address;
  target: Address;
  selector: Hex;
  value: bigint;
  isSystem: boolean;
  /** Whether it still waits for its first cycle. */
  isPending: boolean;
  isCancelled: boolean;
  nextTickSecs?: bigint;
  lastRunSecs?: bigint;
  expirySecs?: bigint;
  /** Failed runs since the last success, and when the registry next lets it try. */
  failures: number;
  retrySecs?: bigint;
  brokenSinceSecs?: bigint;
  maxGas: bigint;
  maxCostPerRun: bigint;
  /** The owner's prepaid gas, which all of its tasks share. */
  gasBalance: bigint;
}

export interface TaskDetail extends Task {
  /** The owner's executor, which the target sees as `msg.sender`. */
  caller: Address;
  data: Hex;
  cron?: string;
  /** How long after its time a tick may still run. */
  deadlineSecs?: number;
  when?: { to: Address; data: Hex };
  /** In the fee token. */
  deposit: bigint;
  feeRunway?: FeeRunway;
  cycleEndSecs: bigint;
}

export interface TaskReport {
  /** Undefined if the registry does not hold the task. The diagnosis then says what became of it. */
  task?: TaskDetail;
  diagnosis: Diagnosis;
  warnings: Problem[];
  nowSecs: bigint;
}

export async function listTasks(
  registry: Registry,
  { owner }: { owner?: Address } = {},
): Promise<(Task & { diagnosis: Diagnosis })[]> {
  return (await readTasks(registry, owner)).map((status) => ({
    ...taskOf(status),
    diagnosis: diagnose(status),
  }));
}

export async function inspectTask(registry: Registry, id: bigint): Promise<TaskReport> {
  const { read, head } = registry;
  const nowSecs = head.timeSecs;
  const status = await readTask(registry, id);
  if (!status) return { diagnosis: await diagnoseAbsent(registry, id), warnings: [], nowSecs };

  const [metadata, caller, cronInfo, wallet, cycleEndSecs, terms] = await Promise.all([
    read.getTaskDetails([id]),
    read.executorOf([status.owner]),
    status.nextTick > 0n ? read.getCronInfo([id]) : undefined,
    readWallet(registry, status.owner),
    readCycleEndSecs(registry),
    registry.release > 1 ? read.getTaskTerms([id]) : undefined,
  ]);
  const [value, to, data] = decodeAbiParameters(PAYLOAD_PARAMETERS, metadata.payloadTx);
  const when =
    metadata.predicate === "0x" ? undefined : decodeAbiParameters(PREDICATE_PARAMETERS, metadata.predicate);
  const charge = wallet.charges.find((charge) => charge.id === id);
  const feeRunway = charge && runwayOf(wallet);
  const isAboutToDrop = charge && feeRunway?.cycles === 0n && endsEarly(feeRunway, charge);
  const dropping =
    "the owner's wallet cannot pay the next cycle, which drops the task and forfeits its deposit";
  return {
    task: {
      ...taskOf(status),
      ...{
        caller,
        data,
        feeRunway,
        cycleEndSecs,
        cron: cronInfo?.cronExpression,
        deposit: metadata.depositFee,
      },
      deadlineSecs: terms?.deadlineSecs || undefined,
      when: when && { to: when[0], data: when[1] },
    },
    diagnosis: diagnoseClosely(
      status,
      await tryCall(registry, caller, { to, data, value }),
      cycleEndSecs < nowSecs,
    ),
    warnings: thatApply([isAboutToDrop && problem("NextCycleUnpaid", dropping)]),
    nowSecs,
  };
}

function taskOf(status: TaskStatus): Task {
  const { owner, target, selector, value, failures, gasBalance } = status;
  return {
    ...{ id: status.taskIndex, owner, target, selector, value, failures, gasBalance },
    isSystem: status.taskType === TaskType.GST,
    isPending: status.taskState === TaskState.PENDING,
    isCancelled: status.taskState === TaskState.CANCELLED,
    nextTickSecs: status.nextTick || undefined,
    lastRunSecs: status.lastRunTime || undefined,
    expirySecs: status.expiryTime || undefined,
    retrySecs: status.retryTime || undefined,
    brokenSinceSecs: status.brokenSince || undefined,
    maxGas: BigInt(status.maxGasAmount),
    maxCostPerRun: status.maxCost,
  };
}
