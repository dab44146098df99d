import { ApplyData, EvalDelta, SignedTransaction, SignedTxnInBlock, SignedTxnWithAD } from "algosdk";
import { type Context, Hono } from "hono";
import { without } from "../admission.ts";
import type { Applied } from "../applied.ts";
import { NotModelled } from "../errors.ts";
import { CONSENSUS_VERSION, MIN_FEE } from "../protocol.ts";
import type { Node } from "./node.ts";
import { fail, reply } from "./wire.ts";

/** The head of the chain, and its blocks. */
export function blockRoutes(node: Node): Hono {
  const { ledger, rounds, settings } = node;
  const transactionsOf = (context: Context) => {
    const round = Number(context.req.param("round"));
    if (round > ledger.round || round <= ledger.round - settings.blocksKept)
      fail(404, "failed to retrieve information from the ledger");
    return { round, transactions: ledger.blocks.get(round)?.transactions ?? [] };
  };
  return new Hono()
    .get("/v2/status", (context) => reply(context, status(node)))
    .get("/v2/status/wait-for-block-after/:round{\\d+}", async (context) => {
      await rounds.waitPast(Number(context.req.param("round")));
      return reply(context, status(node));
    })
    .get("/v2/transactions/params", (context) =>
      reply(context, {
        "consensus-version": CONSENSUS_VERSION,
        fee: settings.feePerByte,
        "genesis-hash": ledger.genesis.hash,
        "genesis-id": ledger.genesis.id,
        "last-round": ledger.round,
        "min-fee": MIN_FEE,
      }),
    )
    .get("/v2/blocks/:round{\\d+}/txids", (context) =>
      reply(context, { blockTxids: transactionsOf(context).transactions.map(({ id }) => id) }),
    )
    .get("/v2/blocks/:round{\\d+}", (context) => {
      const { round, transactions } = transactionsOf(context);
      const hasBody = context.req.query("header-only") !== "true" && transactions.length > 0;
      if (hasBody && !context.req.query("format")?.startsWith("msgp"))
        throw new NotModelled("whole blocks in JSON");
      // A block is stamped when it is proposed, which is when the one before it commits.
      const ts = Math.floor(rounds.timeOfMs(settings.devMode ? round : round - 1) / 1_000);
      const header = {
        rnd: round,
        ts,
        gen: ledger.genesis.id,
        gh: ledger.genesis.hash,
        proto: CONSENSUS_VERSION,
      };
      return reply(context, { block: { ...header, txns: hasBody ? transactions.map(inBlock) : undefined } });
    });
}

function status({ ledger, rounds }: Node): object {
  return {
    "catchup-time": 0,
    "last-round": ledger.round,
    "last-version": CONSENSUS_VERSION,
    "next-version": CONSENSUS_VERSION,
    "next-version-round": ledger.round + 1,
    "next-version-supported": true,
    "stopped-at-unsupported-round": false,
    "time-since-last-round": BigInt(Math.floor(rounds.sinceLastMs())) * 1_000_000n,
  };
}

/** A block leaves the genesis out of each transaction, so ids cannot be had by hashing what it holds. */
function inBlock(applied: Applied): SignedTxnInBlock {
  const { txn, sig, sgnr } = applied.signed;
  const signed = new SignedTransaction({ txn: without(txn, "gen", "gh"), sig, sgnr });
  const signedTxn = withEffects({ ...applied, signed });
  return new SignedTxnInBlock({ signedTxn, hasGenesisID: Boolean(txn.genesisID), hasGenesisHash: false });
}

function withEffects({ signed, logs, inners, createdApp, createdAsset }: Applied): SignedTxnWithAD {
  const evalDelta = new EvalDelta({ logs, innerTxns: inners.map(withEffects) });
  const applyData = new ApplyData({ evalDelta, applicationID: createdApp, configAsset: createdAsset });
  return new SignedTxnWithAD({ signedTxn: signed, applyData });
}
