import { Buffer } from "node:buffer";
import { encodeMsgpack, modelsv2, SignedTransaction, type Transaction } from "algosdk";
import { z } from "zod";
import { assertGenesis } from "../../../keeper/chains/algorand/node/genesis.ts";
import * as replies from "../../../keeper/chains/algorand/node/replies.ts";
import { type Exchange, exchanger } from "../../../keeper/chains/http.ts";
import type { AlgorandConfig } from "../../../keeper/config/types.ts";
import { max } from "../../../keeper/core/bigints.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { firstSoundNode } from "../network.ts";

const { accountReply, applicationReply, read, readIfFound } = replies;
/** algod's own 404s carry a message, and a gateway's do not. */
const FROM_ALGOD = /"message"/;
const LONG_POLL_MS = 65 * SECOND_MS;

// The creators' commands read more of these replies than the keeper does.
const uint64 = z.coerce.bigint();
const bytes = z.string().transform((text) => Buffer.from(text, "base64"));
const holdingReply = z.object({ "asset-holding": z.object({ amount: uint64, "is-frozen": z.boolean() }) });
const pendingReply = z.object({
  "confirmed-round": z.int().default(0),
  "pool-error": z.string().default(""),
  "application-index": uint64.optional(),
  logs: z.array(bytes).default([]),
});

export type Confirmed = z.output<typeof pendingReply>;
export type App = NonNullable<Awaited<ReturnType<Node["app"]>>>;

export function connect(network: AlgorandConfig): Promise<Node> {
  return firstSoundNode(network, async ({ url, token, headers }) => {
    const node = new Node(exchanger(fetch, url, { ...(token && { "x-algo-api-token": token }), ...headers }));
    assertGenesis(network.genesis, await node.params());
    return node;
  });
}

/** One algod, for the length of a command. */
export class Node {
  readonly #exchange: Exchange;

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
  }

  params(): Promise<replies.Params> {
    return this.#get("/v2/transactions/params", replies.paramsReply);
  }

  /** Returns the last round, once the chain is past this one or algod's wait has timed out. */
  async waitPast(round: number): Promise<number> {
    const path = `/v2/status/wait-for-block-after/${round}`;
    return read(await this.#exchange({ path, timeoutMs: LONG_POLL_MS }), replies.statusReply)["last-round"];
  }

  async blockTimeMs(round: number): Promise<number> {
    return (
      (await this.#get(`/v2/blocks/${round}?header-only=true`, replies.headerReply)).block.ts * SECOND_MS
    );
  }

  async account(address: string) {
    const account = await this.#get(`/v2/accounts/${address}?exclude=all`, accountReply);
    const { amount, "min-balance": minBalance, "auth-addr": rekeyedTo } = account;
    return { amount, minBalance, spendable: max(0n, amount - minBalance), rekeyedTo };
  }

  /** Returns undefined unless the account has opted in. */
  async holding(address: string, asset: bigint) {
    const holding = (await this.#find(`/v2/accounts/${address}/assets/${asset}`, holdingReply))?.[
      "asset-holding"
    ];
    return holding && { units: holding.amount, isFrozen: holding["is-frozen"] };
  }

  async asset(id: bigint) {
    return (await this.#find(`/v2/assets/${id}`, replies.assetReply))?.params;
  }

  async app(id: bigint) {
    const params = (await this.#find(`/v2/applications/${id}`, applicationReply))?.params;
    if (!params) return undefined;
    const globals = new Map(params["global-state"].map(({ key, value }) => [key.toString(), value.uint]));
    return { creator: params.creator, program: params["approval-program"], globals };
  }

  async box(app: bigint, name: Uint8Array): Promise<Buffer | undefined> {
    const query = new URLSearchParams({ name: `b64:${Buffer.from(name).toString("base64")}` });
    return (await this.#find(`/v2/applications/${app}/box?${query}`, replies.boxReply))?.value;
  }

  /** An older node lists every name at once, without values. */
  boxes(app: bigint, next?: string) {
    const query = new URLSearchParams({ limit: "10000", include: "values", ...(next && { next }) });
    return this.#get(`/v2/applications/${app}/boxes?${query}`, replies.boxPageReply);
  }

  /** A simulation needs no key. `lenient` lets programs touch what the group does not name. */
  async simulate(
    group: Transaction[],
    { lenient = false, extraOpcodeBudget = 0 } = {},
  ): Promise<replies.Simulated> {
    const txns = group.map((txn) => new SignedTransaction({ txn }));
    const request = new modelsv2.SimulateRequest({
      txnGroups: [new modelsv2.SimulateRequestTransactionGroup({ txns })],
      allowEmptySignatures: true,
      allowUnnamedResources: lenient,
      fixSigners: true,
      extraOpcodeBudget,
    });
    const post = { body: new Uint8Array(encodeMsgpack(request)), contentType: "application/msgpack" };
    return read(await this.#exchange({ path: "/v2/transactions/simulate", ...post }), replies.simulateReply);
  }

  /** Returns undefined if the node took the group. */
  async send(group: Uint8Array): Promise<replies.Refusal | undefined> {
    const post = { body: new Uint8Array(group), contentType: "application/x-binary" };
    const reply = await this.#exchange({ path: "/v2/transactions", ...post });
    return reply.status === 200 ? undefined : read(reply, replies.refusalReply, { status: 400 });
  }

  pending(txId: string): Promise<Confirmed | undefined> {
    return this.#find(`/v2/transactions/pending/${txId}`, pendingReply);
  }

  async #get<Schema extends z.ZodType>(path: string, schema: Schema) {
    return read(await this.#exchange({ path }), schema);
  }

  async #find<Schema extends z.ZodType>(path: string, schema: Schema) {
    return readIfFound(await this.#exchange({ path }), schema, FROM_ALGOD);
  }
}
