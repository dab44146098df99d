import type { Address } from "viem";
import type { z } from "zod";
import { table } from "../fields.ts";
import { args, revertIsFalse } from "../job.ts";
import { abiFile } from "./abi.ts";
import type { JobReader } from "./job-reader.ts";
import { evmAddress, text } from "./keys.ts";
import type { When } from "./types.ts";

export const whenTable = table({
  call: text.describe('A function that returns a bool, such as "ready()".'),
  to: evmAddress.describe("By default the job's own target.").optional(),
  args,
  from: evmAddress.describe("Whom the check sees as its caller. By default the keeper.").optional(),
  revert_is_false: revertIsFalse,
  abi: abiFile.optional(),
});

export interface WithWhen {
  when?: z.output<typeof whenTable>;
}

/** `target` is the contract that the job calls first, if it calls one. */
export function readWhen({ when }: WithWhen, target: Address | undefined, job: JobReader): When | undefined {
  if (!when) return undefined;
  const reader = job.at(["when"], when.abi);
  const to = when.to ?? target;
  if (!to) return reader.refuse(["to"], 'missing. Add the contract to ask, as in to = "0x…"');
  return {
    ...reader.call(to, when.call, when.args),
    from: when.from,
    revertIsFalse: when.revert_is_false ?? false,
  };
}
