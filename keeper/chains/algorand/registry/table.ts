import { Buffer } from "node:buffer";
import type { StoredBytes } from "../../../core/ports/state.ts";
import { HEAD_BYTES, Upkeep } from "./upkeep.ts";

const HEAD_AT = 8;
const MARKS_AT = HEAD_AT + HEAD_BYTES;
/** An id, a box's head and a byte of marks. Call arguments are left out: only the registry needs them. */
const ROW_BYTES = MARKS_AT + 1;

export const MARK = {
  /** Listed by name, and its box not yet read. */
  unread: 1,
  unreadable: 2,
  /** Somebody else may have run it: read its box before trying again. */
  doubted: 4,
  /** Its group sank, so it is sent alone until it has run. */
  aloneOnce: 8,
  /** It has failed by itself, so it never shares a group again. */
  aloneAlways: 16,
};

export interface Row {
  upkeep: Upkeep;
  marks: number;
}

export function hasHead({ marks }: Row): boolean {
  return (marks & (MARK.unread | MARK.unreadable)) === 0;
}

export function headlessRow(id: bigint, mark: number): Row {
  return { upkeep: new Upkeep(id, Buffer.alloc(HEAD_BYTES)), marks: mark };
}

/** The registry as last read: fixed-width rows in order of id, in one buffer. 100,000 take 14 MB. */
export class UpkeepTable {
  readonly #blob: StoredBytes;

  constructor(blob: StoredBytes) {
    this.#blob = blob;
  }

  get size(): number {
    return this.#bytes.length / ROW_BYTES;
  }

  /** Rows are views of the buffer, and change with it. */
  *rows(fromId = 0n, throughId?: bigint): Iterable<Row> {
    const end = throughId === undefined ? this.size : this.#placeOf(throughId + 1n);
    for (let place = this.#placeOf(fromId); place < end; place++) yield this.#rowAt(place);
  }

  get(id: bigint): Row | undefined {
    const place = this.#placeOf(id);
    return place < this.size && this.#idAt(place) === id ? this.#rowAt(place) : undefined;
  }

  put(row: Row): void {
    this.replace(row.upkeep.id, row.upkeep.id, [row]);
  }

  mark(id: bigint, marks: number): void {
    const row = this.get(id);
    if (row) this.put({ ...row, marks: row.marks | marks });
  }

  /** Makes these the only rows in a range of ids. With no `throughId`, the range runs to the end. */
  replace(fromId: bigint, throughId: bigint | undefined, rows: Row[]): void {
    const fresh = Buffer.alloc(rows.length * ROW_BYTES);
    for (const [place, { upkeep, marks }] of rows.entries()) {
      const at = place * ROW_BYTES;
      fresh.writeBigUInt64BE(upkeep.id, at);
      fresh.set(upkeep.head, at + HEAD_AT);
      fresh[at + MARKS_AT] = marks;
    }
    const bytes = this.#bytes;
    const start = this.#placeOf(fromId) * ROW_BYTES;
    const end = throughId === undefined ? bytes.length : this.#placeOf(throughId + 1n) * ROW_BYTES;
    if (fresh.equals(bytes.subarray(start, end))) return;
    const fits = fresh.length === end - start;
    if (fits) bytes.set(fresh, start);
    this.#blob.write(fits ? bytes : Buffer.concat([bytes.subarray(0, start), fresh, bytes.subarray(end)]));
  }

  get #bytes(): Buffer {
    return this.#blob.read();
  }

  #rowAt(place: number): Row {
    const at = place * ROW_BYTES;
    const upkeep = new Upkeep(this.#idAt(place), this.#bytes, at + HEAD_AT);
    return { upkeep, marks: this.#bytes.readUInt8(at + MARKS_AT) };
  }

  #idAt(place: number): bigint {
    return this.#bytes.readBigUInt64BE(place * ROW_BYTES);
  }

  /** The place of the first row with this id or a higher one. */
  #placeOf(id: bigint): number {
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#idAt(middle) < id) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
