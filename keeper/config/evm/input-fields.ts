// Fields of an event or a webhook's body, such as "{event.id}", where a config has a value.
import type { AbiParameter } from "viem";
import { BadInput, within } from "../../core/bad-input.ts";
import { type Field, fieldText, parseField, readField } from "../../core/fields.ts";
import type { TriggerInput } from "../../core/ports/jobs.ts";
import type { Coin, TriggerSettings } from "../../core/settings.ts";
import { canonicalType } from "./abi.ts";
import { asArray, readValue } from "./arguments.ts";
import type { LogTrigger } from "./types.ts";

/** What a job's runs will have to fill fields from. */
export interface InputSource {
  triggerKind?: TriggerSettings["kind"];
  event?: LogTrigger;
}

const PART_OF_TEXT = /\{(event|body)\.[^{}]*\}/;
const INTEGER = /^u?int\d*$/;

/** Returns the field that `value` names, if it names one. Throws `BadInput` if the field could never fit. */
export function checkedField(
  parameter: AbiParameter,
  value: unknown,
  source: InputSource,
): Field | undefined {
  const { triggerKind, event } = source;
  const hasInput = triggerKind === "event" || triggerKind === "webhook";
  // In a job with no input, text in braces is ordinary text.
  if (!hasInput && parameter.type === "string") return undefined;
  const field = parseField(value);
  if (!field) {
    if (typeof value !== "string" || !PART_OF_TEXT.test(value)) return undefined;
    throw new BadInput("a field fills a whole value. Remove the text around it");
  }
  if (field.source === "body" && triggerKind === "webhook") return field;
  if (field.source === "body" || !event) {
    const trigger = field.source === "body" ? "webhook" : "event";
    throw new BadInput(`only a job with on = { ${trigger} = "…" } can use ${fieldText(field)}`);
  }
  const [given, wanted] = [canonicalType(parameterOf(field, event)), canonicalType(parameter)];
  // The range of an integer is checked for each event.
  if (given === wanted || (INTEGER.test(given) && INTEGER.test(wanted))) return field;
  const hint = given === "bytes32" ? ". A log holds only the hash of an indexed string, array or struct" : "";
  throw new BadInput(`${fieldText(field)} is of type ${given}, not ${wanted}${hint}`);
}

/** Reads a field as a value of this type. What the field holds is never taken for another field. */
export function fillField(parameter: AbiParameter, field: Field, input: TriggerInput, coin?: Coin): unknown {
  const value = readField(field, input);
  const written = field.source === "event" ? byPosition(value) : value;
  return within(fieldText(field), () => readValue(parameter, written, { coin }));
}

function parameterOf(field: Field, { inputs, signature }: LogTrigger): AbiParameter {
  let parameter: AbiParameter = { type: "tuple", components: inputs };
  for (const [depth, name] of field.path.entries()) {
    const parts: readonly AbiParameter[] = "components" in parameter ? parameter.components : [];
    // A struct whose parts all have names is decoded by name, and any other by position.
    const isNamed = parts.every((part) => part.name);
    const keysOf = (part: AbiParameter, index: number) =>
      depth === 0 ? [part.name || String(index), String(index)] : [isNamed ? part.name : String(index)];
    const array = asArray(parameter);
    const found: AbiParameter | false | undefined = array
      ? /^\d+$/.test(name) && array.item
      : parts.find((part, index) => keysOf(part, index).includes(name));
    if (!found) {
      const known = array ? "" : parts.map((part, index) => keysOf(part, index)[0]).join(", ");
      throw new BadInput(`${signature} has no ${fieldText(field)}${known && `. Use one of: ${known}`}`);
    }
    parameter = found;
  }
  return parameter;
}

/** An event's struct fits a parameter of the same types, whatever each calls its parts. */
function byPosition(value: unknown): unknown {
  return value instanceof Object ? Object.values(value).map(byPosition) : value;
}
