import { Buffer } from "node:buffer";
import type { Member } from "./admission.ts";
import { type Applied, unapplied } from "./applied.ts";
import { callApp } from "./apps.ts";
import type { Group } from "./call.ts";
import { goDump, inWords, NotModelled, Refusal } from "./errors.ts";
import { type Genesis, MIN_FEE, OPCODES_PER_APP_CALL } from "./protocol.ts";
import { References, type Unnamed } from "./references.ts";
import { minBalance, State } from "./state.ts";
import { createAsset, debit, freezeAsset, pay, transferAsset } from "./transfers.ts";

/** The leniencies of a simulation. */
interface Leniency {
  unnamed?: Unnamed;
  extraOpcodes?: number;
  fixSigners?: boolean;
}

/** One group, tried in one round on a draft of the ledger. Its members pool fees, opcodes and references. */
export class Evaluation implements Group {
  readonly state: State;
  readonly round: bigint;
  readonly references: References;
  readonly results: (Applied & Member)[];
  /** `app-budget-added`. algod counts 700 for every inner transaction, though only app calls add any. */
  opcodesReported: number;
  opcodesLeft: number;
  /** What the group has paid beyond the minimum, and so has left for inner transactions. */
  #feeCredit: bigint;
  readonly #leniency: Leniency;

  constructor(group: Member[], base: State, round: bigint, leniency: Leniency = {}) {
    const transactions = group.map(({ signed }) => signed.txn);
    const appCalls = transactions.filter(({ applicationCall }) => applicationCall).length;
    this.state = new State(base);
    this.round = round;
    this.references = new References(transactions, leniency.unnamed);
    this.results = group.map(({ id, signed }) => ({ id, ...unapplied(signed) }));
    this.opcodesLeft = appCalls * OPCODES_PER_APP_CALL + (leniency.extraOpcodes ?? 0);
    this.opcodesReported = this.opcodesLeft;
    this.#feeCredit = transactions.reduce((credit, { fee }) => credit + fee - MIN_FEE, 0n);
    this.#leniency = leniency;
  }

  /** Takes an inner transaction's fee from the pool, and adds the opcodes that it brings. */
  admitInner({ isAppCall }: { isAppCall: boolean }): void {
    const shortfall = MIN_FEE - (this.#feeCredit > 0n ? this.#feeCredit : 0n);
    if (shortfall > 0n) {
      throw new Refusal(
        `group fee 0.0A too small (needs ${inWords(shortfall)} more) ${goDump("SignedTxnWithAD")}`,
      );
    }
    this.#feeCredit -= MIN_FEE;
    // A simulation's extra budget is granted anew with each inner transaction.
    const { extraOpcodes = 0 } = this.#leniency;
    this.opcodesLeft += extraOpcodes + (isAppCall ? OPCODES_PER_APP_CALL : 0);
    this.opcodesReported += extraOpcodes + OPCODES_PER_APP_CALL;
  }

  /** Throws a `Refusal`, or leaves the group's effects in `state`, ready to commit. */
  run(genesis: Genesis): void {
    for (const [index, member] of this.results.entries()) {
      try {
        this.#checkAlive(member, genesis);
        this.#takeIdAndLease(member);
        this.#applyMember(member, index);
      } catch (error) {
        throw error instanceof Refusal ? error.within(index, error.message) : error;
      }
    }
    this.#checkFees();
  }

  /** `callers` are the apps on the stack, for an inner transaction. */
  apply(applied: Applied, groupIndex: number, callers: bigint[] = []): void {
    const { txn } = applied.signed;
    const sender = String(txn.sender);
    this.state.transactionCount += 1n;
    debit(this.state, sender, txn.fee);
    if (txn.rekeyTo) {
      const authAddress = txn.rekeyTo.equals(txn.sender) ? undefined : String(txn.rekeyTo);
      this.state.changeAccount(sender, () => ({ authAddress }));
    }
    if (txn.payment) pay(this.state, sender, txn.payment);
    else if (txn.applicationCall)
      callApp({ evaluation: this, applied, sender, groupIndex, callers }, txn.applicationCall);
    else if (txn.assetTransfer) transferAsset(this.state, sender, txn.assetTransfer);
    else if (txn.assetConfig) applied.createdAsset = createAsset(this.state, sender, txn.assetConfig);
    else if (txn.assetFreeze) freezeAsset(this.state, sender, txn.assetFreeze);
    else throw new NotModelled(`${txn.type} transactions`);
  }

  #checkAlive({ signed: { txn } }: Member, genesis: Genesis): void {
    if (this.round < txn.firstValid || this.round > txn.lastValid) {
      throw new Refusal(`txn dead: round ${this.round} outside of ${txn.firstValid}--${txn.lastValid}`);
    }
    if (txn.genesisID && txn.genesisID !== genesis.id) {
      throw new Refusal(`tx.GenesisID <${txn.genesisID}> does not match expected <${genesis.id}>`);
    }
    if (!txn.genesisHash || !genesis.hash.equals(txn.genesisHash)) {
      throw new Refusal("tx.GenesisHash does not match expected");
    }
  }

  #takeIdAndLease({ id, signed: { txn } }: Member): void {
    if (this.state.taken.get(id)) throw new Refusal(`transaction already in ledger: ${id}`);
    this.state.taken.set(id, txn.lastValid);
    if (!txn.lease) return;
    const lease = `(${txn.sender}, ${Buffer.from(txn.lease).toString("base64")})`;
    if ((this.state.taken.get(lease) ?? 0n) >= this.round) {
      throw new Refusal(`transaction ${id} using an overlapping lease (sender, lease):${lease}`);
    }
    this.state.taken.set(lease, txn.lastValid);
  }

  #applyMember(member: Applied & Member, index: number): void {
    try {
      this.#checkSigner(member);
      this.apply(member, index);
      this.#checkMinBalances();
    } catch (error) {
      if (error instanceof Refusal) error.message = `transaction ${member.id}: ${error.message}`;
      throw error;
    }
  }

  #checkSigner(member: Applied): void {
    const { txn, sgnr, sig } = member.signed;
    const sender = String(txn.sender);
    const rightful = this.state.account(sender).authAddress ?? sender;
    const actual = sgnr?.toString() ?? sender;
    if (actual === rightful) return;
    if (this.#leniency.fixSigners && !sig) member.fixedSigner = rightful;
    else
      throw new Refusal(
        `should have been authorized by ${rightful} but was actually authorized by ${actual}`,
      );
  }

  #checkFees(): void {
    if (this.#feeCredit >= 0n) return;
    const { length } = this.results;
    const needed = MIN_FEE * BigInt(length);
    const sum = `usage=${length.toFixed(6)} * base=${inWords(MIN_FEE)}`;
    const message = `txgroup with ${inWords(needed + this.#feeCredit)} fees is less than ${inWords(needed)} (${sum})`;
    throw new Refusal(message).within(length - 1, message);
  }

  #checkMinBalances(): void {
    for (const [address, account] of this.state.accounts.changes) {
      if (!account || Object.values(account).every((value) => !value)) continue;
      const least = minBalance(account);
      if (account.amount >= least) continue;
      throw new Refusal(
        `account ${address} balance ${account.amount} below min ${least} (${account.holdings} assets)`,
      );
    }
  }
}
