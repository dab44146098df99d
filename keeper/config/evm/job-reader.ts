import type { Abi, Address } from "viem";
import { z } from "zod";
import type { Coin } from "../../core/settings.ts";
import { attempt, refuse } from "../fields.ts";
import { type ContractFunction, parseFunction } from "./abi.ts";
import { templateOf } from "./call.ts";
import type { InputSource } from "./input-fields.ts";
import type { CallTemplate } from "./types.ts";

type Path = PropertyKey[];

/** What all of one job's tables share. */
interface Shared {
  context: z.RefinementCtx;
  coin: Coin;
  source: InputSource;
  /** Every `abi` that the job has named so far. */
  abis: Set<Abi>;
}

/** Reads one of a job's tables, and reports each problem under its full key. */
export class JobReader {
  readonly abi?: Abi;
  readonly #shared: Shared;
  readonly #path: Path;

  constructor(shared: Shared, abi?: Abi, path: Path = []) {
    this.abi = abi;
    this.#shared = shared;
    this.#path = path;
    if (abi) shared.abis.add(abi);
  }

  get coin(): Coin {
    return this.#shared.coin;
  }

  get source(): InputSource {
    return this.#shared.source;
  }

  /** A reader for an inner table, which has the job's ABI unless it names its own. */
  at(path: Path, abi = this.abi): JobReader {
    return new JobReader(this.#shared, abi, [...this.#path, ...path]);
  }

  attempt<Value>(path: Path, read: () => Value): Value {
    return attempt(this.#shared.context, [...this.#path, ...path], read);
  }

  refuse(path: Path, message: string): never {
    return refuse(this.#shared.context, [...this.#path, ...path], message);
  }

  forbid<Table extends object>(table: Table, keys: (keyof Table & string)[], reason: string): void {
    for (const key of keys) if (table[key] !== undefined) this.refuse([key], `${reason}. Remove ${key}`);
  }

  /** Reads the table's `call` key. */
  function(call: string): ContractFunction {
    return this.attempt(["call"], () => parseFunction(call, this.abi));
  }

  /** Reads the table's `call` and `args` keys. */
  call(to: Address, call: string, args: unknown[] = []): CallTemplate {
    const called = this.function(call);
    if (called === z.NEVER) return z.NEVER;
    return this.attempt(["args"], () => templateOf(to, called, args, { ...this.source, coin: this.coin }));
  }
}
