import {
  type Account,
  Application,
  Asset,
  abimethod,
  type arc4,
  assert,
  BoxMap,
  type bytes,
  Contract,
  clone,
  contract,
  Global,
  GlobalState,
  type gtxn,
  itxn,
  itxnCompose,
  op,
  TransactionType,
  Txn,
  Uint64,
  type uint64,
} from "@algorandfoundation/algorand-typescript";

const MIN_INTERVAL_ROUNDS: uint64 = 10;
const MIN_FEE: uint64 = 4_000;
/** Together these keep the escalation's product within 10^18, and so within a uint64. */
const MAX_INTERVAL_ROUNDS: uint64 = 1_000_000_000;
const MAX_FEE: uint64 = 1_000_000_000;
const MAX_CALL_ARGS: uint64 = 3;
const MAX_CALL_ARGS_BYTES: uint64 = 1_024;
/** The other policy, 0, is CATCH_UP: it replays every missed occurrence. */
const SKIP_AHEAD: uint64 = 1;
/** What the network locks for a box: 2,500, and 400 a byte of its 9-byte name and 130-byte head. */
const BOX_DEPOSIT: uint64 = 58_100;
const BOX_DEPOSIT_PER_BYTE: uint64 = 400;
const HOLDING_DEPOSIT: uint64 = 100_000;

/** A box's value. The order of the fields is the wire format that keepers decode. */
type Upkeep = {
  creator: Account;
  target_app: uint64;
  call_args: arc4.DynamicArray<arc4.DynamicBytes>;
  interval_rounds: uint64;
  next_execution_round: uint64;
  fee_per_execution: uint64;
  balance: uint64;
  times_executed: uint64;
  policy: uint64;
  fee_cap: uint64;
  last_serviced_round: uint64;
  fee_asset: uint64;
  asset_fee: uint64;
  asset_balance: uint64;
};

/**
 * Anyone escrows a recurring call; anyone makes it when due, and is paid from the escrow.
 * It speaks Arcron's protocol. Amounts are in µALGO, and callers pay every inner fee.
 *
 * Trust:
 * - Until `freeze`, the app's creator can replace this program and take every escrow.
 * - The app account needs its own 0.1 ALGO, or the last payouts fail.
 * - An asset's issuer can freeze or claw back bonuses, which are pooled across upkeeps.
 *   That forfeits bonuses. It blocks no refund, and an execution only if the target does it during its call.
 *   The issuer can also credit an upkeep with pooled units, by passing a clawback to `top_up_asset`.
 * - Every upkeep calls as the app account, so a target must not treat that sender as privileged.
 *   A keeper chooses when a due call is made, and can put its own transactions around it in one group.
 */
@contract({ avmVersion: 11 })
export class Registry extends Contract {
  nextUpkeepId = GlobalState<uint64>({ key: "next_upkeep_id", initialValue: 0 });
  frozen = GlobalState<uint64>({ key: "frozen", initialValue: 0 });
  upkeeps = BoxMap<uint64, Upkeep>({ keyPrefix: "u" });

  /** Escrows a recurring call, first due one interval from now. Returns its id. */
  register(
    mbr_payment: gtxn.PaymentTxn,
    funding_payment: gtxn.PaymentTxn,
    target_app: uint64,
    call_args: arc4.DynamicArray<arc4.DynamicBytes>,
    interval_rounds: uint64,
    fee_per_execution: uint64,
    policy: uint64,
    fee_cap: uint64,
    fee_asset: uint64,
    asset_fee: uint64,
  ): uint64 {
    assert(interval_rounds >= MIN_INTERVAL_ROUNDS, "Interval too short");
    assert(interval_rounds <= MAX_INTERVAL_ROUNDS, "Interval too long");
    assert(fee_per_execution >= MIN_FEE, "Fee too low");
    assert(fee_per_execution <= MAX_FEE, "Fee too high");
    assert(policy <= SKIP_AHEAD, "Unknown policy");
    assert(fee_cap === 0 || fee_cap >= fee_per_execution, "Cap below the fee");
    assert(fee_cap <= MAX_FEE, "Cap too high");
    assert(fee_asset === 0 || asset_fee > 0, "Bonus of zero");
    assert(call_args.length > 0 && call_args.length <= MAX_CALL_ARGS, "Wrong number of call arguments");
    assert(call_args.bytes.length <= MAX_CALL_ARGS_BYTES, "Call arguments too long");

    // These are the checks of `assertPaidByCaller`, in Arcron's order, so that the same one fails first.
    assert(mbr_payment.receiver === Global.currentApplicationAddress, "Wrong receiver");
    assert(mbr_payment.sender === Txn.sender, "Wrong sender");
    assert(funding_payment.sender === Txn.sender, "Wrong sender");
    assertNoRekeyOrClose(mbr_payment);
    assert(mbr_payment.amount >= depositFor(call_args.bytes), "Deposit too small");
    assert(funding_payment.receiver === Global.currentApplicationAddress, "Wrong receiver");
    assertNoRekeyOrClose(funding_payment);
    assert(funding_payment.amount >= max(fee_per_execution, fee_cap), "Funding below one execution");

    const id = this.nextUpkeepId.value;
    this.upkeeps(id).value = {
      creator: Txn.sender,
      target_app,
      call_args: clone(call_args),
      interval_rounds,
      next_execution_round: Global.round + interval_rounds,
      fee_per_execution,
      balance: funding_payment.amount,
      times_executed: 0,
      policy,
      fee_cap,
      last_serviced_round: Global.round,
      fee_asset,
      asset_fee,
      asset_balance: 0,
    };
    this.nextUpkeepId.value = id + 1;
    return id;
  }

