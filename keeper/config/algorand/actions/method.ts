// `call` and `args`: an ARC-4 method.
import type { z } from "zod";
import type { Body } from "../../../chains/algorand/types.ts";
import { attempt } from "../../fields.ts";
import { type AppCall, callOf, type Method } from "../call.ts";
import { asConstant, type FieldSource, fillerOf, mentionsField, sampleFiller } from "../filler.ts";
import type { Step } from "./step.ts";

/** `path` leads to the table that holds `args`. */
export function methodStep(
  { to, method, args }: { to: bigint; method: Method; args: unknown[] },
  source: FieldSource,
  context: z.RefinementCtx,
  path: PropertyKey[],
): Step {
  const sample = attempt(context, [...path, "args"], () => callOf(to, method, args, sampleFiller(source)));
  const hasFields = source.kind !== undefined && mentionsField(args);
  return {
    target: String(to),
    text: method.signature,
    template: hasFields ? args : undefined,
    transferArguments: sample.transfers?.length,
    bodies: (trigger) =>
      bodiesOf(callOf(to, method, args, hasFields && trigger ? fillerOf(trigger) : asConstant)),
  };
}

export function bodiesOf({ appId, appArgs, accounts, apps, assets, transfers }: AppCall): Body[] {
  return [...transfers, { type: "call", appId, appArgs, references: { accounts, apps, assets, boxes: [] } }];
}
