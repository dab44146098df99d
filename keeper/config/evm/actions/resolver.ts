// `resolver`: a Gelato resolver, which says whether to call and with what arguments.
import { z } from "zod";
import { table } from "../../fields.ts";
import { args } from "../../job.ts";
import { abiFile } from "../abi.ts";
import type { JobReader } from "../job-reader.ts";
import { evmAddress, text, type Written } from "../keys.ts";
import type { ResolverAction } from "../types.ts";
import { type callKeys, MISSING_CALL, MISSING_TO } from "./call.ts";

export const resolverKeys = {
  resolver: table({
    call: text.describe('A function that returns (bool, bytes), such as "checker()".'),
    to: evmAddress.describe("By default the job's own target.").optional(),
    args,
    abi: abiFile.optional(),
  })
    .describe("A Gelato resolver, which supplies the arguments of `call`.")
    .optional(),
};

export function readResolverAction(
  { to, call, resolver = z.NEVER }: Written<typeof callKeys & typeof resolverKeys>,
  reader: JobReader,
): ResolverAction {
  if (!to) return reader.refuse(["to"], MISSING_TO);
  if (!call) return reader.refuse(["call"], MISSING_CALL);
  const { signature, selector } = reader.function(call);
  const check = reader.at(["resolver"], resolver.abi).call(resolver.to ?? to, resolver.call, resolver.args);
  return { kind: "resolver", to, signature, selector, resolver: check };
}