  /** Makes a due call and pays the caller. Returns the round in which it is next due. */
  execute(upkeep_id: uint64): uint64 {
    const upkeep = this.load(upkeep_id);
    assert(Global.round >= upkeep.next_execution_round, "Not due");
    const fee = effectiveFee(upkeep);
    assert(upkeep.balance >= fee, "Escrow below the fee");
    const paysBonus =
      upkeep.fee_asset > 0 &&
      upkeep.asset_balance >= upkeep.asset_fee &&
      payableUnits(upkeep.fee_asset) >= upkeep.asset_fee;

    upkeep.next_execution_round = followingRound(upkeep);
    upkeep.balance -= fee;
    upkeep.times_executed += 1;
    upkeep.last_serviced_round = Global.round;
    if (paysBonus) upkeep.asset_balance -= upkeep.asset_fee;
    this.upkeeps(upkeep_id).value = clone(upkeep);

    itxnCompose.begin({ type: TransactionType.ApplicationCall, appId: Application(upkeep.target_app) });
    for (const arg of upkeep.call_args) op.ITxnCreate.setApplicationArgs(arg.native);
    itxnCompose.submit();
    itxn.payment({ receiver: Txn.sender, amount: fee }).submit();
    if (paysBonus) sendAsset(upkeep.fee_asset, Txn.sender, upkeep.asset_fee);
    return upkeep.next_execution_round;
  }

  /** Adds to anyone's escrow. Returns its balance. */
  top_up(upkeep_id: uint64, funding_payment: gtxn.PaymentTxn): uint64 {
    assertPaidByCaller(funding_payment);
    assert(funding_payment.amount > 0, "Top-up of zero");
    const upkeep = this.load(upkeep_id);
    upkeep.balance += funding_payment.amount;
    this.upkeeps(upkeep_id).value = clone(upkeep);
    return upkeep.balance;
  }

  /** Deletes an upkeep, and refunds what it can of the bonuses. Returns the µALGO refunded. */
  cancel(upkeep_id: uint64): uint64 {
    const upkeep = this.load(upkeep_id);
    assert(Txn.sender === upkeep.creator, "Not the upkeep's creator");
    const refund: uint64 = upkeep.balance + depositFor(upkeep.call_args.bytes);
    this.upkeeps(upkeep_id).delete();

    itxn.payment({ receiver: Txn.sender, amount: refund }).submit();
    if (upkeep.asset_balance > 0) {
      const units = min(upkeep.asset_balance, payableUnits(upkeep.fee_asset));
      if (units > 0) sendAsset(upkeep.fee_asset, Txn.sender, units);
    }
    return refund;
  }

  /** Lets the registry hold an upkeep's bonus asset. The deposit is never refunded, even on a repeat. */
  opt_in_asset(mbr_payment: gtxn.PaymentTxn, upkeep_id: uint64, asset: uint64): uint64 {
    const upkeep = this.load(upkeep_id);
    assert(asset === upkeep.fee_asset, "Not the upkeep's asset");
    assertPaidByCaller(mbr_payment);
    assert(mbr_payment.amount >= HOLDING_DEPOSIT, "Deposit too small");
    sendAsset(asset, Global.currentApplicationAddress, 0);
    return HOLDING_DEPOSIT;
  }

