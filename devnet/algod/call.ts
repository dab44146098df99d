import { Buffer } from "node:buffer";
import {
  type ApplicationTransactionFields,
  OnApplicationComplete,
  SignedTransaction,
  Transaction,
  type TransactionParams,
  TransactionType,
} from "algosdk";
import { type Applied, unapplied } from "./applied.ts";
import { Refusal } from "./errors.ts";
import { MAX_LOG_BYTES, MAX_VALID_ROUNDS } from "./protocol.ts";
import type { References } from "./references.ts";
import { type App, appAddress, boxKey, type Holding, minBalance, pairKey, type State } from "./state.ts";

/** Version 6, `pushint 1`. */
const APPROVE = Uint8Array.of(0x06, 0x81, 0x01);

/** What a contract does, written out by hand in place of its TEAL. */
export interface Program {
  run(call: Call): void;
  /** Where the real bytecode fails with this assertion's message. */
  pcOf(message: string): number;
}

/** What a program needs of the group that is being evaluated. */
export interface Group {
  readonly state: State;
  readonly round: bigint;
  readonly references: References;
  readonly results: Applied[];
  opcodesLeft: number;
  admitInner(inner: { isAppCall: boolean }): void;
  apply(applied: Applied, groupIndex: number, callers: bigint[]): void;
}

export interface Frame {
  evaluation: Group;
  applied: Applied;
  sender: string;
  groupIndex: number;
  /** The apps on the stack, outermost first. */
  callers: bigint[];
}

/** A program's view of the chain while it runs. It checks what the AVM would: references, budget and fees. */
export class Call {
  readonly appId: bigint;
  readonly address: string;
  readonly sender: string;
  readonly round: bigint;
  readonly fields: ApplicationTransactionFields;
  readonly #frame: Frame;
  readonly #evaluation: Group;
  readonly #program: Program;
  #failure = { pc: 0, opcodes: "" };

  constructor(frame: Frame, appId: bigint, fields: ApplicationTransactionFields, program: Program) {
    this.appId = appId;
    this.address = appAddress(appId);
    this.sender = frame.sender;
    this.round = frame.evaluation.round;
    this.fields = fields;
    this.#frame = frame;
    this.#evaluation = frame.evaluation;
    this.#program = program;
  }

  get firstValid(): bigint {
    return this.#frame.applied.signed.txn.firstValid;
  }

  get opcodesLeft(): number {
    return this.#evaluation.opcodesLeft;
  }

