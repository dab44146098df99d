import { Buffer } from "node:buffer";
import {
  ABIAddressType,
  ABIArrayDynamicType,
  ABIArrayStaticType,
  ABIBoolType,
  ABIByteType,
  ABIStringType,
  ABITupleType,
  type ABIType,
  ABIUfixedType,
  ABIUintType,
  type ABIValue,
  encodeAddress,
} from "algosdk";
import { ALGO, parseAmount, parseDecimal } from "../../core/amount.ts";
import { BadInput, within } from "../../core/bad-input.ts";
import { readItems } from "../abi-values.ts";
import { readBoolean, readInteger, readText } from "../values.ts";
import { hasUnit, readAlgorandAddress } from "./values.ts";

export const SAMPLE_ADDRESS = encodeAddress(new Uint8Array(32).fill(1));

/** An ARC-4 value from a TOML value, from text, from a field, or from a job's code. */
export function readAbiValue(type: ABIType, value: unknown): ABIValue {
  if (type instanceof ABIUintType)
    return readInteger(
      hasUnit(value) ? parseAmount(value, ALGO) : value,
      0n,
      2n ** BigInt(type.bitSize) - 1n,
    );
  if (type instanceof ABIUfixedType) return readFixedPoint(type, value);
  if (type instanceof ABIByteType) return Number(readInteger(value, 0n, 255n));
  if (type instanceof ABIBoolType) return readBoolean(value);
  if (type instanceof ABIAddressType) return readAlgorandAddress(value);
  if (type instanceof ABIStringType) return readText(value);
  if (!isByteArray(type))
    return readComposite(type, value instanceof Uint8Array ? [...value] : value, readAbiValue);
  const isText = typeof value === "string" && !value.trim().startsWith("[");
  if (!isText && !(value instanceof Uint8Array)) return readComposite(type, value, readAbiValue);
  const bytes = value instanceof Uint8Array ? value : readBytes(String(value).trim());
  if (type instanceof ABIArrayStaticType && bytes.length !== type.staticLength)
    throw new BadInput(`write ${type.staticLength} bytes, not ${bytes.length}`);
  return bytes;
}

/** An array or a tuple, with `read` for each of its items. */
export function readComposite(
  type: ABIType,
  value: unknown,
  read: (type: ABIType, item: unknown, index: number) => ABIValue,
): ABIValue {
  if (type instanceof ABIArrayStaticType || type instanceof ABIArrayDynamicType) {
    const length = type instanceof ABIArrayStaticType ? type.staticLength : undefined;
    return readItems(value, length, (item, index) => read(type.childType, item, index));
  }
  if (!(type instanceof ABITupleType)) throw new BadInput(`write one ${type}, not a list or a table`);
  const items = readItems(value, type.childTypes.length, (item) => item);
  return type.childTypes.map((child, index) =>
    within(`item ${index + 1}`, () => read(child, items[index], index)),
  );
}

export function isByteArray(type: ABIType): boolean {
  return /^byte\[\d*]$/.test(String(type));
}

/** Some value of the type, for checking a call before its arguments are known. */
export function sampleOf(type: ABIType): ABIValue {
  if (type instanceof ABIBoolType) return false;
  if (type instanceof ABIAddressType) return SAMPLE_ADDRESS;
  if (type instanceof ABIStringType) return "";
  if (type instanceof ABIByteType) return 1;
  if (type instanceof ABITupleType) return type.childTypes.map(sampleOf);
  if (type instanceof ABIArrayDynamicType) return [sampleOf(type.childType)];
  if (!(type instanceof ABIArrayStaticType)) return 1n;
  return Array.from({ length: type.staticLength }, () => sampleOf(type.childType));
}

/** The prefix is required, because "abcd" is hex, base64 and text alike. */
export function readBytes(text: string): Uint8Array {
  if (/^0x[\da-f]*$/i.test(text) && text.length % 2 === 0) return Buffer.from(text.slice(2), "hex");
  const [, base64] = /^(?:base64|b64):([\w+/-]*={0,2})$/.exec(text) ?? [];
  if (base64 !== undefined) return Buffer.from(base64, "base64");
  if (text.startsWith("str:")) return Buffer.from(text.slice("str:".length));
  throw new BadInput('say how the bytes are written: "0x12ab", "base64:Eqs=", "str:hello" or [18, 171]');
}

function readFixedPoint({ bitSize, precision }: ABIUfixedType, value: unknown): bigint {
  if (typeof value !== "string" && typeof value !== "bigint" && !Number.isSafeInteger(value))
    throw new BadInput('write a decimal in quotes, such as "1.25", so that no digit is lost');
  const units = parseDecimal(String(value).trim(), precision);
  if (units >= 2n ** BigInt(bitSize)) throw new BadInput(`${value} does not fit in ${bitSize} bits`);
  return units;
}
