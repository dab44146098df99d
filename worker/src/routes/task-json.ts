import { z } from "@hono/zod-openapi";
import { SOURCE_NAMES } from "../../../keeper/core/ports/source.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { TASK_STATES, type TaskView } from "../../../keeper/core/views/types.ts";
import { Amount, isoTime, TaskId, Time } from "./shapes.ts";

export const Task = z
  .object({
    id: TaskId,
    source: z.enum(SOURCE_NAMES),
    signer: z.string().optional().describe("Set for a job of a named signer."),
    state: z.enum(TASK_STATES),
    failures: z.int().describe("In a row."),
    reason: z.string().optional().describe("The last error, or why it is not running."),
    target: z.string(),
    call: z.string().optional(),
    schedule: z.string().describe("In words."),
    owner: z.string().optional(),
    due_height: z.int().optional(),
    due_at: Time.optional().describe("An estimate, for a task that is due at a height."),
    retry_at: Time.optional(),
    runway_seconds: z.int().optional().describe("How long its funds last at its pace."),
    fee_needed: Amount.optional().describe("For an unprofitable task: the fee that would do."),
    output: z.array(z.string()).optional().describe("What a job's code last wrote to its console."),
    amounts: z.record(z.string(), z.object({ value: Amount, symbol: z.string(), decimals: z.int() })),
    facts: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  })
  .openapi("Task");

export function taskJson(task: TaskView): z.infer<typeof Task> {
  const amounts = Object.entries(task.amounts).map(([name, { value, coin }]) => [
    name,
    { value: value.toString(), symbol: coin.symbol, decimals: coin.decimals },
  ]);
  return {
    id: task.id,
    source: task.source,
    signer: task.signer,
    state: task.state,
    failures: task.failures,
    reason: task.reason,
    target: task.target,
    call: task.call,
    schedule: task.schedule,
    owner: task.owner,
    due_height: task.dueHeight,
    due_at: isoTime(task.dueAtMs),
    retry_at: isoTime(task.retryAtMs),
    runway_seconds: task.runwayMs && Math.floor(task.runwayMs / SECOND_MS),
    fee_needed: task.feeNeeded?.toString(),
    output: task.output,
    amounts: Object.fromEntries(amounts),
    facts: task.facts,
  };
}
