import { Buffer } from "node:buffer";
import { NodeFault } from "../../../core/errors.ts";
import { isBug } from "../../endpoints.ts";
import { inParallel } from "../../parallel.ts";
import type { Changes } from "./changes.ts";
import type { Registry } from "./registry.ts";
import { hasHead, headlessRow, MARK, type Row } from "./table.ts";
import { BOX_PREFIX, boxName, decodeCallArgs, idOfBox } from "./upkeep.ts";

/** Where a node lists names only, this many of the boxes that look due or starved are read again each scan. */
const REREADS_PER_SCAN = 10;
/** For more boxes than this, a page of the listing is cheaper than reading each. */
const MAX_READ_SINGLY = 4;

export interface ListingCursor {
  /** Where the next page starts, while a listing is unfinished. */
  next?: { token: string; fromId: bigint };
  /** Whether a finished listing gave names whose boxes have still to be read. */
  isReadingNames: boolean;
  rereadFromId: bigint;
}

/** Keeps the table in step with the chain, by listing it or by reading single boxes. */
export class Reader {
  /** How many requests for boxes this pass has made. */
  requests = 0;
  readonly #registry: Registry;
  readonly #changes: Changes;
  readonly #cursor: ListingCursor;
  /** Told of each upkeep that is read, while `callArgsOf` runs. */
  #onRead?: (id: bigint, box: Buffer) => void;

  constructor(registry: Registry, changes: Changes) {
    this.#registry = registry;
    this.#changes = changes;
    const initial = () => ({ isReadingNames: false, rereadFromId: 0n });
    this.#cursor = registry.context.state("arcron listing", initial, registry.scope);
  }

  /** A scan spends only its share of the budget, so that the upkeeps found so far are served before it goes on. */
  async scan(): Promise<"whole" | "partial"> {
    const { budget } = this.#registry.context;
    const spare = budget.keptBy("scan");
    while (!this.#cursor.isReadingNames) {
      const { isLast, hadValues } = await this.#listPage();
      if (isLast && hadValues) return "whole";
      this.#cursor.isReadingNames = isLast;
      if (budget.requestsLeft() <= spare) return "partial";
    }

    const unread = this.#ids((row) => (row.marks & MARK.unread) !== 0);
    const room = Math.max(1, budget.requestsLeft() - spare);
    await this.#readEach([...unread, ...this.#worthRereading()].slice(0, room));
    this.#cursor.isReadingNames = unread.length > room;
    return this.#cursor.isReadingNames ? "partial" : "whole";
  }

