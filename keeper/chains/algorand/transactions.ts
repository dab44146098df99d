import { Buffer } from "node:buffer";
import { sha256 } from "@noble/hashes/sha2";
import {
  Address,
  assignGroupID,
  makeApplicationCallTxnFromObject,
  makeAssetTransferTxnWithSuggestedParamsFromObject,
  makePaymentTxnWithSuggestedParamsFromObject,
  OnApplicationComplete,
  type ResourceReference,
  type SuggestedParams,
  type Transaction,
} from "algosdk";
import type { Params } from "./node/replies.ts";
import { paddingPrograms } from "./padding.ts";
import type { Draft, Pairs, References } from "./types.ts";

export const MAX_GROUP_SIZE = 16;
/** About how long the keeper's transactions stay valid on a public network. */
export const USUAL_VALID_ROUNDS = 12;

export interface Envelope {
  sender: Address;
  params: Params;
  firstValid: number;
  lastValid: number;
}

export function envelopeOf(
  sender: string,
  params: Params,
  firstValid: number,
  validRounds: number,
): Envelope {
  return { sender: Address.fromString(sender), params, firstValid, lastValid: firstValid + validRounds };
}

export function suggestedParamsOf({ params, firstValid, lastValid }: Envelope, fee: bigint): SuggestedParams {
  return {
    flatFee: true,
    fee,
    minFee: params.minFee,
    firstValid,
    lastValid,
    genesisID: params.genesisId,
    genesisHash: new Uint8Array(Buffer.from(params.genesisHash, "base64")),
  };
}

export function buildGroup(drafts: Draft[], envelope: Envelope): Transaction[] {
  const transactions = drafts.map((draft, index) => build(draft, index, envelope));
  return transactions.length > 1 ? assignGroupID(transactions) : transactions;
}

function build({ body, fee, lease, access }: Draft, index: number, envelope: Envelope): Transaction {
  const common = {
    sender: envelope.sender,
    suggestedParams: suggestedParamsOf(envelope, fee),
    lease: lease === undefined ? undefined : sha256(lease),
    // Two identical transactions in one group are refused as a replay. A lease or a note sets them apart.
    note: lease === undefined && index > 0 ? Uint8Array.of(index) : undefined,
  };
  switch (body.type) {
    case "transfer": {
      const transfer = { ...common, receiver: body.to, amount: body.amount };
      return body.asset === undefined
        ? makePaymentTxnWithSuggestedParamsFromObject(transfer)
        : makeAssetTransferTxnWithSuggestedParamsFromObject({ ...transfer, assetIndex: body.asset });
    }
    case "call":
      return makeApplicationCallTxnFromObject({
        ...common,
        appIndex: body.appId,
        appArgs: body.appArgs,
        onComplete: OnApplicationComplete.NoOpOC,
        ...(access
          ? { access: accessList(body.references, access, body.appId) }
          : foreignArrays(body.references)),
      });
    case "padding":
      return makeApplicationCallTxnFromObject({
        ...common,
        ...paddingPrograms(body.inners),
        ...foreignArrays(body.references),
        appIndex: 0,
        onComplete: OnApplicationComplete.DeleteApplicationOC,
      });
  }
}

function foreignArrays({ accounts, apps, assets, boxes }: References) {
  return {
    accounts,
    foreignApps: apps,
    foreignAssets: assets,
    boxes: boxes.map(({ app, name }) => ({ appIndex: app, name })),
  };
}

function accessList(references: References, { holdings, locals }: Pairs, appId: bigint): ResourceReference[] {
  const relative = (app: bigint) => (app === appId ? 0n : app);
  return [
    ...references.accounts.map((address) => ({ address })),
    ...references.apps.map((appIndex) => ({ appIndex })),
    ...references.assets.map((assetIndex) => ({ assetIndex })),
    ...holdings.map(({ account, asset }) => ({ holding: { address: account, assetIndex: asset } })),
    ...locals.map(({ account, app }) => ({ locals: { address: account, appIndex: relative(app) } })),
    ...references.boxes.map(({ app, name }) => ({ box: { appIndex: relative(app), name } })),
  ];
}
