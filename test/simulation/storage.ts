import { readBlob } from "../../keeper/store/blobs.ts";
import { decode } from "../../keeper/store/codec.ts";
import { migrate } from "../../keeper/store/schema.ts";
import { SHARED_STATE } from "../../keeper/store/state.ts";
import { nodeSqlite } from "../support/sqlite.ts";
import type { Part } from "./plan.ts";
import type { Platform } from "./platform.ts";
import type { Witness } from "./witness.ts";

export const QUOTA_ERROR = "Exceeded allowed rows written: the quota is spent";

/** In hex or base64, a signed transaction is longer than any hash or address. */
const SIGNED_BYTES = /(?<=":?)[\w+/=]{150,}/g;

/** Runs share their databases and roll them back, so that tables are made and statements prepared only once. */
const idleDatabases = [];

/** The object's SQLite, which outlives every instance. The witness sees each commit. */
export class Storage {
  readonly #sql = idleDatabases.pop() ?? emptyDatabase();
  readonly #platform: Platform;
  readonly #witness: Witness;
  /** Answers to queries, until their table or their blob is next written. Most of the keeper's queries repeat. */
  readonly #answers = new Map<string, Map<string, object[]>>();
  #signed?: string;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#witness = platform.witness;
    this.#sql.run("BEGIN");
  }

  /** `step` throws once the instance has died. `onEffect` hears of each write and each commit. */
  driver(plan: Part, step = () => {}, onEffect = () => {}) {
    let writes: Write[] | undefined;
    const run = (query: string, ...params) => {
      step();
      const { verb, table } = parse(query);
      if (verb === "SELECT") return this.#select(table, query, params);
      if (!table) return this.#sql.run(query, ...params);
      if (this.#platform.isQuotaSpent) throw new Error(QUOTA_ERROR);
      for (const part of [table, rowsOf(table, params)]) this.#answers.delete(part);
      const rows = this.#sql.run(query, ...params);
      if (writes) writes.push({ verb, table, params });
      else this.#committed([{ verb, table, params }], plan);
      onEffect();
      return rows;
    };
    const transaction = (work) => {
      writes = [];
      this.#sql.run("SAVEPOINT work");
      try {
        const result = work();
        this.#committed(writes, plan);
        onEffect();
        return result;
      } catch (error) {
        this.#sql.run("ROLLBACK TO work");
        this.#answers.clear();
        throw error;
      } finally {
        this.#sql.run("RELEASE work");
        writes = undefined;
      }
    };
    return { run, transaction };
  }

  close() {
    this.#sql.run("ROLLBACK");
    idleDatabases.push(this.#sql);
  }

  #select(table: string, query: string, params: unknown[]) {
    const part = rowsOf(table, params);
    if (!this.#answers.has(part)) this.#answers.set(part, new Map());
    const [answers, key] = [this.#answers.get(part), `${query} ${params}`];
    if (!answers.has(key)) answers.set(key, this.#sql.run(query, ...params));
    return [...answers.get(key)];
  }

  #committed(writes: Write[], plan: Part) {
    for (const { verb, table, params } of writes) {
      const texts = params.map((param) => String(param instanceof ArrayBuffer ? Buffer.from(param) : param));
      this.#witness.output("a stored row", texts.join());
      if (table === "blobs" && !this.#witness.retired.has(plan.signer)) this.#witness.storedState(plan);
      if (verb === "INSERT" && table === "outbox") this.#witness.storedAlerts(texts.at(-1), plan);
    }
    if (writes.some(({ table, params }) => table === "blobs" && params[0] === SHARED_STATE))
      this.#showFlights(plan);
  }

  /** Decoding the state is slow, so it is done only when the signed bytes in it have changed. */
  #showFlights(plan: Part) {
    const text = readBlob(
      { run: (query, name) => this.#select("blobs", query, [name]) },
      SHARED_STATE,
    ).toString();
    const signed = String(text.match(SIGNED_BYTES));
    if (signed === this.#signed) return;
    this.#signed = signed;
    this.#witness.storedFlights([...(decode(text).get("flights")?.values() ?? [])], plan);
  }
}

function emptyDatabase() {
  const sql = nodeSqlite();
  // Otherwise each RETURNING clause sets up a temporary file, which takes twice as long as the write.
  sql.run("PRAGMA temp_store = MEMORY");
  migrate(sql);
  return sql;
}

/** A statement about one blob has the blob's name as its first parameter. */
function rowsOf(table: string, [name]: unknown[]) {
  return table === "blobs" && name !== undefined ? `blobs ${name}` : table;
}

interface Write {
  verb: string;
  table: string;
  params: unknown[];
}

const parsed = new Map<string, { verb: string; table?: string }>();

/** A statement that changes the schema has no table here. */
function parse(query: string) {
  if (!parsed.has(query)) {
    const tables = new Set(query.match(/(?<=\b(?:FROM|INTO|JOIN) |^UPDATE )\w+/g));
    if (tables.size > 1) throw new Error(`The model of storage takes one table in a statement: ${query}`);
    parsed.set(query, { verb: /\w+/.exec(query)[0], table: [...tables][0] });
  }
  return parsed.get(query);
}
