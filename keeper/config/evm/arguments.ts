// Checks written values against Solidity's types, and turns them into what viem encodes.
import { type AbiParameter, type Hex, size } from "viem";
import { parseAmount } from "../../core/amount.ts";
import { BadInput, within } from "../../core/bad-input.ts";
import type { Coin } from "../../core/settings.ts";
import { inFieldOrder, readItems } from "../abi-values.ts";
import { readBoolean, readInteger, readText } from "../values.ts";
import { readEvmAddress, readHex } from "./values.ts";

export interface ValueRules {
  /** Lets an unsigned integer be written as an amount of this coin, such as "0.5 ETH". */
  coin?: Coin;
  /** Is offered each value and each part of one first. It returns undefined to have it read as usual. */
  substitute?(parameter: AbiParameter, value: unknown): unknown;
}

const WITH_UNIT = /^[\d_.,]+\s*(?!x[\da-f]*$|e[\d+-]+$)\p{L}/iu;

/** Throws `BadInput`. */
export function readValue(parameter: AbiParameter, value: unknown, rules: ValueRules = {}): unknown {
  const substitute = rules.substitute?.(parameter, value);
  if (substitute !== undefined) return substitute;
  const array = asArray(parameter);
  if (array) return readItems(value, array.length, (item) => readValue(array.item, item, rules));
  if (!("components" in parameter)) return readScalar(parameter.type, value, rules.coin);
  const { components } = parameter;
  const names = components.map(({ name }) => name);
  const items = readItems(inFieldOrder(value, names), components.length, (item) => item);
  return components.map((component, index) =>
    within(`item ${index + 1}`, () => readValue(component, items[index], rules)),
  );
}

/** Returns undefined for a parameter that is no array. */
export function asArray(parameter: AbiParameter): { item: AbiParameter; length?: number } | undefined {
  const [, type, length] = /^(.+)\[(\d*)\]$/.exec(parameter.type) ?? [];
  return type ? { item: { ...parameter, type }, length: length ? Number(length) : undefined } : undefined;
}

function readScalar(type: string, value: unknown, coin: Coin | undefined): unknown {
  const [, kind, width] = /^([a-z]+)(\d*)$/.exec(type) ?? [];
  const bits = BigInt(width || 256);
  switch (kind) {
    case "uint": {
      const isAmount = coin && typeof value === "string" && WITH_UNIT.test(value.trim());
      return readInteger(isAmount ? parseAmount(value, coin) : value, 0n, 2n ** bits - 1n);
    }
    case "int":
      return readInteger(value, -(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n);
    case "bool":
      return readBoolean(value);
    case "address":
      return readEvmAddress(value);
    case "string":
      return readText(value);
    case "bytes":
      return readBytes(value, width ? Number(width) : undefined);
    default:
      throw new BadInput(`the type ${type} is not supported`);
  }
}

function readBytes(value: unknown, length: number | undefined): Hex {
  const bytes = readHex(value);
  if (length !== undefined && size(bytes) !== length)
    throw new BadInput(`write ${length} bytes, not ${size(bytes)}`);
  return bytes;
}
