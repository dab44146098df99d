import { membersOf } from "../../../devnet/algod/admission.ts";
import type { NodeReply, NodeRequest, NodeState, Truth } from "../world.ts";
import type { AlgorandChain } from "./chain.ts";
import { decodeGroup } from "./transactions.ts";

export const LIES = [
  "takes a transaction and drops it",
  "refuses a transaction and passes it on",
  "blames the target and passes it on",
  "knows no transaction",
  "invents a pool error",
  "lists no box",
  "inflates the round",
  "inflates the fee",
  "shows no balance",
  "inflates the balance",
  "invents a confirmation",
];

export const INVENTED_REASON = "logic eval error: assert failed pc=7. Details: app=1, pc=7";
const REFUSAL = `transaction AAAA: ${INVENTED_REASON}`;
const SEND = "/v2/transactions";
const json = (status: number, body: object) => ({ status, body: JSON.stringify(body) });

export async function answer(chain: AlgorandChain, truth: Truth, request: NodeRequest, node: NodeState) {
  const { stale, lie } = node;
  const falseReply = lieInstead(chain, request, lie);
  if (falseReply) return told(falseReply, truth, request, lie);
  if (stale && request.path === SEND) {
    chain.offer(membersOf(decodeGroup(request.body)));
    return json(200, { txId: "" });
  }

  const { status, body } = await (stale ?? chain.node).api.fetch(requestOf(request));
  if (status === 500 || status === 501) throw new Error(`The stand-in for algod failed: ${body}`);
  const changed = lie && status === 200 && !request.path.includes("msgpack") && falsify(body, lie, chain);
  return changed ? told(changed, truth, request, lie) : { status, body };
}

/** A false answer that needs no look at the true one. */
function lieInstead(chain: AlgorandChain, { path, body }: NodeRequest, lie?: string) {
  if (path.includes("/pending/") && lie === "knows no transaction")
    return json(404, { message: "not found" });
  if (path !== SEND) return undefined;
  if (lie === "takes a transaction and drops it") return json(200, { txId: "" });
  const refusal = {
    "refuses a transaction and passes it on": "transaction pool have reached capacity",
    "blames the target and passes it on": REFUSAL,
  }[lie];
  if (!refusal) return undefined;
  chain.offer(membersOf(decodeGroup(body)));
  return json(400, { message: `TransactionPool.Remember: ${refusal}` });
}

/** Puts a lie on record as it is served, with the transaction that it is about. */
function told(reply: NodeReply, { facts, excuses }: Truth, { path, body }: NodeRequest, lie: string) {
  for (const fact of [lie, "node trouble"]) facts.mark(fact);
  const txIds =
    path === SEND ? decodeGroup(body).map(({ txn }) => txn.txID()) : path.match(/(?<=pending\/)\w+/g);
  for (const txId of txIds ?? []) {
    if (lie === "invents a confirmation") excuses.grant("invented confirmation", txId);
    // Only a job backs off on a node's word. An upkeep's refusal is checked against its box.
    if (reply.body.includes(INVENTED_REASON) && facts.ever(`job's transaction ${txId}`))
      excuses.grant("invented refusal", txId);
  }
  return reply;
}

/** All of a Request that the stand-in reads. */
function requestOf({ path, body }: NodeRequest) {
  return {
    url: `http://algod${path}`,
    method: body ? "POST" : "GET",
    headers: new Map(),
    arrayBuffer: async () => new Uint8Array(Buffer.from(body)).buffer,
    text: async () => Buffer.from(body).toString(),
  };
}

function falsify(body: string, lie: string, chain: AlgorandChain): NodeReply | undefined {
  const truth = JSON.parse(body);
  const isWaiting = "pool-error" in truth && !truth["confirmed-round"];
  const changes = {
    "invents a pool error": isWaiting && { "pool-error": REFUSAL },
    "invents a confirmation": isWaiting && { "confirmed-round": chain.ledger.round },
    "lists no box": truth.boxes && { boxes: [] },
    "inflates the round": truth["last-round"] && { "last-round": truth["last-round"] + 500 },
    "inflates the fee": truth["min-fee"] && { "min-fee": 50_000, fee: 1_000 },
    "shows no balance": truth["min-balance"] && { amount: 0 },
    "inflates the balance": truth["min-balance"] && { amount: truth.amount * 3 },
  }[lie];
  return changes ? json(200, { ...truth, ...changes }) : undefined;
}
