// A keeper's relay app: deploying it, letting it hold bonuses, and taking out what it holds.
import {
  encodeUint64,
  getApplicationAddress,
  makeApplicationCallTxnFromObject,
  makePaymentTxnWithSuggestedParamsFromObject,
  OnApplicationComplete,
  type Transaction,
} from "algosdk";
import {
  RELAY_CONTRACT,
  RELAY_PROGRAMS,
  whyNotOwnRelay,
} from "../../keeper/chains/algorand/relay/contract.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { problem, Refusal } from "../problem.ts";
import { type Asset, findAsset, readAsset } from "./bonus.ts";
import { type Connection, type ConnectOptions, connect, senderOf } from "./connection.ts";
import { findApp, findHolding } from "./node.ts";
import { planGroup, sendGroup } from "./sending.ts";
import { ACCOUNT_DEPOSIT, optIn, type Payer } from "./transactions.ts";
import { algo } from "./words.ts";

/** A group holds 16 transactions: up to two for each asset, and one for the ALGO. */
const ASSETS_PER_GROUP = 7;

type RelayOptions = ConnectOptions & { relay: bigint | number };

export interface RelayHolding {
  asset: Asset;
  units: bigint;
  /** Whether the owner must opt in to the asset first, which locks 0.1 ALGO in its account. */
  needsOptIn: boolean;
}

/** Plans a new relay, which only its sender will be able to use. */
export async function planDeployRelay(options: ConnectOptions) {
  const connection = await connect(options);
  const create = (payer: Payer) => [
    makeApplicationCallTxnFromObject({
      ...payer,
      ...RELAY_PROGRAMS,
      appIndex: 0,
      onComplete: OnApplicationComplete.NoOpOC,
    }),
  ];
  // One deposit is for the app and one for its account. That has no address yet, so it is funded afterwards.
  const deposits = 2n * ACCOUNT_DEPOSIT;
  return {
    deposits,
    ...(await planGroup(connection, create, { locks: deposits + connection.params.minFee })),
    async send() {
      const created = await sendGroup(connection, create);
      const relay = created.confirmed.applicationIndex ?? 0n;
      const funded = await sendGroup(connection, (payer) => [deposit(payer, relay)]).catch((error) => {
        const fix = `Send ${algo(ACCOUNT_DEPOSIT)} to ${getApplicationAddress(relay)}`;
        throw new Refusal(
          "RelayNotFunded",
          `relay ${relay} exists, but is not funded: ${messageOf(error)}. ${fix}`,
          { relay },
        );
      });
      return { relay, txIds: [created.txId, funded.txId] };
    },
  };
}

/** Lets the relay receive bonuses in an asset. Undefined if it already can. */
export async function planRelayOptIn(options: RelayOptions & { asset: bigint | number }) {
  const { connection, relay, address } = await openRelay(options);
  const asset = await readAsset(connection, BigInt(options.asset));
  if (await findHolding(connection.algod, address, asset.id)) return undefined;
  const build = (payer: Payer) => [deposit(payer, relay), call(payer, relay, "opt_in", asset.id)];
  return { asset, locks: ACCOUNT_DEPOSIT, ...(await planGroup(connection, build)) };
}

/**
 * Takes the relay's bonuses and spare ALGO. With `close` it also deletes the relay, and takes back its deposits.
 * Undefined if there is nothing to take.
 */
export async function planRelayWithdrawal(options: RelayOptions & { close?: boolean }) {
  const { close = false } = options;
  const { connection, relay, address } = await openRelay(options);
  const { amount, minBalance, assets = [] } = await connection.algod.accountInformation(address).do();
  const wanted = assets.filter((held) => close || held.amount > 0n);
  const inspected = await Promise.all(wanted.map((held) => inspectHolding(connection, held)));
  const frozen = inspected.filter(({ isFrozen }) => isFrozen).map(({ asset }) => asset.id);
  const movable = inspected.filter(({ isFrozen }) => !isFrozen);
  const holdings: RelayHolding[] = movable.slice(0, ASSETS_PER_GROUP);
  const closes = close && holdings.length === assets.length;
  const microAlgos = closes
    ? amount
    : amount - minBalance + (close ? ACCOUNT_DEPOSIT * BigInt(holdings.length) : 0n);

  const stays = close ? ", so the relay is not closed" : "";
  const whyFrozen = `asset ${frozen.join(", ")} is frozen and cannot be moved${stays}. Ask its issuer to unfreeze it`;
  if (holdings.length === 0 && microAlgos <= 0n && !closes) {
    if (frozen.length > 0) throw new Refusal("AssetFrozen", whyFrozen);
    return undefined;
  }
  const build = (payer: Payer) => [
    ...holdings.flatMap(({ asset, needsOptIn }) => [
      ...(needsOptIn ? optIn(payer, asset.id) : []),
      call(payer, relay, close ? "opt_out" : "withdraw_asset", asset.id),
    ]),
    ...(closes || microAlgos > 0n ? [call(payer, relay, closes ? "close" : "withdraw")] : []),
  ];
  const locks = ACCOUNT_DEPOSIT * BigInt(holdings.filter(({ needsOptIn }) => needsOptIn).length);
  const warnings = [
    frozen.length > 0 && problem("AssetFrozen", whyFrozen),
    movable.length > holdings.length &&
      problem(
        "MoreToWithdraw",
        `one group moves ${ASSETS_PER_GROUP} assets${stays}. Withdraw again for the rest`,
      ),
  ];
  return {
    microAlgos,
    holdings,
    closes,
    locks,
    ...(await planGroup(connection, build, { locks, warnings })),
  };
}

async function openRelay(options: RelayOptions) {
  const connection = await connect(options);
  const relay = BigInt(options.relay);
  const flaw = whyNotOwnRelay(relay, await findApp(connection.algod, relay), senderOf(connection));
  if (flaw) throw new Refusal("NotOwnRelay", flaw, { relay });
  return { connection, relay, address: getApplicationAddress(relay).toString() };
}

/** An empty holding can always be given up, even if its asset is frozen or destroyed. */
async function inspectHolding(
  connection: Connection,
  held: { assetId: bigint; amount: bigint; isFrozen: boolean },
) {
  const { assetId: id, amount: units } = held;
  const [asset = { id, decimals: 0, symbol: `units (asset ${id})` }, own] = await Promise.all([
    findAsset(connection, id),
    findHolding(connection.algod, senderOf(connection), id),
  ]);
  const isFrozen = units > 0n && (held.isFrozen || own?.isFrozen === true);
  return { asset, units, needsOptIn: units > 0n && !own, isFrozen };
}

function deposit(payer: Payer, relay: bigint): Transaction {
  const receiver = getApplicationAddress(relay);
  return makePaymentTxnWithSuggestedParamsFromObject({ ...payer, receiver, amount: ACCOUNT_DEPOSIT });
}

/** Each of these methods sends one inner transaction, whose fee the call pays. */
function call(payer: Payer, relay: bigint, method: string, asset?: bigint): Transaction {
  const assets = asset === undefined ? [] : [asset];
  const transaction = makeApplicationCallTxnFromObject({
    ...payer,
    appIndex: relay,
    onComplete: method === "close" ? OnApplicationComplete.DeleteApplicationOC : OnApplicationComplete.NoOpOC,
    appArgs: [RELAY_CONTRACT.getMethodByName(method).getSelector(), ...assets.map(encodeUint64)],
    foreignAssets: assets,
  });
  transaction.fee += BigInt(payer.suggestedParams.minFee);
  return transaction;
}
