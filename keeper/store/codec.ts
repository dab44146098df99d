import { Buffer } from "node:buffer";
import { parse, stringify } from "devalue";

/**
 * Encodes JSON values, bigints, maps and bytes. Bytes are copied out, because a Buffer can be a view of a shared
 * pool, and devalue would store the whole pool.
 */
export function encode(value: unknown): string {
  return stringify(value, {
    Bytes: (item) => item instanceof Uint8Array && `:${Buffer.from(item).toString("base64")}`,
  });
}

export function decode<Value>(text: string): Value {
  return parse(text, { Bytes: (item: string) => new Uint8Array(Buffer.from(item.slice(1), "base64")) });
}
