// A job's `on = { event = … }`.
import { Buffer } from "node:buffer";
import { ABIArrayDynamicType, ABIArrayStaticType, ABITupleType, type ABIType, type ABIValue } from "algosdk";
import type { z } from "zod";
import { BadInput } from "../../core/bad-input.ts";
import { isTable } from "../document.ts";
import { attempt, field, integer, listOf, refuse, table, textField } from "../fields.ts";
import { isByteArray, readAbiValue, sampleOf } from "./abi-value.ts";
import { abi, type Contract } from "./contract.ts";
import { asWritten, decodeEvent, type EventType, parseEvent } from "./event.ts";
import { appId } from "./keys.ts";

const round = integer(1, 2 ** 48);

export interface AlgorandEventFilter {
  text: string;
  type: EventType;
  apps: bigint[];
  fromRound?: number;
  /** The fields of a log that the filter takes, by name and by position. Returns undefined for any other log. */
  match(log: Uint8Array): Record<string, unknown> | "malformed" | undefined;
}

/** The table is only read here. `readEventFilter` makes sense of it, once the job's `to` and `abi` are known. */
export const eventTable = table({
  event: textField((text) => text).describe('An ARC-28 event, such as "Opened(uint64 id, address who)".'),
  app: listOf(appId).describe("The apps that emit it. By default the job's `to`.").optional(),
  where: field("object", (value) => {
    if (!isTable(value)) throw new BadInput("write a table of fields, as in where = { id = 7 }");
    return value;
  })
    .describe("The value, or one of a list of values, that each of these fields must have.")
    .optional(),
  from_round: round.describe("The first round to read. By default the next one.").optional(),
  from_block: round.describe("Another name for from_round.").optional(),
  abi,
}).transform((written) => ({ ...written, text: written.event }));

export function readEventFilter(
  on: z.output<typeof eventTable>,
  job: { to?: bigint; abi?: Contract },
  context: z.RefinementCtx,
): AlgorandEventFilter | undefined {
  const apps = [...new Set(on.app ?? (job.to === undefined ? [] : [job.to]))];
  if (apps.length === 0)
    refuse(context, ["on", "app"], "missing. Add the id of the app that emits the event");
  if (on.from_round && on.from_block) refuse(context, ["on", "from_block"], "remove either it or from_round");
  const problemsBefore = context.issues.length;
  const type = attempt(context, ["on", "event"], () => parseEvent(on.event, on.abi ?? job.abi));
  if (context.issues.length > problemsBefore) return undefined;
  const where = Object.entries(on.where ?? {}).map(([key, value]) =>
    attempt(context, ["on", "where", key], () => readCondition(type, key, value)),
  );
  const text = `${type.signature} from app ${apps.join(", ")}`;
  return {
    text,
    type,
    apps,
    fromRound: on.from_round ?? on.from_block,
    match: (log) => matchEvent(type, where, log),
  };
}

/** `where` has, for each field that it names, the values that the field may have, encoded in hex. */
function matchEvent(
  type: EventType,
  where: { index: number; values: string[] }[],
  log: Uint8Array,
): Record<string, unknown> | "malformed" | undefined {
  if (!type.selector.equals(log.subarray(0, type.selector.length))) return undefined;
  const values = decodeEvent(type, log);
  if (!values) return "malformed";
  const encoded = (index: number) => {
    const [fieldType, value] = [type.tuple.childTypes[index], values[index]];
    return fieldType && value !== undefined ? hexOf(fieldType, value) : "";
  };
  return where.every(({ index, values }) => values.includes(encoded(index)))
    ? fieldsOf(type, values)
    : undefined;
}

export function sampleEvent({ type }: AlgorandEventFilter): Record<string, unknown> {
  return fieldsOf(type, type.tuple.childTypes.map(sampleOf));
}

function fieldsOf({ tuple, names }: EventType, values: ABIValue[]): Record<string, unknown> {
  return Object.fromEntries(
    tuple.childTypes.flatMap((type, index) => {
      const [name, value] = [names[index], asWritten(type, values[index] ?? 0)];
      return [[index, value], ...(name ? [[name, value]] : [])];
    }),
  );
}

function readCondition({ tuple, names }: EventType, key: string, written: unknown) {
  const index = /^\d+$/.test(key) ? Number(key) : names.indexOf(key);
  const type = tuple.childTypes[index];
  if (!type) {
    const known = names.map((name, place) => name ?? place).join(", ") || "none";
    throw new BadInput(`the event has no such field. Its fields are: ${known}`);
  }
  const isList = [ABIArrayDynamicType, ABIArrayStaticType, ABITupleType].some((kind) => type instanceof kind);
  // Bytes are written as text, so a list of texts is a choice among them.
  const isChoice =
    Array.isArray(written) && (!isList || (isByteArray(type) && typeof written[0] === "string"));
  const choices: unknown[] = isChoice ? written : [written];
  if (choices.length === 0) throw new BadInput("an empty list matches no event. List at least one value");
  return { index, values: choices.map((choice) => hexOf(type, readAbiValue(type, choice))) };
}

function hexOf(type: ABIType, value: ABIValue): string {
  return Buffer.from(type.encode(value)).toString("hex");
}
