// What the library reads from algod, in the shapes that the keeper's own pricing takes.
import {
  type Algodv2,
  bytesToBase64,
  IntDecoding,
  modelsv2,
  parseJSON,
  SignedTransaction,
  type Transaction,
} from "algosdk";
import { type Params, type Simulated, simulateReply } from "../../keeper/chains/algorand/node/replies.ts";
import { max } from "../../keeper/core/bigints.ts";

export async function readParams(algod: Algodv2): Promise<Params> {
  const {
    genesisID = "",
    genesisHash = new Uint8Array(),
    firstValid,
    minFee,
    fee,
  } = await algod.getTransactionParams().do();
  return {
    genesisId: genesisID,
    genesisHash: bytesToBase64(genesisHash),
    round: Number(firstValid),
    minFee: BigInt(minFee),
    feePerByte: BigInt(fee),
  };
}

export async function readAccount(algod: Algodv2, address: string) {
  const { amount, minBalance, authAddr } = await algod.accountInformation(address).exclude("all").do();
  return { amount, minBalance, spendable: max(0n, amount - minBalance), rekeyedTo: authAddr?.toString() };
}

/** Returns undefined unless the account has opted in. */
export async function findHolding(algod: Algodv2, address: string, asset: bigint) {
  return (await ifFound(algod.accountAssetInformation(address, asset).do()))?.assetHolding;
}

export interface App {
  creator: string;
  program: Uint8Array;
  globals: Map<string, bigint>;
}

export async function findApp(algod: Algodv2, id: bigint): Promise<App | undefined> {
  const params = (await ifFound(algod.getApplicationByID(id).do()))?.params;
  if (!params) return undefined;
  const globals = params.globalState?.map(
    ({ key, value }) => [new TextDecoder().decode(key), value.uint] as const,
  );
  return { creator: params.creator.toString(), program: params.approvalProgram, globals: new Map(globals) };
}

/** A simulation needs no key. `lenient` lets programs touch what the group does not name. */
export async function simulate(
  algod: Algodv2,
  group: Transaction[],
  { lenient = false, extraOpcodeBudget = 0 } = {},
): Promise<Simulated> {
  const txns = group.map((txn) => new SignedTransaction({ txn }));
  const request = algod.simulateTransactions(
    new modelsv2.SimulateRequest({
      txnGroups: [new modelsv2.SimulateRequestTransactionGroup({ txns })],
      allowEmptySignatures: true,
      allowUnnamedResources: lenient,
      fixSigners: true,
      extraOpcodeBudget,
    }),
  );
  // The keeper reads this reply as JSON, and its pricing is shared.
  request.query.format = "json";
  const text = new TextDecoder().decode(await request.doRaw());
  return simulateReply.parse(parseJSON(text, { intDecoding: IntDecoding.MIXED }));
}

/** Returns undefined when algod itself says that there is no such thing. */
export async function ifFound<Reply>(request: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await request;
  } catch (error) {
    if (algodMessage(error, 404) === undefined) throw error;
    return undefined;
  }
}

/** algod's own words, if the error is a reply with this status. A gateway's error page has none. */
export function algodMessage(error: unknown, status: number): string | undefined {
  const { response } = error as { response?: { status: number; text?: string } };
  if (response?.status !== status) return undefined;
  try {
    return JSON.parse(response.text ?? "").message;
  } catch {
    return undefined;
  }
}
