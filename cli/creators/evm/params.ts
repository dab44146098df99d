// A `--params` file: the registry's settings, by their names in the contract.
import { closest } from "fastest-levenshtein";
import { getAbiItem } from "viem";
import type { SettingChanges, Settings } from "../../../clients/evm/index.ts";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { readInteger } from "../../../keeper/config/values.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { messageOf } from "../../../keeper/core/errors.ts";
import { readTextFile } from "../../support/files.ts";

const GETTERS = [
  ["config", "getConfig"],
  ["limits", "getChainLimits"],
  ["terms", "getKeeperTerms"],
  ["lengths", "getDataLengthCaps"],
] as const;
/** viem takes an integer of up to this many bits as a number, and a wider one as a bigint. */
const NUMBER_BITS = 48n;

const FIELDS = new Map<string, { group: keyof Settings; bits: bigint }>(
  GETTERS.flatMap(([group, getter]) =>
    getAbiItem({ abi: registryAbi, name: getter }).outputs[0].components.map(
      ({ name, type }) => [name, { group, bits: BigInt(type.replace("uint", "")) }] as const,
    ),
  ),
);

export function readParams(path: string): SettingChanges {
  const text = readTextFile(path);
  const params: SettingChanges = {};
  for (const [name, value] of within(path, () => entriesOf(text))) {
    const field = FIELDS.get(name);
    if (!field)
      throw new BadInput(
        `${path}: ${name} is not a setting. The nearest is ${closest(name, [...FIELDS.keys()])}`,
      );
    const read = within(`${path}: ${name}`, () => readField(value, field.bits));
    params[field.group] = { ...params[field.group], [name]: read };
  }
  return params;
}

function entriesOf(text: string): [string, unknown][] {
  let document: unknown;
  try {
    document = JSON.parse(text);
  } catch (error) {
    throw new BadInput(`it is not JSON: ${messageOf(error)}`);
  }
  if (typeof document === "object" && document && !Array.isArray(document)) return Object.entries(document);
  throw new BadInput('write one object, such as { "cycleDurationSecs": 600 }');
}

function readField(value: unknown, bits: bigint): bigint | number {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) {
    throw new BadInput("JSON rounds a number this large. Write its digits in quotes");
  }
  const integer = readInteger(value, 0n, 2n ** bits - 1n);
  return bits <= NUMBER_BITS ? Number(integer) : integer;
}
