import { z } from "zod";
import { BadInput } from "../../core/bad-input.ts";
import { MAX_UINT64 } from "../../core/bigints.ts";
import { attempt, bigInteger, field, table, textField } from "../fields.ts";
import { args, readTiming, revertIsFalse, triggerKeys } from "../job.ts";
import { callOf, parseMethod } from "./call.ts";
import { readAlgorandAddress } from "./values.ts";

export const algorandAddress = field("string", readAlgorandAddress);
export const appId = bigInteger(1n, MAX_UINT64);

/** A condition can only return a bool, so its signature may leave that out. */
const predicate = textField((text) => {
  const method = parseMethod(text.endsWith(")") ? `${text}bool` : text);
  if (String(method.returns.type) !== "bool")
    throw new BadInput('a condition returns a bool, as in "ready()bool"');
  return method;
});

const condition = table({
  call: predicate.describe('A method that returns a bool, such as "ready()bool".'),
  to: appId.describe("By default the job's own application.").optional(),
  args,
  from: algorandAddress.describe("Whom the check sees as its caller. By default the keeper.").optional(),
  revert_is_false: revertIsFalse,
});

export const algorandJob = table({
  ...triggerKeys(z.never()),
  to: appId.describe("The id of the application to call."),
  call: textField(parseMethod).describe('The ARC-4 signature, such as "tick()uint64".'),
  args,
  when: condition.describe("Send only while this is true.").optional(),
}).transform(({ to, call, args, when, ...timing }, context) => ({
  ...readTiming(timing, when !== undefined, context),
  call: attempt(context, ["args"], () => callOf(to, call, args)),
  when: when && {
    ...attempt(context, ["when", "args"], () => callOf(when.to ?? to, when.call, when.args)),
    from: when.from,
    revertIsFalse: when.revert_is_false ?? false,
  },
}));
