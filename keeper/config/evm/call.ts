import { type AbiParameter, type Address, concatHex, encodeAbiParameters } from "viem";
import { type Field, parseField } from "../../core/fields.ts";
import type { TriggerInput } from "../../core/ports/jobs.ts";
import type { Coin } from "../../core/settings.ts";
import { readArguments } from "../abi-values.ts";
import { type ContractFunction, parseFunction } from "./abi.ts";
import { readValue, type ValueRules } from "./arguments.ts";
import { checkedField, fillField, type InputSource } from "./input-fields.ts";
import type { CallTemplate, ContractCall } from "./types.ts";

/** Each argument is a TOML value, or text from a command line. Throws `BadInput`. */
export function encodeContractCall(to: Address, signature: string, args: readonly unknown[]): ContractCall {
  return templateOf(to, parseFunction(signature), args, {});
}

/** Checks the arguments, and encodes them now unless one of them is a field. Throws `BadInput`. */
export function templateOf(
  to: Address,
  { signature, selector, inputs }: ContractFunction,
  args: readonly unknown[],
  { coin, ...source }: InputSource & { coin?: Coin },
): CallTemplate {
  const read = (substitute: ValueRules["substitute"]) =>
    readArguments(inputs, args, labelOf, (input, value) => readValue(input, value, { coin, substitute }));
  const calldata = (values: unknown[]) => concatHex([selector, encodeAbiParameters(inputs, values)]);

  const fields: Field[] = [];
  const values = read((parameter, value) => {
    const field = checkedField(parameter, value, source);
    if (field) fields.push(field);
    return field;
  });
  if (fields.length === 0) return { to, signature, data: calldata(values) };

  const encode = (input: TriggerInput) =>
    calldata(
      read((parameter, value) => {
        const field = parseField(value);
        return field && fillField(parameter, field, input);
      }),
    );
  return { to, signature, data: selector, fields: { args, encode } };
}

function labelOf({ type, name }: AbiParameter): string {
  return name ? `${type} ${name}` : type;
}
