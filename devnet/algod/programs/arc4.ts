import { Buffer } from "node:buffer";
import { ABIMethod, type ABIMethodParams, ABIType, OnApplicationComplete, type Transaction } from "algosdk";
import type { Call, Program } from "../call.ts";

interface Artifact {
  byteCode: { approval: string; clear: string };
  methods: (ABIMethodParams & { actions: { call: string[] } })[];
  state: { schema: { global: { ints: number; bytes: number } } };
  sourceInfo: { approval: { sourceInfo: { pc: number[]; errorMessage: string }[] } };
}

/** Takes the arguments that follow the selector, still encoded, and returns the method's result. */
type Handler = (call: Call, ...args: Buffer[]) => bigint | boolean | undefined;

export interface Model {
  artifact: Artifact;
  initialGlobals: Record<string, bigint>;
  methods: Record<string, Handler>;
  /** Runs a call that names no method, such as a bare one, and returns whether the contract takes it. */
  unrouted?(call: Call, appArgs: Buffer[]): boolean;
  /** Roughly what a method costs on its usual path. */
  opcodes: Record<string, number> & { otherwise: number };
}

const RETURN_PREFIX = Buffer.from("151f7c75", "hex");

/** Routes and checks calls as the compiler's own router does, from the contract's ARC-56 description. */
export function arc4Program({ artifact, initialGlobals, methods, unrouted, opcodes }: Model): Program {
  const routes = new Map(
    artifact.methods.map((description) => {
      const method = new ABIMethod(description);
      const route = { method, action: `${description.actions.call[0]}OC`, handler: methods[method.name] };
      return [Buffer.from(method.getSelector()).toString("hex"), route];
    }),
  );
  const assertions = artifact.sourceInfo.approval.sourceInfo;
  return {
    pcOf: (message) => assertions.find(({ errorMessage }) => errorMessage === message)?.pc[0] ?? 0,
    run(call: Call) {
      const { appIndex, appArgs, onComplete } = call.fields;
      const allArgs = appArgs.map((arg) => Buffer.from(arg));
      if (appIndex !== 0n && unrouted?.(call, allArgs)) return call.spend(opcodes.otherwise);
      const [selector, ...args] = allArgs;
      if (!selector) {
        call.assert(appIndex === 0n && onComplete === OnApplicationComplete.NoOpOC, "Not a creation");
        return call.setGlobals(initialGlobals);
      }
      const { method, action, handler } = routes.get(selector.toString("hex")) ?? call.err();
      call.assert(handler && appIndex !== 0n && OnApplicationComplete[onComplete] === action, "Wrong action");
      checkArguments(call, method, args);
      call.spend(opcodes[method.name] ?? opcodes.otherwise);
      const result = handler(call, ...args);
      const { type } = method.returns;
      if (result !== undefined && type !== "void") call.log(RETURN_PREFIX, type.encode(result));
    },
  };
}

export function uint(encoded: Buffer): bigint {
  return encoded.readBigUInt64BE();
}

export function paymentBefore(
  call: Call,
  places: number,
): Transaction & Required<Pick<Transaction, "payment">> {
  const transaction = call.before(places);
  const { payment } = transaction;
  call.assert(payment, "transaction type is pay");
  return Object.assign(transaction, { payment });
}

function checkArguments(call: Call, method: ABIMethod, args: Buffer[]): void {
  const types = method.args.flatMap(({ type }) => {
    if (type instanceof ABIType) return [type];
    return ["account", "asset", "application"].includes(type) ? [ABIType.from("uint8")] : [];
  });
  for (const [index, type] of types.entries()) {
    call.assert(isCanonical(type, args[index]), `invalid number of bytes for arc4.${type}`);
  }
}

function isCanonical(type: ABIType, encoded: Buffer | undefined): boolean {
  try {
    return encoded?.equals(type.encode(type.decode(Uint8Array.from(encoded)))) ?? false;
  } catch {
    return false;
  }
}