  run(): void {
    try {
      this.#program.run(this);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { pc, opcodes } = this.#failure;
      error.message = `logic eval error: ${error.message}. Details: app=${this.appId}, pc=${pc}, opcodes=${opcodes}`;
      const place = { "app-index": this.appId, "group-index": this.#frame.groupIndex, pc };
      error.data = { ...place, "eval-states": [{}], ...error.data };
      throw error;
    }
  }

  /** `opcodes` is the disassembly that algod would quote. */
  assert(condition: unknown, message: string, opcodes = "assert"): asserts condition {
    if (condition) return;
    this.#failure = { pc: this.#program.pcOf(message), opcodes };
    throw new Refusal(`assert failed pc=${this.#failure.pc}`);
  }

  err(message = ""): never {
    this.#failure = { pc: this.#program.pcOf(message), opcodes: "err" };
    throw new Refusal("err opcode executed");
  }

  spend(opcodes: number): void {
    const spent = Math.min(opcodes, this.#evaluation.opcodesLeft);
    this.#evaluation.opcodesLeft -= spent;
    this.#frame.applied.opcodes += spent;
    if (spent < opcodes) throw new Refusal("dynamic cost budget exceeded");
  }

  log(...parts: Uint8Array[]): void {
    const { logs } = this.#frame.applied;
    const bytes = Buffer.concat([...logs, ...parts]).length;
    if (bytes > MAX_LOG_BYTES)
      throw new Refusal(`program logs too large. ${bytes} bytes >  ${MAX_LOG_BYTES} bytes limit`);
    logs.push(Buffer.concat(parts));
  }

  /** A program may read the blocks before its first valid round that are at most 1,001 before its last. */
  readBlock(round: bigint): void {
    const { firstValid, lastValid } = this.#frame.applied.signed.txn;
    const oldest = lastValid > MAX_VALID_ROUNDS + 1n ? lastValid - MAX_VALID_ROUNDS - 1n : 1n;
    if (round < oldest || round >= firstValid)
      throw new Refusal(`round ${round} is not available. It's outside [${oldest}-${firstValid - 1n}]`);
  }

  /** The member of the group this many places before the call. */
  before(places: number): Transaction {
    const { callers, groupIndex } = this.#frame;
    const member = callers.length === 0 && this.#evaluation.results[groupIndex - places];
    if (!member) throw new Refusal("- would result negative");
    return member.signed.txn;
  }

  app(id = this.appId): Readonly<App> | undefined {
    if (id !== this.appId) this.#evaluation.references.needApp(id);
    return this.#evaluation.state.apps.get(id);
  }

  uint(key: string, appId = this.appId): bigint {
    const value = this.app(appId)?.globals[key];
    return typeof value === "bigint" ? value : 0n;
  }

  setGlobals(values: App["globals"]): void {
    const app = this.app();
    if (app) this.#evaluation.state.apps.set(this.appId, { ...app, globals: { ...app.globals, ...values } });
  }

  box(name: Uint8Array): Buffer | undefined {
    const value = this.#evaluation.state.boxes.get(boxKey(this.appId, name));
    this.#evaluation.references.needBox(this.appId, name, value?.length ?? 0);
    return value && Buffer.from(value);
  }

  setBox(name: Uint8Array, value: Buffer | undefined): void {
    this.#evaluation.references.needBox(this.appId, name, value?.length ?? 0);
    this.#evaluation.state.setBox(this.appId, name, value);
  }

  balance(address: string): bigint {
    this.#evaluation.references.needAccount(address);
    return this.#evaluation.state.account(address).amount;
  }

  /** What the network locks in the app's own account. */
  minBalance(): bigint {
    return minBalance(this.#evaluation.state.account(this.address));
  }

  touchLocals(address: string, appId: bigint): void {
    this.#evaluation.references.needLocals(address, appId);
  }

  holding(address: string, asset: bigint): Holding | undefined {
    this.#evaluation.references.needHolding(address, asset);
    return this.#evaluation.state.holdings.get(pairKey(address, asset));
  }

  pay(receiver: string, amount: bigint, { closes = false } = {}): void {
    const closeRemainderTo = closes ? receiver : undefined;
    this.#submit({ type: TransactionType.pay, paymentParams: { receiver, amount, closeRemainderTo } });
  }

  sendAsset(receiver: string, assetIndex: bigint, amount: bigint, { closes = false } = {}): void {
    for (const holder of [this.address, receiver]) this.holding(holder, assetIndex);
    const assetTransferParams = {
      receiver,
      assetIndex,
      amount,
      closeRemainderTo: closes ? receiver : undefined,
    };
    this.#submit({ type: TransactionType.axfer, assetTransferParams });
  }

  callApp(appIndex: bigint, appArgs: Uint8Array[]): void {
    if (appIndex === this.appId) throw new Refusal("attempt to self-call");
    if (this.#frame.callers.includes(appIndex)) throw new Refusal(`attempt to re-enter ${appIndex}`);
    if (appIndex === 0n) throw new Refusal("unavailable App 0");
    if (!this.app(appIndex)) throw new Refusal(`app ${appIndex} does not exist`);
    const onComplete = OnApplicationComplete.NoOpOC;
    this.#submit({ type: TransactionType.appl, appCallParams: { appIndex, appArgs, onComplete } });
  }

  /** Adds one app call's opcodes to the group. */
  createAndDeleteApp(): void {
    const onComplete = OnApplicationComplete.DeleteApplicationOC;
    const appCallParams = { appIndex: 0, onComplete, approvalProgram: APPROVE, clearProgram: APPROVE };
    this.#submit({ type: TransactionType.appl, appCallParams });
  }

  #submit(fields: Omit<TransactionParams, "sender" | "suggestedParams">): void {
    const { applied, callers } = this.#frame;
    this.#evaluation.admitInner({ isAppCall: fields.type === TransactionType.appl });

    const { firstValid, lastValid } = applied.signed.txn;
    const suggestedParams = { flatFee: true, fee: 0, minFee: 0, firstValid, lastValid };
    const txn = new Transaction({ ...fields, sender: this.address, suggestedParams });
    const inner = unapplied(new SignedTransaction({ txn }));
    const index = applied.inners.push(inner) - 1;
    try {
      this.#evaluation.apply(inner, 0, [...callers, this.appId]);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#failure.opcodes = "itxn_submit";
      const data = error.data && { "inner-attrs": error.data, "inner-msg": error.message };
      throw error.within(index, `inner tx 0 failed: ${error.message}`, data);
    }
  }
}
