// `allow`: the calls that a job's code may ask for.
import { z } from "zod";
import type { Coin } from "../../../core/settings.ts";
import { amount, field, table } from "../../fields.ts";
import { abiFile } from "../abi.ts";
import type { JobReader } from "../job-reader.ts";
import { text, type Written } from "../keys.ts";
import type { CodeAction } from "../types.ts";
import { readEvmAddress, readHex } from "../values.ts";

const SELECTOR = /^0x[\da-f]{8}$/i;

export function allowKeys(coin: Coin) {
  const line = table({
    to: field("string", (value) => (value === "*" ? value : readEvmAddress(value))).describe(
      'The address that may be called, or "*" for any.',
    ),
    call: text.describe("The function or its selector. Leave it out for a plain payment.").optional(),
    max_value: amount(coin).describe("The most that one call may carry. By default nothing.").optional(),
    abi: abiFile.optional(),
  });
  return { allow: z.array(line).describe("The calls that the job's code may ask for.").optional() };
}

export function readCodeAction({ allow }: Written<ReturnType<typeof allowKeys>>, job: JobReader): CodeAction {
  if (!allow) {
    const example = 'allow = [{ to = "0x…", call = "update(uint256)" }]';
    return job.refuse(["allow"], `missing. List the calls that the code may ask for, as in ${example}`);
  }
  return {
    kind: "code",
    coin: job.coin,
    allow: allow.map(({ to, call, max_value: maxValue = 0n, abi }, index) => {
      const reader = job.at(["allow", index], abi);
      if (call === undefined) {
        if (maxValue === 0n) reader.refuse(["call"], "missing. Add the function, or max_value for a payment");
        return { to, signature: "a payment", selector: "0x", maxValue };
      }
      if (SELECTOR.test(call)) return { to, signature: call, selector: readHex(call), maxValue };
      const { signature, selector } = reader.function(call);
      return { to, signature, selector, maxValue };
    }),
  };
}
