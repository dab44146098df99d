import { Buffer } from "node:buffer";
import { encodeMsgpack, type modelsv2 } from "algosdk";
import type { z } from "zod";
import type { AlgorandConfig } from "../../../config/types.ts";
import { max } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Balance } from "../../../core/ports/simulator.ts";
import { MINUTE_MS, SECOND_MS } from "../../../core/time.ts";
import { Endpoints, Unanswered } from "../../endpoints.ts";
import { type Exchange, type NodeReply, TimedOut, unexpectedStatus } from "../../http.ts";
import { type Block, decodeBlock } from "./block.ts";
import { assertGenesis, isPublicChain } from "./genesis.ts";
import * as replies from "./replies.ts";
import { read, readIfFound } from "./replies.ts";
import { Rounds } from "./rounds.ts";

/** A page also ends at a million raw bytes, which is about 6,700 of the smallest upkeeps. */
const BOXES_PER_PAGE = 10_000;
const POOLED_CALLS_READ = 64;
/** Algorand makes a block every three seconds, so a node that shows none for this long has lost the network. */
const FROZEN_AFTER_MS = MINUTE_MS;
/** algod's own errors are JSON with a message. */
const FROM_ALGOD = /"message"/;

/** The requests that a keeper makes of algod. */
export class Algod {
  readonly rounds: Rounds;
  readonly #genesis: string;
  readonly #endpoints: Endpoints;
  readonly #nodeCount: number;
  #params?: Promise<replies.Params>;
  /** Flights, events and rivals are often looked for in the same block. */
  #lastBlock?: Block;