  /** Adds to anyone's bonus escrow. Returns its balance. */
  top_up_asset(upkeep_id: uint64, asset_funding: gtxn.AssetTransferTxn): uint64 {
    const upkeep = this.load(upkeep_id);
    assert(asset_funding.assetReceiver === Global.currentApplicationAddress, "Wrong receiver");
    assert(asset_funding.sender === Txn.sender, "Wrong sender");
    assert(asset_funding.rekeyTo === Global.zeroAddress, "Payment rekeys");
    assert(asset_funding.assetCloseTo === Global.zeroAddress, "Payment closes");
    assert(asset_funding.xferAsset.id === upkeep.fee_asset, "Not the upkeep's asset");
    upkeep.asset_balance += asset_funding.assetAmount;
    this.upkeeps(upkeep_id).value = clone(upkeep);
    return upkeep.asset_balance;
  }

  /** Gives up `update`, for good. */
  freeze(): void {
    this.assertCreatorOfUnfrozenApp();
    this.frozen.value = 1;
  }

  @abimethod({ allowActions: "UpdateApplication" })
  update(): void {
    this.assertCreatorOfUnfrozenApp();
  }

  private assertCreatorOfUnfrozenApp(): void {
    assert(Txn.sender === Global.creatorAddress, "Not the registry's creator");
    assert(this.frozen.value === 0, "Registry is frozen");
  }

  private load(id: uint64): Upkeep {
    assert(this.upkeeps(id).exists, "Upkeep not found");
    return this.upkeeps(id).value;
  }
}

/** Climbs from the base fee to the cap during the second interval since the last run. */
function effectiveFee(upkeep: Readonly<Upkeep>): uint64 {
  const base = upkeep.fee_per_execution;
  const isBacklog = upkeep.next_execution_round <= upkeep.last_serviced_round;
  if (upkeep.fee_cap <= base || isBacklog) return base;
  const interval = upkeep.interval_rounds;
  const waited: uint64 = Global.round - upkeep.last_serviced_round;
  const excess = waited > interval ? min(waited - interval, interval) : Uint64(0);
  const fee: uint64 = base + ((upkeep.fee_cap - base) * excess) / interval;
  // An escrow that could pay on time must not become unrunnable by being late.
  return upkeep.balance < fee ? base : fee;
}

function followingRound(upkeep: Readonly<Upkeep>): uint64 {
  const due = upkeep.next_execution_round;
  const interval = upkeep.interval_rounds;
  const skipped: uint64 = upkeep.policy === SKIP_AHEAD ? (Global.round - due) / interval : 0;
  return due + (skipped + 1) * interval;
}

/** How much of an asset could go to the caller without the transfer failing. */
function payableUnits(assetId: uint64): uint64 {
  const asset = Asset(assetId);
  const [callerFrozen, callerOptedIn] = op.AssetHolding.assetFrozen(Txn.sender, asset);
  if (!callerOptedIn) return 0;
  // Without a holding, both of these read as zero.
  const [held] = op.AssetHolding.assetBalance(Global.currentApplicationAddress, asset);
  const [appFrozen] = op.AssetHolding.assetFrozen(Global.currentApplicationAddress, asset);
  return appFrozen || callerFrozen ? 0 : held;
}

function sendAsset(assetId: uint64, receiver: Account, units: uint64): void {
  itxn.assetTransfer({ xferAsset: Asset(assetId), assetReceiver: receiver, assetAmount: units }).submit();
}

function assertPaidByCaller(payment: gtxn.PaymentTxn): void {
  assert(payment.receiver === Global.currentApplicationAddress, "Wrong receiver");
  assert(payment.sender === Txn.sender, "Wrong sender");
  assertNoRekeyOrClose(payment);
}

function assertNoRekeyOrClose(payment: gtxn.PaymentTxn): void {
  assert(payment.rekeyTo === Global.zeroAddress, "Payment rekeys");
  assert(payment.closeRemainderTo === Global.zeroAddress, "Payment closes");
}

function depositFor(encodedCallArgs: bytes): uint64 {
  return BOX_DEPOSIT + BOX_DEPOSIT_PER_BYTE * encodedCallArgs.length;
}

function min(a: uint64, b: uint64): uint64 {
  return a < b ? a : b;
}

function max(a: uint64, b: uint64): uint64 {
  return a > b ? a : b;
}
