// A job's code decides its calls outside the pass. This file holds them to the job's `allow` list.
import { type Abi, type Address, type Hex, isAddress, isAddressEqual } from "viem";
import { z } from "zod";
import type { CodeAction } from "../../../../config/types.ts";
import { formatAmount } from "../../../../core/amount.ts";
import { BadInput } from "../../../../core/bad-input.ts";
import { bytes } from "../../node/replies.ts";
import type { Action, PlannedCall } from "../action.ts";

const codeCall = z.object({
  to: z.custom<Address>((to) => typeof to === "string" && isAddress(to, { strict: false })),
  data: bytes.default("0x"),
  value: z.bigint().nonnegative().default(0n),
  /** These two are known when the code gave an ABI. They serve only to word errors. */
  signature: z.string().optional(),
  abi: z.custom<Abi>(Array.isArray).optional(),
});

export function codeAction({ allow }: CodeAction, path: string): Action {
  const targets = [...new Set(allow.map(({ to }) => (to === "*" ? "any address" : to)))];
  // The config alone decides no call for such a job.
  return { target: targets.join(", "), call: path, calls: () => [] };
}

/** Throws `BadInput` for the first call that `allow` does not cover, with the line that would. */
export function allowedCalls(calls: unknown[], { allow, coin }: CodeAction): PlannedCall[] {
  return calls.map((unchecked, index) => {
    const { data: call, error } = codeCall.safeParse(unchecked);
    if (!call)
      throw new BadInput(`call ${index + 1} has no valid \`${String(error.issues[0]?.path[0] ?? "to")}\``);
    const { to, data, value, abi } = call;
    const selector = data.slice(0, 10) as Hex;
    const ofFunction = allow.filter((line) => line.selector === selector);
    const lines = ofFunction.filter((line) => line.to === "*" || isAddressEqual(line.to, to));
    if (lines.some(({ maxValue }) => value <= maxValue)) return { to, data, value, abi };

    const name = data === "0x" ? undefined : (call.signature ?? ofFunction[0]?.signature ?? selector);
    const keys = [`to = "${to}"`];
    if (name) keys.push(`call = "${name}"`);
    if (value > 0n) keys.push(`max_value = "${formatAmount(value, coin)}"`);
    const why = lines.length > 0 ? "carries more than max_value" : "is not allowed";
    throw new BadInput(
      `call ${index + 1} (${name ?? "a payment"}) ${why}. Add to allow: { ${keys.join(", ")} }`,
    );
  });
}
