import {
  ABIMethod,
  ABIReferenceType,
  ABITupleType,
  type ABIType,
  ABIUintType,
  type ABIValue,
  abiTypeIsTransaction,
  getApplicationAddress,
} from "algosdk";
import type { TransferBody } from "../../chains/algorand/types.ts";
import { BadInput, within } from "../../core/bad-input.ts";
import { MAX_UINT64 } from "../../core/bigints.ts";
import { messageOf } from "../../core/errors.ts";
import { inFieldOrder, readArguments } from "../abi-values.ts";
import { isTable } from "../document.ts";
import { readInteger } from "../values.ts";
import { readAbiValue, readComposite, SAMPLE_ADDRESS, sampleOf } from "./abi-value.ts";
import { type Contract, declarationNamed, isBareName, type StructField, type Structs } from "./contract.ts";
import { asConstant, type Filler, mentionsField } from "./filler.ts";
import { readAlgorandAddress, readAmount } from "./values.ts";

/** The protocol's limits on one application call. */
export const MAX_APP_ARGS = 16;
const MAX_ARGUMENT_BYTES = 2_048;
const MAX_REFERENCES = 8;
/** The selector takes the first. */
const MAX_ARGUMENT_SLOTS = MAX_APP_ARGS - 1;
const MAX_SIGNATURE_LENGTH = 2_000;

/** The transactions that a keeper can send as an argument, and how each is written. `txn` takes either. */
const TRANSACTION_FORMS = new Map([
  ["pay", '{ pay = "0.25 ALGO" }'],
  ["axfer", "{ asset = 31566704, amount = 5 }"],
  ["txn", '{ pay = "0.25 ALGO" } or { asset = 31566704, amount = 5 }'],
]);

/** An ARC-4 call, already encoded. */
export interface AppCall {
  appId: bigint;
  signature: string;
  /** The selector, then the arguments. */
  appArgs: Uint8Array[];
  /** What the `account`, `application` and `asset` arguments index. */
  accounts: string[];
  apps: bigint[];
  assets: bigint[];
  /** The `pay` and `axfer` arguments, which go just before the call in its group. */
  transfers: TransferBody[];
}

export interface Method {
  name: string;
  signature: string;
  selector: Uint8Array;
  /** A type that is a string is a reference or a transaction. `name` and `struct` come from an ABI. */
  parameters: { type: ABIType | string; name?: string; struct?: string }[];
  structs: Structs;
}

type References = Pick<AppCall, "appId" | "accounts" | "apps" | "assets">;

type Struct = StructField["type"] | undefined;

interface Argument {
  type: ABIType;
  value: ABIValue;
}

/** For an upkeep. Each argument is a TOML value, or text from a command line. Throws `BadInput`. */
export function encodeAppCall(appId: bigint, signature: string, args: readonly unknown[]): AppCall {
  const method = parseMethod(signature);
  if (method.parameters.some(({ type }) => abiTypeIsTransaction(type))) {
    throw new BadInput(
      "the method takes a transaction, and a registry sends only the call. Use a job for it",
    );
  }
  return callOf(appId, method, args, asConstant);
}

export function callOf(appId: bigint, method: Method, args: readonly unknown[], fill: Filler): AppCall {
  const references: References = { appId, accounts: [], apps: [], assets: [] };
  const transfers: TransferBody[] = [];
  const readValue = (type: ABIType, struct: Struct, written: unknown): ABIValue => {
    const fields = fieldsOf(struct, method.structs);
    const read = (value: unknown) => readAbiValue(type, asTuple(value, struct, method.structs));
    if (typeof written === "string" || !mentionsField(written))
      return fill(written, read, () => sampleOf(type));
    // A field may also stand for one item of a list or a tuple.
    const items = fields
      ? inFieldOrder(
          written,
          fields.map(({ name }) => name),
        )
      : written;
    return readComposite(type, items, (child, item, index) => readValue(child, fields?.[index]?.type, item));
  };
  const read = readArguments(
    method.parameters,
    args,
    ({ type, name }) => (name ? `${type} ${name}` : String(type)),
    ({ type, struct }, written): Argument[] => {
      if (typeof type !== "string") return [{ type, value: readValue(type, struct, written) }];
      if (!abiTypeIsTransaction(type))
        return [{ type: new ABIUintType(8), value: addReference(references, type, written, fill) }];
      transfers.push(readTransaction(appId, type, written, fill));
      return [];
    },
  );
  if (references.accounts.length + references.apps.length + references.assets.length > MAX_REFERENCES) {
    throw new BadInput(`a call can refer to at most ${MAX_REFERENCES} accounts, applications and assets`);
  }
  const appArgs = checkArgumentBytes([method.selector, ...intoSlots(read.flat()).map(encode)]);
  return { ...references, signature: method.signature, appArgs, transfers };
}

