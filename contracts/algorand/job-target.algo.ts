import {
  Application,
  Asset,
  arc4,
  assert,
  Bytes,
  baremethod,
  Contract,
  contract,
  emit,
  ensureBudget,
  Global,
  GlobalState,
  type gtxn,
  itxn,
  log,
  op,
  Txn,
  type uint64,
  urange,
} from "@algorandfoundation/algorand-typescript";

/** How far behind its first valid round a call reads, as a staking pool does to measure the time of a round. */
const ROUNDS_BACK: uint64 = 11;
const OPCODES_FOR_AN_EPOCH: uint64 = 2_500;
const RENEWAL_PRICE: uint64 = 250_000;

type Opened = { id: uint64; who: arc4.Address };
type Noted = { text: string; amounts: uint64[] };

/** The calls that contracts in the wild ask of a job, for tests. Each that does work adds one to `count`. */
@contract({ avmVersion: 11 })
export class JobTarget extends Contract {
  count = GlobalState<uint64>({ initialValue: 0 });
  /** The sum of all payments, deposits and answered ids. */
  total = GlobalState<uint64>({ initialValue: 0 });
  epoch = GlobalState<uint64>({ initialValue: 0 });
  closed = GlobalState<boolean>({ initialValue: false });

  /** Also takes the plain word "sync" for a first argument, as an app from before ARC-4 would. */
  override approvalProgram(): boolean {
    if (Txn.numAppArgs === 0 || Txn.applicationArgs(0) !== Bytes("sync")) return super.approvalProgram();
    this.add(Txn.numAppArgs > 1 ? op.btoi(Txn.applicationArgs(1)) : 0);
    return true;
  }

  @baremethod({ onCreate: "allow" })
  bare(): void {
    if (Txn.applicationId.id !== 0) this.add(0);
  }

  /** Fails unless the transaction's validity window leaves that block readable. */
  read_past_block(): void {
    log(op.Block.blkTimestamp(Txn.firstValid - ROUNDS_BACK));
    this.add(0);
  }

  /** Buys opcodes with inner calls, which the caller's fee must cover. */
  ensure_budget(opcodes: uint64): void {
    ensureBudget(opcodes);
    this.add(0);
  }

  /** A staking pool's payout: it runs once an epoch, and no view says when it is due. */
  update_epoch(epochRounds: uint64): void {
    const epoch: uint64 = Global.round / epochRounds;
    assert(epoch > this.epoch.value, "already paid in this epoch");
    this.epoch.value = epoch;
    ensureBudget(OPCODES_FOR_AN_EPOCH);
    this.read_past_block();
  }

  /** A name's renewal. */
  renew(payment: gtxn.PaymentTxn): void {
    assert(payment.receiver === Global.currentApplicationAddress, "pay the app");
    assert(payment.amount >= RENEWAL_PRICE, "the price is 0.25 ALGO");
    this.add(payment.amount);
  }

  opt_in(asset: uint64): void {
    itxn.assetTransfer({ xferAsset: Asset(asset), assetReceiver: Global.currentApplicationAddress }).submit();
  }

  deposit(times: uint64, transfer: gtxn.AssetTransferTxn): void {
    assert(transfer.assetReceiver === Global.currentApplicationAddress, "pay the app");
    this.add(times * transfer.assetAmount);
  }

  set_closed(closed: boolean): void {
    this.closed.value = closed;
  }

  withdraw(): void {
    assert(!this.closed.value, "vault is closed");
    this.add(0);
  }

  /** Emits an event for each of `events` ids, counting up from `firstId`. */
  open(firstId: uint64, events: uint64, who: arc4.Address): void {
    for (const offset of urange(events)) emit<Opened>({ id: firstId + offset, who });
  }

  /** Has another of these apps emit the event, from an inner transaction. */
  open_through(app: uint64, id: uint64, who: arc4.Address): void {
    const appArgs = [arc4.methodSelector(JobTarget.prototype.open), op.itob(id), op.itob(1), who] as const;
    itxn.applicationCall({ appId: Application(app), appArgs }).submit();
  }

  note(text: string, amounts: uint64[]): void {
    emit<Noted>({ text, amounts: [...amounts] });
  }

  answer(id: uint64): void {
    this.add(id);
  }

  private add(amount: uint64): void {
    this.count.value += 1;
    this.total.value += amount;
  }
}
