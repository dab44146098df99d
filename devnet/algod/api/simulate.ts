import { decodeMsgpack, modelsv2 } from "algosdk";
import { Hono } from "hono";
import { admit, membersOf } from "../admission.ts";
import type { Applied } from "../applied.ts";
import { NotModelled, Refusal } from "../errors.ts";
import { Evaluation } from "../evaluation.ts";
import type { Unnamed } from "../references.ts";
import type { Node } from "./node.ts";
import { describe, fail, reply } from "./wire.ts";

const MAX_EXTRA_OPCODES = 320_000;
/** `group-usage` counts minimum fees in millionths. */
const USAGE_PER_TRANSACTION = 1_000_000;

/** Tries a group in the next round, on the ledger alone: the pool is not seen. */
export function simulateRoutes(node: Node): Hono {
  return new Hono().post("/v2/transactions/simulate", async (context) => {
    const request = decodeRequest(new Uint8Array(await context.req.arrayBuffer()));
    const round = node.rounds.current();
    if (request.round && Number(request.round) !== round)
      throw new NotModelled("simulating an earlier round");
    if (request.execTraceConfig?.enable) throw new NotModelled("execution traces");
    if ((request.extraOpcodeBudget ?? 0) > MAX_EXTRA_OPCODES) {
      fail(
        400,
        `extra budget ${request.extraOpcodeBudget} > simulation extra budget limit ${MAX_EXTRA_OPCODES}`,
      );
    }
    return reply(context, { version: 2, "last-round": round, "txn-groups": [simulate(node, request)] });
  });
}

function decodeRequest(body: Uint8Array): modelsv2.SimulateRequest {
  try {
    return decodeMsgpack(body, modelsv2.SimulateRequest);
  } catch (error) {
    return fail(400, `failed to decode object: ${error}`);
  }
}

function simulate({ ledger, settings }: Node, request: modelsv2.SimulateRequest): object {
  const [group, ...others] = request.txnGroups;
  if (!group || others.length > 0) fail(400, `expected 1 transaction group, got ${request.txnGroups.length}`);
  const members = membersOf(group.txns);
  const unnamed: Unnamed = {};
  const evaluation = new Evaluation(members, ledger.state, BigInt(ledger.round + 1), {
    unnamed: request.allowUnnamedResources ? unnamed : undefined,
    extraOpcodes: request.extraOpcodeBudget,
    fixSigners: request.fixSigners,
  });
  const refusal = refusalOf(() => {
    admit(members, { allowUnsigned: request.allowEmptySignatures });
    evaluation.run(ledger.genesis);
  });
  const all = evaluation.results.flatMap(withInners);
  const fees = {
    "group-fees-paid": feesOf(all) || undefined,
    "group-usage": all.length * USAGE_PER_TRANSACTION,
  };
  return {
    "txn-results": evaluation.results.map((applied) => ({
      "txn-result": describe(applied),
      "app-budget-consumed": opcodesOf(withInners(applied)) || undefined,
      "fees-paid": (!settings.olderNode && feesOf(withInners(applied))) || undefined,
      "fixed-signer": applied.fixedSigner,
    })),
    "app-budget-added": evaluation.opcodesReported || undefined,
    "app-budget-consumed": opcodesOf(all) || undefined,
    "failure-message": refusal?.message,
    "failed-at": refusal?.path,
    "unnamed-resources-accessed": Object.keys(unnamed).length > 0 ? unnamed : undefined,
    ...(settings.olderNode ? {} : fees),
  };
}

function refusalOf(attempt: () => void): Refusal | undefined {
  try {
    return void attempt();
  } catch (error) {
    // A refusal that names no member is a bad request.
    if (error instanceof Refusal && error.path.length > 0) return error;
    throw error;
  }
}

function withInners(applied: Applied): Applied[] {
  return [applied, ...applied.inners.flatMap(withInners)];
}

function opcodesOf(transactions: Applied[]): number {
  return transactions.reduce((sum, { opcodes }) => sum + opcodes, 0);
}

function feesOf(transactions: Applied[]): bigint {
  return transactions.reduce((sum, { signed }) => sum + signed.txn.fee, 0n);
}