export function checkArgumentBytes(appArgs: Uint8Array[]): Uint8Array[] {
  const bytes = appArgs.reduce((sum, { length }) => sum + length, 0);
  if (bytes > MAX_ARGUMENT_BYTES)
    throw new BadInput(`the arguments come to ${bytes} bytes, and Algorand takes ${MAX_ARGUMENT_BYTES}`);
  return appArgs;
}

/** Reads a signature, or the bare name of one of the contract's methods. */
export function parseMethod(text: string, contract?: Contract): Method {
  const written = contract && isBareName(text) ? declarationNamed(contract, "method", text).signature : text;
  const method =
    written.length <= MAX_SIGNATURE_LENGTH
      ? methodOf(written.replace(/\s*([(),[\]])\s*/g, "$1").trim())
      : undefined;
  if (!method) {
    throw new BadInput(
      'write the ARC-4 signature with its return type, such as "tick()uint64" or "draw(uint64)void"',
    );
  }
  const unsendable = method.args.find(
    ({ type }) => abiTypeIsTransaction(type) && !TRANSACTION_FORMS.has(type),
  );
  if (unsendable)
    throw new BadInput(
      `the method takes a transaction of type ${unsendable.type}, and a keeper sends only pay and axfer`,
    );
  const signature = method.getSignature();
  const declared = contract?.methods.find((each) => each.signature === signature)?.parameters;
  const parameters = method.args.map(({ type }, index) => ({ ...declared?.[index], type }));
  return {
    name: method.name,
    signature,
    selector: method.getSelector(),
    parameters,
    structs: contract?.structs ?? {},
  };
}

function methodOf(signature: string): ABIMethod | undefined {
  try {
    return /^\w+\(/.test(signature) ? ABIMethod.fromSignature(signature) : undefined;
  } catch {
    return undefined;
  }
}

/** A transaction argument always goes to the app's own account, and only the config or the code sets its amount. */
function readTransaction(appId: bigint, type: string, written: unknown, fill: Filler): TransferBody {
  if (mentionsField(written))
    throw new BadInput("no field may set a payment to the app. Write a constant, or use a job with code");
  const keys = isTable(written) ? Object.keys(written).sort().join() : "";
  const isFitting = keys === "pay" ? type !== "axfer" : keys === "amount,asset" && type !== "pay";
  if (!isTable(written) || !isFitting) throw new BadInput(`write it as ${TRANSACTION_FORMS.get(type)}`);
  const to = getApplicationAddress(appId).toString();
  if (keys === "pay") {
    const amount = fill(
      written.pay,
      (value, isData) => readAmount(value, undefined, isData),
      () => 0n,
    );
    return { type: "transfer", to, amount };
  }
  const asset = within("asset", () => readInteger(written.asset, 1n, MAX_UINT64));
  return { type: "transfer", to, asset, amount: within("amount", () => readAmount(written.amount, asset)) };
}

/** A struct may be written as a table of its fields. ARC-4 encodes it as a tuple. */
function asTuple(value: unknown, struct: Struct, structs: Structs): unknown {
  const fields = fieldsOf(struct, structs);
  if (!fields) return value;
  const items = inFieldOrder(
    value,
    fields.map(({ name }) => name),
  );
  return Array.isArray(items)
    ? items.map((item, index) => asTuple(item, fields[index]?.type, structs))
    : items;
}

function fieldsOf(struct: Struct, structs: Structs): StructField[] | undefined {
  if (typeof struct !== "string") return struct;
  return Object.hasOwn(structs, struct) ? structs[struct] : undefined;
}

/** Returns the reference's index. Account 0 is the sender and app 0 is the one called, so those lists start at 1. */
function addReference(
  { appId, accounts, apps, assets }: References,
  type: string,
  written: unknown,
  fill: Filler,
): number {
  if (type === ABIReferenceType.account)
    return (
      placeIn(
        accounts,
        fill(written, readAlgorandAddress, () => SAMPLE_ADDRESS),
      ) + 1
    );
  const id = fill(
    written,
    (value) => readInteger(value, 1n, MAX_UINT64),
    () => 1n,
  );
  if (type === ABIReferenceType.asset) return placeIn(assets, id);
  return id === appId ? 0 : placeIn(apps, id) + 1;
}

function placeIn<Item>(list: Item[], item: Item): number {
  if (!list.includes(item)) list.push(item);
  return list.indexOf(item);
}

/** ARC-4 packs whatever does not fit into a tuple in the last slot. */
function intoSlots(all: Argument[]): Argument[] {
  if (all.length <= MAX_ARGUMENT_SLOTS) return all;
  const rest = all.slice(MAX_ARGUMENT_SLOTS - 1);
  const tuple = {
    type: new ABITupleType(rest.map(({ type }) => type)),
    value: rest.map(({ value }) => value),
  };
  return [...all.slice(0, MAX_ARGUMENT_SLOTS - 1), tuple];
}

function encode({ type, value }: Argument): Uint8Array {
  try {
    return type.encode(value);
  } catch (error) {
    throw new BadInput(`cannot encode a ${type}: ${messageOf(error)}`);
  }
}
