import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { ABIMethod, ABIType, type ABIValue, encodeUint64 } from "algosdk";
import artifact from "../../../contracts/algorand/artifacts/JobTarget.arc56.json" with { type: "json" };
import type { Call } from "../call.ts";
import { type Model, paymentBefore, uint } from "./arc4.ts";

const OPEN = ABIMethod.fromSignature("open(uint64,uint64,address)void").getSelector();
/** What `ensureBudget` keeps in hand, and what each turn of its loop costs beside the inner call. */
const BUDGET_MARGIN = 10;
const OPCODES_PER_PURCHASE = 20;

export const jobTarget: Model = {
  artifact,
  initialGlobals: { count: 0n, total: 0n, epoch: 0n, closed: 0n },
  opcodes: { otherwise: 50 },
  unrouted(call, [word, amount]) {
    const isTaken = word === undefined || word.toString() === "sync";
    if (isTaken) add(call, amount ? BigInt(`0x0${amount.toString("hex")}`) : 0n);
    return isTaken;
  },
  methods: {
    read_past_block: readPastBlock,
    set_closed: (call, flag) => void call.setGlobals({ closed: BigInt(flag.readUInt8() >> 7) }),
    answer: (call, id) => add(call, uint(id)),
    opt_in: (call, asset) => void call.sendAsset(call.address, uint(asset), 0n),
    open_through: (call, app, id, who) => void call.callApp(uint(app), [OPEN, id, encodeUint64(1), who]),

    ensure_budget(call, opcodes) {
      ensureBudget(call, Number(uint(opcodes)));
      add(call, 0n);
    },

    update_epoch(call: Call, epochRounds) {
      const epoch = call.round / uint(epochRounds);
      call.assert(epoch > call.uint("epoch"), "already paid in this epoch");
      call.setGlobals({ epoch });
      ensureBudget(call, 2_500);
      readPastBlock(call);
    },

    renew(call: Call) {
      const { receiver, amount } = paymentBefore(call, 1).payment;
      call.assert(String(receiver) === call.address, "pay the app");
      call.assert(amount >= 250_000n, "the price is 0.25 ALGO");
      add(call, amount);
    },

    deposit(call: Call, times) {
      const transfer = call.before(1).assetTransfer;
      call.assert(transfer, "transaction type is axfer");
      call.assert(String(transfer.receiver) === call.address, "pay the app");
      add(call, uint(times) * transfer.amount);
    },

    withdraw(call: Call) {
      call.assert(call.uint("closed") === 0n, "vault is closed");
      add(call, 0n);
    },

    open(call, firstId, events, who) {
      for (let offset = 0n; offset < uint(events); offset++)
        emit(call, "Opened", "(uint64,address)", [uint(firstId) + offset, Uint8Array.from(who)]);
    },

    note(call, text, amounts) {
      const decode = (type: string, bytes: Buffer) => ABIType.from(type).decode(Uint8Array.from(bytes));
      emit(call, "Noted", "(string,uint64[])", [decode("string", text), decode("uint64[]", amounts)]);
    },
  },
};

function add(call: Call, amount: bigint): undefined {
  call.setGlobals({ count: call.uint("count") + 1n, total: call.uint("total") + amount });
}

function readPastBlock(call: Call): undefined {
  call.readBlock(call.firstValid - 11n);
  add(call, 0n);
}

function ensureBudget(call: Call, opcodes: number): void {
  while (call.opcodesLeft < opcodes + BUDGET_MARGIN) {
    call.spend(OPCODES_PER_PURCHASE);
    call.createAndDeleteApp();
  }
}

function emit(call: Call, name: string, types: string, values: ABIValue[]): undefined {
  const selector = createHash("sha512-256")
    .update(name + types)
    .digest()
    .subarray(0, 4);
  call.log(Buffer.concat([selector, ABIType.from(types).encode(values)]));
}
