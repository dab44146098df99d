// An ARC-28 event: a log that starts with four bytes of its signature's hash, followed by its fields as a tuple.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import {
  ABIArrayDynamicType,
  ABIArrayStaticType,
  ABIByteType,
  ABITupleType,
  ABIType,
  ABIUfixedType,
  type ABIValue,
} from "algosdk";
import { formatAmount } from "../../core/amount.ts";
import { BadInput } from "../../core/bad-input.ts";
import { type Contract, declarationNamed, isBareName } from "./contract.ts";

const SELECTOR_BYTES = 4;
const MAX_SIGNATURE_LENGTH = 2_000;

export interface EventType {
  signature: string;
  selector: Buffer;
  tuple: ABITupleType;
  /** For each field, the name that the signature or the ABI gives it. */
  names: (string | undefined)[];
}

/** Reads `Opened(uint64,address)`, `Opened(uint64 id, address who)`, or a bare `Opened` that the ABI declares. */
export function parseEvent(text: string, contract?: Contract): EventType {
  const written = contract && isBareName(text) ? declarationNamed(contract, "event", text).signature : text;
  const [, name, list] = /^(\w+)\s*\((.*)\)$/s.exec(written.slice(0, MAX_SIGNATURE_LENGTH)) ?? [];
  const fields = list === undefined ? undefined : fieldsOf(list);
  if (!fields) {
    throw new BadInput(
      'write the event with the types of its fields, such as "Opened(uint64 id, address who)", or add `abi` and write its name',
    );
  }
  const tuple = new ABITupleType(fields.map(({ type }) => type));
  const signature = `${name}${tuple}`;
  const declared = contract?.events.find((each) => each.signature === signature)?.parameters;
  const names = fields.map((field, index) => field.name ?? declared?.[index]?.name);
  const repeated = names.find((each, index) => each && names.indexOf(each) < index);
  if (repeated) throw new BadInput(`two fields are named ${repeated}. Rename one`);
  const selector = createHash("sha512-256").update(signature).digest().subarray(0, SELECTOR_BYTES);
  return { signature, selector, tuple, names };
}

/** The values of a log's fields, or undefined if what follows its selector is malformed. */
export function decodeEvent({ tuple }: EventType, log: Uint8Array): ABIValue[] | undefined {
  const body = Uint8Array.from(log.subarray(SELECTOR_BYTES));
  try {
    const values = tuple.decode(body);
    // The decoder forgives trailing bytes and bad UTF-8, which would hand the job a value that was never logged.
    return Buffer.compare(tuple.encode(values), body) === 0 ? values : undefined;
  } catch {
    return undefined;
  }
}

/** A decoded value in the form that `readAbiValue` reads back: bytes as bytes, and a fixed-point number as text. */
export function asWritten(type: ABIType, value: ABIValue): unknown {
  if (type instanceof ABIUfixedType)
    return formatAmount(BigInt(String(value)), { symbol: "", decimals: type.precision }).trim();
  if (!Array.isArray(value)) return value;
  if (type instanceof ABITupleType)
    return type.childTypes.map((child, index) => asWritten(child, value[index] ?? 0));
  if (!(type instanceof ABIArrayStaticType || type instanceof ABIArrayDynamicType)) return value;
  const { childType } = type;
  return childType instanceof ABIByteType
    ? Uint8Array.from(value, Number)
    : value.map((item) => asWritten(childType, item));
}

function fieldsOf(list: string): { type: ABIType; name?: string }[] | undefined {
  try {
    return splitAtTopLevel(list).map((field) => {
      const [, type = field, name] = /^(.*\S)\s+([A-Za-z_]\w*)$/s.exec(field) ?? [];
      return { type: ABIType.from(type.replace(/\s*([(),[\]])\s*/g, "$1")), name };
    });
  } catch {
    return undefined;
  }
}

/** Splits at each comma that is outside any parentheses. */
function splitAtTopLevel(list: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const character of list) {
    if (character === "(") depth += 1;
    if (character === ")") depth -= 1;
    if (character === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return list.trim() === "" ? [] : parts.map((part) => part.trim());
}
