import { Buffer } from "node:buffer";
import { IntDecoding, isValidAddress, parseJSON } from "algosdk";
import { z } from "zod";
import { MAX_UINT64 } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import { type NodeReply, unexpectedStatus } from "../../http.ts";
import type { Effects } from "../types.ts";

const count = z.int().nonnegative();
/** The limit is millions of years of rounds, and far enough below 2^53 for exact arithmetic. */
const round = count.max(2 ** 48);
const uint64 = z.union([count.transform(BigInt), z.bigint().nonnegative().max(MAX_UINT64)]);
const bytes = z.string().transform((text) => Buffer.from(text, "base64"));
const address = z.string().refine(isValidAddress);
/** algod leaves out an empty list, or sends null for it. */
const listOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

export const paramsReply = z
  .object({
    "genesis-id": z.string(),
    "genesis-hash": z.base64().refine((hash) => Buffer.byteLength(hash, "base64") === 32),
    "last-round": round,
    "min-fee": uint64.refine((fee) => fee > 0n),
    fee: uint64,
  })
  .transform((reply) => ({
    genesisId: reply["genesis-id"],
    genesisHash: reply["genesis-hash"],
    round: reply["last-round"],
    minFee: reply["min-fee"],
    feePerByte: reply.fee,
  }));
export type Params = z.output<typeof paramsReply>;

export const statusReply = z.object({ "last-round": round });
export const headerReply = z.object({ block: z.object({ ts: count.max(2 ** 40).default(0) }) });
export const txIdsReply = z.object({ blockTxids: z.array(z.string()).nullable() });
export const accountReply = z.object({
  amount: uint64,
  "min-balance": uint64,
  "auth-addr": address.optional(),
  round: round.optional(),
});
export const genesisReply = z.object({ devmode: z.boolean().default(false) });
export const holdingReply = z
  .object({ "asset-holding": z.object({ amount: uint64 }).optional() })
  .transform((reply) => reply["asset-holding"]?.amount);

export const assetReply = z.object({
  params: z.object({ decimals: count.max(19), "unit-name": z.string().optional() }),
});

export const applicationReply = z.object({
  params: z.object({
    creator: address,
    "approval-program": bytes.prefault(""),
    "global-state": listOf(z.object({ key: bytes, value: z.object({ uint: uint64.default(0n) }) })),
  }),
});

export const poolReply = z
  .object({
    "top-transactions": listOf(
      z.object({ txn: z.object({ apid: uint64.default(0n), apaa: listOf(bytes) }) }),
    ),
  })
  .transform((reply) => reply["top-transactions"].map(({ txn }) => ({ appId: txn.apid, appArgs: txn.apaa })));

export const boxReply = z.object({ round: round.optional(), value: bytes });

/** Names and values are left in base64, since most of a page is only compared and then dropped. */
export const boxPageReply = z.object({
  boxes: z.array(z.object({ name: z.string(), value: z.string().optional() })).nullable(),
  round: round.optional(),
  "next-token": z.string().optional(),
});

const effects: z.ZodType<Effects> = z
  .object({
    txn: z.object({
      txn: z.object({
        type: z.string(),
        fee: uint64.default(0n),
        amt: uint64.optional(),
        aamt: uint64.optional(),
      }),
    }),
    logs: listOf(bytes),
    "inner-txns": listOf(z.lazy(() => effects)),
  })
  .transform(({ txn: { txn }, logs, "inner-txns": inners }) => ({
    type: txn.type,
    fee: txn.fee,
    amount: txn.amt ?? txn.aamt ?? 0n,
    logs,
    inners,
  }));

export const pendingReply = z
  .looseObject({ "confirmed-round": round.default(0), "pool-error": z.string().default("") })
  .transform((reply) => ({
    round: reply["confirmed-round"],
    poolError: reply["pool-error"],
    effects: effects.safeParse(reply).data,
  }));

const unnamed = z
  .object({
    accounts: listOf(address),
    apps: listOf(uint64),
    assets: listOf(uint64),
    boxes: listOf(z.object({ app: uint64, name: bytes })),
    "asset-holdings": listOf(z.object({ account: address, asset: uint64 })),
    "app-locals": listOf(z.object({ account: address, app: uint64 })),
    "extra-box-refs": count.max(128).default(0),
  })
  .transform(
    ({ "asset-holdings": holdings, "app-locals": locals, "extra-box-refs": extraBoxes, ...named }) => ({
      ...named,
      holdings,
      locals,
      extraBoxes,
    }),
  );
/** What a simulation touched without a reference. */
export type Unnamed = z.output<typeof unnamed>;

const simulatedMember = z
  .object({
    "txn-result": effects,
    "app-budget-consumed": count.default(0),
    "unnamed-resources-accessed": unnamed.optional(),
  })
  .transform((member) => ({
    effects: member["txn-result"],
    opcodes: member["app-budget-consumed"],
    unnamed: member["unnamed-resources-accessed"],
  }));

const simulatedGroup = z.object({
  "txn-results": z.array(simulatedMember),
  "failure-message": z.string().optional(),
  "failed-at": listOf(count),
  "group-usage": uint64.optional(),
  "unnamed-resources-accessed": unnamed.optional(),
});

export const simulateReply = z
  .object({ "last-round": round, "txn-groups": z.tuple([simulatedGroup]) })
  .transform(({ "last-round": round, "txn-groups": [group] }) => ({
    round,
    members: group["txn-results"],
    failure: group["failure-message"]
      ? { message: group["failure-message"], path: group["failed-at"] }
      : undefined,
    /** Minimum fees needed, in millionths. An older node does not say. */
    usage: group["group-usage"],
    unnamed: group["unnamed-resources-accessed"],
  }));
export type Simulated = z.output<typeof simulateReply>;

export const refusalReply = z
  .object({
    message: z.string(),
    data: z.object({ "app-index": uint64.optional(), "inner-msg": z.unknown().optional() }).nullish(),
  })
  .transform(({ message, data }) => ({
    message,
    byProgram: data?.["app-index"] !== undefined,
    byInner: data?.["inner-msg"] !== undefined,
  }));
export type Refusal = z.output<typeof refusalReply>;

/** Integers above 2^53 arrive unrounded. */
function exactJson(text: string): unknown {
  return parseJSON(text, { intDecoding: IntDecoding.MIXED });
}

/** The reply's body, or a `NodeFault` if it has another status or is not what algod sends. */
export function read<Schema extends z.ZodType>(
  reply: NodeReply,
  schema: Schema,
  { status = 200, parse = exactJson } = {},
): z.output<Schema> {
  if (reply.status !== status) throw unexpectedStatus(reply);
  try {
    return schema.parse(parse(reply.body.toString()));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    throw new NodeFault(
      `a malformed reply: ${issue ? `${issue.path.join(".")}: ${issue.message}` : "not JSON"}`,
    );
  }
}

/** Returns undefined when algod itself says that there is no such thing. A gateway's own 404 is a fault. */
export function readIfFound<Schema extends z.ZodType>(
  reply: NodeReply,
  schema: Schema,
  absence: RegExp,
): z.output<Schema> | undefined {
  return reply.status === 404 && absence.test(reply.body.toString()) ? undefined : read(reply, schema);
}
