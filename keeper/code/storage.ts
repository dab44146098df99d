import { Buffer } from "node:buffer";
import { DevalueError, parse, stringify } from "devalue";
import type { JobStorage } from "./define-job.ts";
import { CodeError, MAX_STORAGE_BYTES, MAX_STORAGE_KEYS } from "./limits.ts";

/** Reads and changes `encoded`, in which each value is text. */
export function jobStorage(encoded: Map<string, string>): JobStorage {
  let totalBytes = [...encoded].reduce((sum, [key, text]) => sum + bytesOf(key, text), 0);

  function write(key: string, text: string | undefined): void {
    if (typeof key !== "string" || !key.isWellFormed()) throw new CodeError("a storage key must be a string");
    const bytes = totalBytes - bytesOf(key, encoded.get(key)) + bytesOf(key, text);
    if (bytes > MAX_STORAGE_BYTES) {
      throw new CodeError(
        `storage would hold ${bytes} bytes with "${key}", and the limit is ${MAX_STORAGE_BYTES}. Delete what is no longer needed`,
      );
    }
    if (text !== undefined && !encoded.has(key) && encoded.size >= MAX_STORAGE_KEYS) {
      throw new CodeError(
        `storage has its limit of ${MAX_STORAGE_KEYS} keys. Delete some before adding "${key}"`,
      );
    }
    totalBytes = bytes;
    if (text === undefined) encoded.delete(key);
    else encoded.set(key, text);
  }

  return {
    async get(key) {
      const text = encoded.get(key);
      return text === undefined ? undefined : parse(text);
    },
    set: async (key, value) => write(key, value === undefined ? undefined : encodeValue(key, value)),
    delete: async (key) => write(key, undefined),
    keys: async () => [...encoded.keys()],
  };
}

function encodeValue(key: string, value: unknown): string {
  try {
    return stringify(value);
  } catch (error) {
    if (!(error instanceof DevalueError)) throw error;
    throw new CodeError(
      `storage takes plain data, and "${key}"${error.path} is a function or a class's instance`,
    );
  }
}

function bytesOf(key: string, text: string | undefined): number {
  return text === undefined ? 0 : Buffer.byteLength(key) + Buffer.byteLength(text);
}
