import { type AbiParameter, decodeAbiParameters, encodeAbiParameters, type Hex, size } from "viem";
import type { LogTrigger } from "../../../config/types.ts";
import { BadInput } from "../../../core/bad-input.ts";
import type { EventLog } from "../node/replies.ts";

/** A log is stored until it is answered, and anyone can emit one, so its size is bounded. */
const MAX_DATA_BYTES = 16 * 1_024;

/** Whether the log has one of the trigger's addresses, and the topics that it asks for. */
export function matches({ addresses, topics }: LogTrigger, log: EventLog): boolean {
  // A topic that the log lacks is no reason to pass it over: decoding then says that the signature is wrong.
  const fits = (topic: Hex, position: number) => topics[position]?.includes(topic) ?? true;
  return addresses.includes(log.address) && log.topics.length > 0 && log.topics.every(fits);
}

/** Returns one value for each of the event's parameters. Throws `BadInput` if the log does not fit them. */
export function decodeLog({ inputs, signature }: LogTrigger, log: EventLog): unknown[] {
  const topics = log.topics.slice(1);
  const indexed = inputs.filter((input) => input.indexed);
  if (topics.length !== indexed.length) {
    throw new BadInput(
      `the log has ${topics.length} indexed parameters, and on.event has ${indexed.length}. Copy the event from the contract, with each "indexed"`,
    );
  }
  if (size(log.data) > MAX_DATA_BYTES) {
    throw new BadInput(`the log has ${size(log.data)} bytes of data, and the most is ${MAX_DATA_BYTES}`);
  }
  try {
    const inData = inputs.filter((input) => !input.indexed);
    const fromData = inData.length > 0 ? [...decodeAbiParameters(inData, log.data)] : [];
    return inputs.map((input) =>
      input.indexed ? decodeAbiParameters([input], topics.shift() ?? "0x")[0] : fromData.shift(),
    );
  } catch {
    throw new BadInput(`the log's data does not decode as ${signature}`);
  }
}

/** Applies the part of `where` that is about parameters which are not indexed. */
export function passesWhere({ inputs, dataFilters }: LogTrigger, values: unknown[]): boolean {
  return dataFilters.every(({ index, encodings }) =>
    encodings.includes(encodeAbiParameters([inputs[index] as AbiParameter], [values[index]])),
  );
}
