// `on = { event = … }`: which logs trigger a job.
import {
  type Address,
  encodeAbiParameters,
  type Hex,
  keccak256,
  stringToHex,
  toEventSelector,
  toEventSignature,
} from "viem";
import { z } from "zod";
import { BadInput } from "../../core/bad-input.ts";
import { integer, listOf, table } from "../fields.ts";
import { abiFile, parseEvent } from "./abi.ts";
import { asArray, readValue } from "./arguments.ts";
import type { JobReader } from "./job-reader.ts";
import { evmAddress, text } from "./keys.ts";
import type { EventParameter, LogTrigger } from "./types.ts";

/** A log has four topics at most, and the first is the event's own. */
const MAX_INDEXED = 3;

export const eventTable = table({
  event: text.describe('The event, such as "Requested(uint256 indexed id, address who)".'),
  address: listOf(evmAddress)
    .prefault([])
    .refine(
      (addresses) => addresses.length > 0,
      'missing. Add the contract that emits it, as in address = "0x…"',
    )
    .describe("The contract that emits it, or a list of them."),
  where: z
    .record(z.string(), z.unknown(), 'write a table, as in where = { who = "0x…" }')
    .describe("For any of its parameters, the value or the list of values to accept.")
    .default({}),
  from_block: integer(0, 2 ** 42)
    .describe("The first block to read. By default the one after the job is first seen.")
    .optional(),
  abi: abiFile.optional(),
}).transform((written) => ({ ...written, text: written.event }));

export function readLogTrigger(written: z.output<typeof eventTable>, job: JobReader): LogTrigger | undefined {
  const reader = job.at(["on"], written.abi);
  const event = reader.attempt(["event"], () => parseEvent(written.event, reader.abi));
  if (event === z.NEVER) return undefined;
  const indexed = event.inputs.filter((input) => input.indexed);
  if (indexed.length > MAX_INDEXED) {
    reader.refuse(["event"], `an event has at most ${MAX_INDEXED} indexed parameters`);
  }

  const accepted = new Map<EventParameter, Hex[]>();
  for (const [name, values] of Object.entries(written.where)) {
    reader.attempt(["where", name], () => {
      const input = inputNamed(name, event.inputs);
      accepted.set(input, encodingsOf(input, [values].flat(), reader));
    });
  }
  return {
    signature: toEventSignature(event),
    inputs: event.inputs.map((input) => (isHashed(input) ? hashOf(input) : input)),
    addresses: written.address.map((address) => address.toLowerCase() as Address),
    topics: [[toEventSelector(event)], ...indexed.map((input) => accepted.get(input) ?? null)],
    dataFilters: [...accepted]
      .filter(([input]) => !input.indexed)
      .map(([input, encodings]) => ({ index: event.inputs.indexOf(input), encodings })),
    fromBlock: written.from_block,
  };
}

function inputNamed(name: string, inputs: readonly EventParameter[]): EventParameter {
  const input = inputs.find((each, index) => each.name === name || String(index) === name);
  if (input) return input;
  const names = inputs.map((each, index) => each.name || index).join(", ");
  throw new BadInput(`the event has no such parameter. It has ${names || "none"}`);
}

/** Each value as a log would hold it. */
function encodingsOf(input: EventParameter, values: unknown[], { coin }: JobReader): Hex[] {
  if (isComposite(input)) throw new BadInput("`where` cannot compare an array or a struct");
  if (values.length === 0) throw new BadInput("an empty list would accept no event. Add a value");
  return values.map((written) => {
    const value = readValue(input, written, { coin });
    if (!isHashed(input)) return encodeAbiParameters([input], [value]).toLowerCase() as Hex;
    return keccak256(input.type === "string" ? stringToHex(value as string) : (value as Hex));
  });
}

function isComposite(input: EventParameter): boolean {
  return input.type === "tuple" || asArray(input) !== undefined;
}

/** A topic is one word, so a log holds only the hash of an indexed value that may be longer. */
function isHashed(input: EventParameter): boolean {
  return Boolean(input.indexed) && (isComposite(input) || input.type === "string" || input.type === "bytes");
}

function hashOf({ name }: EventParameter): EventParameter {
  return { name, type: "bytes32", indexed: true };
}
