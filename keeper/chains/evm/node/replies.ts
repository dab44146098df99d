import type { Hex } from "viem";
import { z } from "zod";
import { NodeFault } from "../../../core/errors.ts";

// Nodes differ in letter case and in whether they pad a number, so these schemas normalise both.
const hexLike = (pattern: RegExp) =>
  z
    .string()
    .regex(pattern)
    .transform((text) => text.toLowerCase() as Hex);

export const bytes = hexLike(/^0x[0-9a-f]*$/i).refine((text) => text.length % 2 === 0, "half a byte");
export const amount = hexLike(/^0x[0-9a-f]{1,64}$/i).transform((text) => BigInt(text));
/** A height, a nonce or a time in seconds. The bound keeps it exact as a number, even in milliseconds. */
export const count = amount.refine((value) => value < 2n ** 42n, "too large").transform(Number);
const hash = hexLike(/^0x[0-9a-f]{64}$/i);
const address = hexLike(/^0x[0-9a-f]{40}$/i);

export const block = z.object({
  number: count,
  hash,
  parentHash: hash,
  timestamp: count,
  gasLimit: amount,
  baseFeePerGas: amount.nullish(),
});

/** A rollup's own transactions can lack a nonce. */
export const fullBlock = z.object({
  transactions: z.array(z.object({ hash, from: address, nonce: amount.nullish() })),
});

const eventLog = z.object({ address, topics: z.array(hash), data: bytes });

export const minedLog = eventLog.extend({ blockNumber: count, transactionHash: hash });

export const receipt = z.object({
  transactionHash: hash,
  blockNumber: count,
  blockHash: hash,
  status: count.refine((status) => status <= 1, "neither 0 nor 1"),
  gasUsed: amount,
  effectiveGasPrice: amount.nullish(),
  l1Fee: amount.nullish(),
  logs: z.array(eventLog),
});

const rpcError = z.object({
  code: z.number().catch(0),
  message: z.string().catch(""),
  data: z.unknown().optional(),
});

/** Some gateways send a string where JSON-RPC has an error object. */
const anyError = z.union([rpcError, z.string().transform((message): RpcError => ({ code: 0, message }))]);

/** Some providers put a throttled call's error in the batch by itself, with no envelope and no id. */
const isBareError = (item: unknown) =>
  item instanceof Object && "message" in item && !("result" in item) && !("error" in item);

export const envelope = z.preprocess(
  (item) => (isBareError(item) ? { id: (item as { id?: unknown }).id, error: item } : item),
  z.object({ id: z.unknown().optional(), result: z.unknown().optional(), error: anyError.nullish() }),
);

export const accessList = z.object({ gasUsed: amount, error: z.string().nullish() });

export type Block = z.output<typeof block>;
export type EventLog = z.output<typeof eventLog>;
export type NodeReceipt = z.output<typeof receipt>;
export type RpcError = z.output<typeof rpcError>;
export type Envelope = z.output<typeof envelope>;

/** Reads a reply by its schema, or throws `NodeFault`. */
export function reading<Value>(schema: z.ZodType<Value>): (reply: unknown) => Value {
  return (reply) => {
    const parsed = schema.safeParse(reply);
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    throw new NodeFault(`a malformed reply (${[...(issue?.path ?? []), issue?.message].join(": ")})`);
  };
}