  constructor({ genesis, rpc }: AlgorandConfig, context: ChainContext) {
    this.rounds = new Rounds(context);
    this.#genesis = genesis;
    this.#nodeCount = rpc.length;
    this.#endpoints = new Endpoints(rpc, context, {
      identity: genesis,
      identify: async (exchange) => void (await this.#readParams(exchange)),
      headers: ({ token }): Record<string, string> => (token ? { "x-algo-api-token": token } : {}),
    });
  }

  /** Asks a node at most once a pass. */
  params(): Promise<replies.Params> {
    this.#params ??= this.#endpoints
      .ask((exchange) => this.#readParams(exchange))
      .then((params) => {
        this.#see(params.round);
        if (this.rounds.devMode?.genesisHash !== params.genesisHash) this.rounds.devMode = undefined;
        return params;
      });
    return this.#params;
  }

  /** Returns when the chain is past the round, or at the timeout. */
  async waitPast(round: number, timeoutMs: number): Promise<void> {
    const path = `/v2/status/wait-for-block-after/${round}`;
    const status = await this.#endpoints.ask(async (exchange) => {
      try {
        return read(await exchange({ path, timeoutMs }), replies.statusReply);
      } catch (error) {
        if (error instanceof TimedOut) return undefined;
        throw error;
      }
    });
    if (status) this.#see(status["last-round"]);
  }

  async blockTimeMs(round: number): Promise<number> {
    const { block } = await this.#get(`/v2/blocks/${round}?header-only=true`, replies.headerReply);
    return block.ts * SECOND_MS;
  }

  async txIds(round: number): Promise<string[] | undefined> {
    const reply = await this.#ifServed(`/v2/blocks/${round}/txids`, (found) =>
      read(found, replies.txIdsReply),
    );
    return reply && (reply.blockTxids ?? []);
  }

  /** If a node lacks the block, the next one is asked. */
  async block(round: number): Promise<Block> {
    if (this.#lastBlock?.round === round) return this.#lastBlock;
    const path = `/v2/blocks/${round}?format=msgpack`;
    return this.#endpoints.ask(async (exchange) => {
      const reply = await exchange({ path });
      if (reply.status === 404) throw new Unanswered(`it does not have block ${round}`);
      if (reply.status !== 200) throw unexpectedStatus(reply);
      return this.#decode(reply, round);
    });
  }

  async blockIfServed(round: number): Promise<Block | undefined> {
    if (this.#lastBlock?.round === round) return this.#lastBlock;
    return this.#ifServed(`/v2/blocks/${round}?format=msgpack`, (found) => this.#decode(found, round));
  }

  /** Whether the preferred node still has an old block. */
  async keepsBlock(round: number): Promise<boolean> {
    return (await this.#find(`/v2/blocks/${round}?header-only=true`, replies.headerReply)) !== undefined;
  }

  /** Prefers a node that still has an old block, such as an archival fallback. Returns whether there is one. */
  async preferNodeWith(round: number): Promise<boolean> {
    for (let nodesLeft = this.#nodeCount; nodesLeft > 0; nodesLeft--) {
      if (await this.keepsBlock(round)) return true;
      if (nodesLeft > 1) this.distrust(`it no longer keeps block ${round}`);
    }
    return false;
  }

  /** The app calls that an account has waiting in the node's pool. */
  async pooledCallsFrom(address: string): Promise<z.output<typeof replies.poolReply>> {
    const path = `/v2/accounts/${address}/transactions/pending?max=${POOLED_CALLS_READ}`;
    return (await this.#ifServed(path, (found) => read(found, replies.poolReply))) ?? [];
  }

  /** Asks once for each genesis whether the node is in dev mode, as AlgoKit's LocalNet is. */
  async learnDevMode(): Promise<void> {
    if (isPublicChain(this.#genesis) || this.rounds.devMode) return;
    const { genesisHash } = await this.params();
    const genesis = await this.#ifServed("/genesis", (found) => read(found, replies.genesisReply));
    this.rounds.devMode = { genesisHash, isOn: genesis?.devmode ?? false };
  }

  /** `rekeyedTo` is the address whose key signs for the account, if that is not its own. */
  async account(address: string): Promise<Balance & { rekeyedTo?: string }> {
    const account = await this.#get(`/v2/accounts/${address}?exclude=all`, replies.accountReply);
    const spendable = max(0n, account.amount - account["min-balance"]);
    return { balance: account.amount, spendable, height: account.round, rekeyedTo: account["auth-addr"] };
  }

  async holds(address: string, asset: bigint): Promise<boolean> {
    return (await this.unitsHeld(address, asset)) !== undefined;
  }

  /** Returns undefined unless the account has opted in. */
  unitsHeld(address: string, asset: bigint): Promise<bigint | undefined> {
    return this.#find(`/v2/accounts/${address}/assets/${asset}`, replies.holdingReply);
  }

  async asset(id: bigint) {
    return (await this.#find(`/v2/assets/${id}`, replies.assetReply))?.params;
  }

  async application(id: bigint) {
    return (await this.#find(`/v2/applications/${id}`, replies.applicationReply))?.params;
  }

  box(app: bigint, name: Uint8Array) {
    const query = new URLSearchParams({ name: `b64:${Buffer.from(name).toString("base64")}` });
    return this.#find(`/v2/applications/${app}/box?${query}`, replies.boxReply, /box not found/);
  }

  /** An older node ignores the whole query, and lists every name without values. */
  async boxes(app: bigint, prefix: string, next?: string) {
    const query = new URLSearchParams({
      limit: String(BOXES_PER_PAGE),
      include: "values",
      prefix: `b64:${Buffer.from(prefix).toString("base64")}`,
      ...(next && { next }),
    });
    // A page holds no large integer, and the native parser is ten times as fast.
    const page = await this.#endpoints.ask(async (exchange) =>
      read(await exchange({ path: `/v2/applications/${app}/boxes?${query}` }), replies.boxPageReply, {
        parse: JSON.parse,
      }),
    );
    if (page.round === undefined) await this.params();
    else this.#see(page.round);
    return { boxes: page.boxes ?? [], round: page.round, next: page["next-token"] || undefined };
  }

  async simulate(request: modelsv2.SimulateRequest): Promise<replies.Simulated> {
    const post = { body: new Uint8Array(encodeMsgpack(request)), contentType: "application/msgpack" };
    const simulated = await this.#endpoints.ask(async (exchange) => {
      const reply = read(
        await exchange({ path: "/v2/transactions/simulate", ...post }),
        replies.simulateReply,
      );
      if (reply.members.length !== request.txnGroups[0]?.txns.length) {
        throw new NodeFault("a simulation of another group");
      }
      return reply;
    });
    this.#see(simulated.round);
    return simulated;
  }

  /** Returns undefined if the node took the group. */
  send(group: Uint8Array): Promise<replies.Refusal | undefined> {
    const post = {
      path: "/v2/transactions",
      body: new Uint8Array(group),
      contentType: "application/x-binary",
    };
    return this.#endpoints.ask(async (exchange) => {
      const reply = await exchange(post);
      return reply.status === 200 ? undefined : read(reply, replies.refusalReply, { status: 400 });
    });
  }

  /** Returns undefined if this node has not heard of the transaction. */
  pending(txId: string) {
    return this.#find(`/v2/transactions/pending/${txId}`, replies.pendingReply);
  }

  /** Prefers another node to the one that last answered. */
  distrust(reason: string): void {
    this.#endpoints.distrustLast(reason);
  }

  #see(round: number): void {
    this.rounds.see(round);
    if (this.rounds.stillMs >= FROZEN_AFTER_MS) this.distrust(`it is still at round ${round}`);
  }

  #decode({ body }: NodeReply, round: number): Block {
    this.#lastBlock = decodeBlock(body, round);
    return this.#lastBlock;
  }

  async #readParams(exchange: Exchange): Promise<replies.Params> {
    const params = read(await exchange({ path: "/v2/transactions/params" }), replies.paramsReply);
    assertGenesis(this.#genesis, params);
    return params;
  }

  #get<Schema extends z.ZodType>(path: string, schema: Schema): Promise<z.output<Schema>> {
    return this.#endpoints.ask(async (exchange) => read(await exchange({ path }), schema));
  }

  /** For what the keeper can do without. Returns undefined if the node lacks it, or its provider bars the route. */
  #ifServed<Answer>(path: string, readFound: (found: NodeReply) => Answer): Promise<Answer | undefined> {
    return this.#endpoints.ask(async (exchange) => {
      const reply = await exchange({ path });
      if (reply.status === 429) throw unexpectedStatus(reply);
      return reply.status === 200 ? readFound(reply) : undefined;
    });
  }

  #find<Schema extends z.ZodType>(path: string, schema: Schema, absence = FROM_ALGOD) {
    return this.#endpoints.ask(async (exchange) => readIfFound(await exchange({ path }), schema, absence));
  }
}
