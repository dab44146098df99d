// Functions and events as a config names them: by signature, or by bare name beside an `abi` file.
import {
  type Abi,
  type AbiEvent,
  type AbiFunction,
  type AbiParameter,
  type Hex,
  parseAbiItem,
  toFunctionSelector,
  toFunctionSignature,
} from "viem";
import { z } from "zod";
import { BadInput } from "../../core/bad-input.ts";
import { isTable } from "../document.ts";
import { attempt, likeliest } from "../fields.ts";
import { projectFile } from "../project.ts";

export interface ContractFunction {
  /** In canonical form, such as `harvest(uint256)`. */
  signature: string;
  selector: Hex;
  inputs: readonly AbiParameter[];
}

const MAX_SIGNATURE_LENGTH = 2_000;
const BARE_NAME = /^[A-Za-z_$][\w$]*$/;

const abiParameter = z.looseObject({
  type: z.string(),
  name: z.string().optional(),
  get components() {
    return z.array(abiParameter).optional();
  },
});
const namedItems = z.array(z.looseObject({ name: z.string(), inputs: z.array(abiParameter) }));

export const abiFile = projectFile
  .transform(({ path, json }, context) => attempt(context, [], () => readAbi(path, json)))
  .describe("An ABI, or a Foundry or Hardhat artifact. It allows bare names, and decodes custom errors.");

/** Takes `harvest(uint256)`, a line copied from Solidity, cast's `ready()(bool)`, or a name that is in `abi`. */
export function parseFunction(text: string, abi?: Abi): ContractFunction {
  const item = findItem<AbiFunction>("function", text, abi);
  if (!item) {
    throw new BadInput('write the function with its parameter types, such as "harvest(uint256)" or "poke()"');
  }
  const signature = toFunctionSignature(item);
  return { signature, selector: toFunctionSelector(signature), inputs: item.inputs };
}

/** Takes `Requested(uint256 indexed id)`, a line copied from Solidity, or a name that is in `abi`. */
export function parseEvent(text: string, abi?: Abi): AbiEvent {
  const item = findItem<AbiEvent>("event", text, abi);
  if (!item) {
    throw new BadInput(
      'write the event as it is declared, such as "Requested(uint256 indexed id, address who)"',
    );
  }
  if (item.anonymous) throw new BadInput("an anonymous event has no signature in its log to find it by");
  return item;
}

/** The type with its tuples spelt out, such as `(uint256,address)[]`. */
export function canonicalType(parameter: AbiParameter): string {
  if (!("components" in parameter)) return parameter.type;
  return parameter.type.replace("tuple", `(${parameter.components.map(canonicalType)})`);
}

function readAbi(path: string, json: unknown): Abi {
  const items = isTable(json) ? json.abi : json;
  const isWanted = (item: unknown) => !isTable(item) || /^(function|event|error)$/.test(String(item.type));
  const parsed = Array.isArray(items) ? namedItems.safeParse(items.filter(isWanted)).data : undefined;
  if (parsed?.length) return parsed as unknown as Abi;
  throw new BadInput(`${path} holds no ABI. Name a JSON ABI, or a Foundry or Hardhat artifact`);
}

function findItem<Item extends AbiFunction | AbiEvent>(type: Item["type"], text: string, abi?: Abi) {
  if (text.length > MAX_SIGNATURE_LENGTH) return undefined;
  const declared = abi?.filter((item): item is Item => item.type === type);
  if (declared && BARE_NAME.test(text)) return itemNamed(text, type, declared);
  const parsed = parseDeclaration(type, text) as Item | undefined;
  // The ABI's entry is preferred, because it knows the parameters' names and which of them are indexed.
  const signature = parsed && toFunctionSignature(parsed);
  const hasNames = parsed?.inputs.some(({ name }) => name);
  return (!hasNames && declared?.find((item) => toFunctionSignature(item) === signature)) || parsed;
}

function itemNamed<Item extends AbiFunction | AbiEvent>(name: string, type: string, items: Item[]): Item {
  const [item, ...overloads] = items.filter((each) => each.name === name);
  if (!item) {
    const names = items.map((each) => each.name);
    const meant = names.length > 0 && likeliest(name, names);
    throw new BadInput(`the ABI has no ${type} named ${name}${meant ? `. Did you mean ${meant}?` : ""}`);
  }
  if (overloads.length === 0) return item;
  const signatures = [item, ...overloads].map((each) => toFunctionSignature(each));
  throw new BadInput(`the ABI has several ${type}s named ${name}. Write one of: ${signatures.join(", ")}`);
}

function parseDeclaration(type: string, text: string) {
  const bare = text
    .trim()
    .replace(/\s+/g, " ")
    .replace(new RegExp(`^${type} |;$`, "g"), "")
    .replace(/^(\w+) \(/, "$1(")
    .replace(/\)\(/, ") returns (");
  const declaration: string = `${type} ${bare.replace(/\( /g, "(").replace(/ \)/g, ")")}`;
  try {
    return parseAbiItem(declaration);
  } catch {
    return undefined;
  }
}