  /** Reads these boxes again, in at most so many requests. Returns the ids that are now known to be current. */
  async refresh(ids: bigint[], requests: number): Promise<bigint[]> {
    if (ids.length <= MAX_READ_SINGLY) return this.#readEach(ids.slice(0, requests));
    const { height } = this.#registry.algod.rounds;
    const { throughId, hadValues, round = height } = await this.#readPage(undefined);
    const isCovered = (id: bigint) => hadValues && round >= height && id <= (throughId ?? id);
    const rest = ids.filter((id) => !isCovered(id)).slice(0, requests - 1);
    return [...ids.filter(isCovered), ...(await this.#readEach(rest))];
  }

  /** The table keeps no call arguments, so this reads the boxes again. It leaves out those that it could not read. */
  async callArgsOf(ids: bigint[]): Promise<Map<bigint, Uint8Array[]>> {
    const { budget } = this.#registry.context;
    const wanted = new Set(ids);
    const callArgs = new Map<bigint, Uint8Array[]>();
    this.#onRead = (id, box) => wanted.has(id) && callArgs.set(id, decodeCallArgs(box));
    // A page can be a megabyte long. Single reads are lighter, while there is also room to try and send each.
    const fitsSingly = 3 * ids.length < budget.requestsLeft();
    try {
      await (fitsSingly ? this.#readEach(ids) : this.refresh(ids, budget.requestsFor("scan")));
    } catch (error) {
      if (isBug(error)) throw error;
    }
    this.#onRead = undefined;
    return callArgs;
  }

  /** Returns the ids that it could read, from a node that is not behind. Throws if every request failed. */
  async #readEach(ids: bigint[]): Promise<bigint[]> {
    const { algod, appId, table } = this.#registry;
    const { height } = algod.rounds;
    const { results, errors } = await inParallel(ids, (id) => algod.box(appId, boxName(id)));
    this.requests += results.size;
    if (errors.length > 0 && results.size === 0) throw errors[0];
    for (const [id, box] of results) {
      const old = table.get(id);
      if (box) table.put(this.#read(id, box.value, box.round, old));
      else if (old) {
        this.#changes.gone(old);
        table.replace(id, id, []);
      }
    }
    return [...results].filter(([, box]) => (box?.round ?? height) >= height).map(([id]) => id);
  }

  async #listPage(): Promise<{ isLast: boolean; hadValues: boolean }> {
    const { next } = this.#cursor;
    // If the request fails, the listing starts again: a token may mean nothing to the next node.
    this.#cursor.next = undefined;
    const { token, throughId, hadValues } = await this.#readPage(next);
    if (token !== undefined && throughId !== undefined) this.#cursor.next = { token, fromId: throughId + 1n };
    return { isLast: token === undefined, hadValues };
  }

  /** Each page replaces its own range of ids, so only one page is ever held in memory. */
  async #readPage(after: ListingCursor["next"]) {
    const { algod, appId, table } = this.#registry;
    const { boxes, round, next: token } = await algod.boxes(appId, BOX_PREFIX, after?.token);
    this.requests += 1;
    const fromId = after?.fromId ?? 0n;
    const listed = new Map<bigint, string | undefined>();
    for (const { name, value } of boxes) {
      const id = idOfBox(Buffer.from(name, "base64"));
      if (id !== undefined && id >= fromId) listed.set(id, value);
    }
    const ids = [...listed.keys()].sort((a, b) => (a < b ? -1 : 1));
    if (token !== undefined && ids.length === 0)
      throw new NodeFault("a listing of boxes that does not advance");
    const throughId = token === undefined ? undefined : ids.at(-1);

    const known = new Map<bigint, Row>();
    for (const old of table.rows(fromId, throughId)) known.set(old.upkeep.id, old);
    const rows = ids.map((id) => this.#rowFor(id, listed.get(id), round, known.get(id)));
    for (const [id, old] of known) {
      if (listed.has(id)) continue;
      if (this.#changes.isNewerThan(old, round)) rows.push(old);
      else this.#changes.gone(old);
    }
    if (rows.length > ids.length) rows.sort((a, b) => (a.upkeep.id < b.upkeep.id ? -1 : 1));
    table.replace(fromId, throughId, rows);
    return {
      token,
      throughId,
      round,
      hadValues: boxes.length === 0 || boxes.some((box) => box.value !== undefined),
    };
  }

  #rowFor(id: bigint, value: string | undefined, round: number | undefined, old?: Row): Row {
    if (value === undefined) return old ?? headlessRow(id, MARK.unread);
    return this.#read(id, Buffer.from(value, "base64"), round, old);
  }

  #read(id: bigint, box: Buffer, round: number | undefined, old?: Row): Row {
    const row = this.#changes.read(id, box, round, old);
    if (hasHead(row)) this.#onRead?.(id, box);
    return row;
  }

  /** Only a run or a top-up changes a box, and neither matters to an upkeep that is funded and not due. */
  #worthRereading(): bigint[] {
    const { height } = this.#registry.algod.rounds;
    const ids = this.#ids((row) => hasHead(row) && (row.upkeep.isStarved || row.upkeep.nextRound < height));
    const turn = Math.max(
      0,
      ids.findIndex((id) => id >= this.#cursor.rereadFromId),
    );
    const chosen = [...ids.slice(turn), ...ids.slice(0, turn)].slice(0, REREADS_PER_SCAN);
    this.#cursor.rereadFromId = (chosen.at(-1) ?? 0n) + 1n;
    return chosen;
  }

  #ids(matches: (row: Row) => boolean): bigint[] {
    const ids: bigint[] = [];
    for (const row of this.#registry.table.rows()) if (matches(row)) ids.push(row.upkeep.id);
    return ids;
  }
}
