// One call, given as `call` and `args` or as `data`.
import { size, slice } from "viem";
import { args } from "../../job.ts";
import type { JobReader } from "../job-reader.ts";
import { evmAddress, hex, text, type Written } from "../keys.ts";
import type { CallAction, CallTemplate } from "../types.ts";
import { readWhen, type WithWhen } from "../when.ts";

export const callKeys = {
  to: evmAddress.describe("The contract to call.").optional(),
  call: text.describe('The function, such as "harvest(uint256)".').optional(),
  args: args.unwrap().optional(),
  data: hex.describe("Calldata to send as it is, in place of `call` and `args`.").optional(),
};

export const MISSING_TO =
  'missing. Add the contract to call, as in to = "0x…", or a Chainlink upkeep = "0x…"';
export const MISSING_CALL = 'missing. Add the function, as in call = "harvest(uint256)"';

export function readCallAction(job: Written<typeof callKeys> & WithWhen, reader: JobReader): CallAction {
  return { kind: "call", call: readCall(job, reader), when: job.to && readWhen(job, job.to, reader) };
}

export function readCall(written: Written<typeof callKeys>, reader: JobReader): CallTemplate {
  const { to, call, args, data } = written;
  if (!to) return reader.refuse(["to"], MISSING_TO);
  if (data) {
    reader.forbid(written, ["call", "args"], "`data` is the whole calldata");
    return { to, signature: size(data) > 4 ? `${slice(data, 0, 4)}…` : data, data };
  }
  if (!call) return reader.refuse(["call"], MISSING_CALL);
  const template = reader.call(to, call, args);
  if (template.fields && template.signature === "transfer(address,uint256)") {
    const limited = 'transfer = { token = "0x…", to = …, amount = …, max_amount = …, daily_amount = … }';
    reader.refuse(["call"], `a transfer that takes a field must have limits. Write it as ${limited}`);
  }
  return template;
}
