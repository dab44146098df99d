import { Buffer } from "node:buffer";
import type { StoredBytes } from "../../../core/ports/state.ts";
import { HEAD_BYTES, Upkeep } from "./upkeep.ts";

const HEAD_AT = 8;
const MARKS_AT = HEAD_AT + HEAD_BYTES;
/** An id, a box's head and a byte of marks. Call arguments are left out: only the registry needs them. */
const ROW_BYTES = MARKS_AT + 1;

export const MARK = {
  /** The upkeep was listed by name, and its box has not been read yet. */
  unread: 1,
  unreadable: 2,
  /** Another keeper may have run the upkeep, so its box is read before the next try. */
  doubted: 4,
  /** The upkeep's group failed, so the upkeep is sent alone until it has run. */
  aloneOnce: 8,
  /** The upkeep has failed by itself, so it never shares a group again. */
  aloneAlways: 16,
  /** The upkeep's next run is one of a crowd, and has been rehearsed. */
  rehearsed: 32,
  /** That rehearsal needed no further reference, opcode or fee. */
  plain: 64,
};

export interface Row {
  upkeep: Upkeep;
  marks: number;
}

export function hasHead({ marks }: Row): boolean {
  return (marks & (MARK.unread | MARK.unreadable)) === 0;
}

export function mayShareGroup({ marks }: Row): boolean {
  return (marks & (MARK.aloneOnce | MARK.aloneAlways)) === 0;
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
    const end = throughId === undefined ? this.size : this.#indexOf(throughId + 1n);
    for (let index = this.#indexOf(fromId); index < end; index++) yield this.#rowAt(index);
  }

  get(id: bigint): Row | undefined {
    const index = this.#indexOf(id);
    return index < this.size && this.#idAt(index) === id ? this.#rowAt(index) : undefined;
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
    for (const [index, { upkeep, marks }] of rows.entries()) {
      const at = index * ROW_BYTES;
      fresh.writeBigUInt64BE(upkeep.id, at);
      fresh.set(upkeep.head, at + HEAD_AT);
      fresh[at + MARKS_AT] = marks;
    }
    const bytes = this.#bytes;
    const start = this.#indexOf(fromId) * ROW_BYTES;
    const end = throughId === undefined ? bytes.length : this.#indexOf(throughId + 1n) * ROW_BYTES;
    if (fresh.equals(bytes.subarray(start, end))) return;
    const fits = fresh.length === end - start;
    if (fits) bytes.set(fresh, start);
    this.#blob.write(fits ? bytes : Buffer.concat([bytes.subarray(0, start), fresh, bytes.subarray(end)]));
  }

  get #bytes(): Buffer {
    return this.#blob.read();
  }

  #rowAt(index: number): Row {
    const at = index * ROW_BYTES;
    const upkeep = new Upkeep(this.#idAt(index), this.#bytes, at + HEAD_AT);
    return { upkeep, marks: this.#bytes.readUInt8(at + MARKS_AT) };
  }

  #idAt(index: number): bigint {
    return this.#bytes.readBigUInt64BE(index * ROW_BYTES);
  }

  /** The index of the first row with this id or a higher one. */
  #indexOf(id: bigint): number {
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#idAt(middle) < id) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
