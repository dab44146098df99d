import * as algosdk from "algosdk";
import * as client from "../clients/algorand/transactions.ts";
import { type Account, AlgorandNode, type Confirmed, generateAccount } from "./algorand-node.ts";

export const ALGO = 1_000_000n;

/** ALGO and assets on a local chain. */
export class AlgorandAccounts extends AlgorandNode {
  async fund(receiver: string, amount: bigint): Promise<void> {
    await this.send([
      algosdk.makePaymentTxnWithSuggestedParamsFromObject({ ...(await this.payer()), receiver, amount }),
    ]);
  }

  async newAccount(microAlgos = 100n * ALGO): Promise<Account> {
    const account = generateAccount();
    await this.fund(account.address, microAlgos);
    return account;
  }

  async balance(address: string): Promise<bigint> {
    return (await this.algod.accountInformation(address).exclude("all").do()).amount;
  }

  /** Returns undefined unless the account has opted in. */
  async units(address: string, asset: bigint): Promise<bigint | undefined> {
    return (await orUndefined(this.algod.accountAssetInformation(address, asset).do()))?.assetHolding?.amount;
  }

  /** The funder holds the whole supply, and may freeze it and claw it back. */
  async createAsset({ unitName = "BONUS", decimals = 0, total = 10n ** 12n } = {}): Promise<bigint> {
    const roles = { freeze: this.funder.address, clawback: this.funder.address };
    const asset = { ...(await this.payer()), ...roles, unitName, decimals, total, defaultFrozen: false };
    return createdId(await this.send([algosdk.makeAssetCreateTxnWithSuggestedParamsFromObject(asset)]));
  }

  async optIn(account: Account, asset: bigint): Promise<void> {
    await this.send(client.optIn(await this.payer(account), asset), account);
  }

  /** Sends units from the funder, or claws them back from `assetSender`. */
  async sendAsset(assetIndex: bigint, receiver: string, amount: bigint, assetSender?: string): Promise<void> {
    const transfer = { ...(await this.payer()), assetIndex, receiver, amount, assetSender };
    await this.send([algosdk.makeAssetTransferTxnWithSuggestedParamsFromObject(transfer)]);
  }

  async freezeAsset(assetIndex: bigint, freezeTarget: string, frozen = true): Promise<void> {
    const order = { ...(await this.payer()), assetIndex, freezeTarget, frozen };
    await this.send([algosdk.makeAssetFreezeTxnWithSuggestedParamsFromObject(order)]);
  }
}

export function createdId({ applicationIndex, assetIndex }: Confirmed): bigint {
  return applicationIndex ?? assetIndex ?? 0n;
}

export async function orUndefined<Found>(request: Promise<Found>): Promise<Found | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof Error && "status" in error && error.status === 404) return undefined;
    throw error;
  }
}
