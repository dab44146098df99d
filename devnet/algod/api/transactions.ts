import { decodeMulti, IntMode } from "algorand-msgpack";
import { decodeSignedTransaction, encodeMsgpack, msgpackRawEncode, type SignedTransaction } from "algosdk";
import { Hono } from "hono";
import { admit, type Member, membersOf } from "../admission.ts";
import { Refusal } from "../errors.ts";
import type { Node } from "./node.ts";
import { describe, fail, reply } from "./wire.ts";

const ROUNDS_SEARCHED = 1_000;

/** Sending, and asking what became of it. */
export function transactionRoutes(node: Node): Hono {
  const { ledger, rounds, settings } = node;
  return new Hono()
    .post("/v2/transactions", async (context) => {
      const group = membersOf(decodeGroup(new Uint8Array(await context.req.arrayBuffer())));
      admit(group);
      rounds.current();
      remember(node, group);
      if (settings.devMode) rounds.jump(() => ledger.sealNow());
      else if (settings.landsEarly) ledger.proposeAll();
      return reply(context, { txId: group[0]?.id });
    })
    .on("GET", ["/v2/transactions/pending", "/v2/accounts/:address/transactions/pending"], (context) => {
      const address = context.req.param("address");
      const waiting = ledger
        .waiting()
        .map(({ signed }) => signed)
        .filter(({ txn }) => !address || String(txn.sender) === address);
      const top = waiting.slice(0, Number(context.req.query("max")) || undefined);
      return reply(context, { "top-transactions": top, "total-transactions": waiting.length });
    })
    .get("/v2/transactions/pending/:id", (context) => {
      const sighting = ledger.sightings.get(context.req.param("id"));
      if (!sighting || (sighting.confirmedRound ?? ledger.round) < ledger.round - ROUNDS_SEARCHED) {
        fail(
          404,
          `could not find the transaction in the transaction pool or in the last ${ROUNDS_SEARCHED} confirmed rounds`,
        );
      }
      const { applied, confirmedRound, poolError = "" } = sighting;
      return reply(context, {
        ...describe(applied),
        "confirmed-round": confirmedRound,
        "pool-error": poolError,
      });
    });
}

function decodeGroup(body: Uint8Array): SignedTransaction[] {
  try {
    const members = decodeMulti(body, { intMode: IntMode.MIXED });
    return Array.from(members, (member) => decodeSignedTransaction(msgpackRawEncode(member)));
  } catch (error) {
    return fail(400, `msgpack decode error: ${error}`);
  }
}

function remember({ ledger, settings }: Node, group: Member[]): void {
  try {
    if (settings.feePerByte > 0) for (const { signed } of group) checkFeeRate(signed, settings.feePerByte);
    ledger.accept(group);
  } catch (error) {
    if (error instanceof Refusal) error.message = `TransactionPool.Remember: ${error.message}`;
    throw error;
  }
}

/** Congestion is priced on each transaction alone: a neighbour's surplus does not help. */
function checkFeeRate(signed: SignedTransaction, feePerByte: number): void {
  const bytes = encodeMsgpack(signed).length;
  if (signed.txn.fee >= feePerByte * bytes) return;
  throw new Refusal(
    `fee ${signed.txn.fee} below threshold ${feePerByte * bytes} (${feePerByte} per byte * ${bytes} bytes)`,
  );
}
