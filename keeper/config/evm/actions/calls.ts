// `calls`: several calls and transfers, in order.
import { z } from "zod";
import type { Coin } from "../../../core/settings.ts";
import { amount, table } from "../../fields.ts";
import { abiFile } from "../abi.ts";
import type { JobReader } from "../job-reader.ts";
import { gasLimit, type Written } from "../keys.ts";
import type { CallsAction, Via } from "../types.ts";
import { readWhen, type WithWhen } from "../when.ts";
import { callKeys, readCall } from "./call.ts";
import { readTransfer, transferKeys } from "./transfer.ts";

/** The same limit as on Algorand and in code jobs. */
const MAX_CALLS = 16;

export function callsKeys(coin: Coin) {
  const item = table({
    ...callKeys,
    ...transferKeys,
    value: amount(coin).describe("What this call carries.").optional(),
    gas_limit: gasLimit.optional(),
    abi: abiFile.optional(),
  });
  return {
    calls: z
      .array(item)
      .min(1, "the list is empty. Add a call")
      .max(MAX_CALLS, `a job makes at most ${MAX_CALLS} calls`)
      .describe("Calls and transfers. Each is sent once the one before has succeeded.")
      .optional(),
  };
}

export function readCallsAction(
  job: Written<ReturnType<typeof callsKeys>> & WithWhen & { via?: Via },
  jobReader: JobReader,
): CallsAction {
  const { calls: items = [] } = job;
  const calls = items.map((item, index) => {
    const reader = jobReader.at(["calls", index], item.abi);
    if (job.via) reader.forbid(item, ["gas_limit"], "with `via`, the calls share the job's own gas_limit");
    if (!item.transfer) {
      return { call: readCall(item, reader), value: item.value ?? 0n, gasLimit: item.gas_limit };
    }
    reader.forbid(item, ["to", "call", "args", "data", "value", "gas_limit"], "this item is a transfer");
    return { transfer: readTransfer(item.transfer, reader) };
  });
  return { kind: "calls", calls, when: readWhen(job, items[0]?.to, jobReader) };
}
