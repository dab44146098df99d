import {
  Application,
  Asset,
  abimethod,
  assert,
  Bytes,
  Contract,
  contract,
  Global,
  itxn,
  op,
  Txn,
  type uint64,
} from "@algorandfoundation/algorand-typescript";

/** `execute(uint64)uint64` */
const EXECUTE_SELECTOR = Bytes.fromHex("5b49cc5c");

/**
 * Lets a keeper land an Arcron `execute` in the very round in which it falls due.
 *
 * A pool tries a transaction in the round before the one that it lands in, so it refuses a plain `execute` until
 * the due round is too near. `run` passes that trial by doing nothing, and executes when its block is made.
 *
 * Trust:
 * - Every method is for the app's creator alone, and pays only the creator. The program cannot be replaced.
 * - The app account needs its own 0.1 ALGO, and as much again for each asset. `close` returns it all.
 * - Callers pay every inner fee.
 */
@contract({ avmVersion: 11 })
export class Relay extends Contract {
  /** Executes an upkeep and passes its fee on. A bonus stays here until it is withdrawn. */
  run(registry: uint64, upkeep_id: uint64, due_round: uint64): void {
    assertOwner();
    // A call that is sent sooner than this would land too early and pay its fee for nothing.
    assert(Global.round + 1 >= due_round, "Too early");
    if (Global.round < due_round) return;

    const before = Global.currentApplicationAddress.balance;
    itxn
      .applicationCall({ appId: Application(registry), appArgs: [EXECUTE_SELECTOR, op.itob(upkeep_id)] })
      .submit();
    itxn
      .payment({ receiver: Txn.sender, amount: Global.currentApplicationAddress.balance - before })
      .submit();
  }

  /** Lets the relay receive bonuses in this asset. */
  opt_in(asset: uint64): void {
    assertOwner();
    itxn.assetTransfer({ xferAsset: Asset(asset), assetReceiver: Global.currentApplicationAddress }).submit();
  }

  /** Sends the owner every µALGO that the network does not lock. */
  withdraw(): void {
    assertOwner();
    const account = Global.currentApplicationAddress;
    itxn.payment({ receiver: Txn.sender, amount: account.balance - account.minBalance }).submit();
  }

  /** Sends the owner every unit of an asset. */
  withdraw_asset(asset: uint64): void {
    assertOwner();
    const assetAmount = Asset(asset).balance(Global.currentApplicationAddress);
    itxn.assetTransfer({ xferAsset: Asset(asset), assetReceiver: Txn.sender, assetAmount }).submit();
  }

  /** Sends the owner every unit of an asset, and frees the holding's deposit. */
  opt_out(asset: uint64): void {
    assertOwner();
    itxn
      .assetTransfer({ xferAsset: Asset(asset), assetReceiver: Txn.sender, assetCloseTo: Txn.sender })
      .submit();
  }

  /** Sends the owner the whole balance and deletes the app. The network refuses this while an asset is held. */
  @abimethod({ allowActions: "DeleteApplication" })
  close(): void {
    assertOwner();
    itxn.payment({ receiver: Txn.sender, closeRemainderTo: Txn.sender }).submit();
  }
}

function assertOwner(): void {
  assert(Txn.sender === Global.creatorAddress, "Not the relay's owner");
}
