import { closeSync, openSync, readSync } from "node:fs";
import { MAX_CONFIG_BYTES } from "../../keeper/config/limits.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";

const CAUSES = new Map([
  ["ENOENT", "there is no such file"],
  ["EISDIR", "it is a folder, not a file"],
  ["EACCES", "you may not read it"],
  ["ERR_ENCODING_INVALID_ENCODED_DATA", "it is not UTF-8 text. Save it as UTF-8"],
]);

/** A file that a person wrote, without its byte-order mark. */
export function readTextFile(path: string, maxBytes = MAX_CONFIG_BYTES): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readWithinLimit(path, maxBytes));
  } catch (error) {
    const cause = CAUSES.get((error as NodeJS.ErrnoException).code ?? "") ?? messageOf(error);
    throw new BadInput(`cannot read ${path}: ${cause}`);
  }
}

/** Counts as it reads, since a pipe such as `<(vault …)` has no size to ask for. */
function readWithinLimit(path: string, maxBytes: number): Uint8Array {
  const file = openSync(path, "r");
  const bytes = new Uint8Array(maxBytes + 1);
  try {
    for (let length = 0; length < bytes.length; ) {
      const read = readSync(file, bytes.subarray(length));
      if (read === 0) return bytes.subarray(0, length);
      length += read;
    }
    throw new Error(`it is over ${maxBytes / 2 ** 20} MiB`);
  } finally {
    closeSync(file);
  }
}
