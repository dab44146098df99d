import { Buffer } from "node:buffer";
import { getApplicationAddress } from "algosdk";
import { MIN_BALANCE } from "./protocol.ts";

export interface Account {
  amount: bigint;
  authAddress?: string;
  holdings: number;
  createdAssets: number;
  createdApps: number;
  /** What its apps' pages and schemas lock. */
  appDeposits: bigint;
  boxes: number;
  boxBytes: number;
}

export interface Holding {
  units: bigint;
  isFrozen: boolean;
}

export interface Asset {
  creator: string;
  total: bigint;
  decimals: number;
  defaultFrozen: boolean;
  name?: string;
  unitName?: string;
  manager?: string;
  freeze?: string;
  clawback?: string;
}

export interface App {
  creator: string;
  approvalProgram: Uint8Array;
  clearProgram: Uint8Array;
  extraPages: number;
  schema: { ints: number; bytes: number };
  deposit: bigint;
  globals: Readonly<Record<string, bigint | Uint8Array>>;
}

/** A map whose changes stay apart from its parent's until they are committed. Values never change in place. */
export class Table<Key, Value> {
  /** `undefined` marks a deletion. */
  readonly changes = new Map<Key, Readonly<Value> | undefined>();
  /** Moves whenever a key comes or goes, so that a sorted list of keys can be kept. */
  keysVersion = 0;
  readonly #parent?: Table<Key, Value>;

  constructor(parent?: Table<Key, Value>) {
    this.#parent = parent;
  }

  get(key: Key): Readonly<Value> | undefined {
    return this.changes.has(key) ? this.changes.get(key) : this.#parent?.get(key);
  }

  set(key: Key, value: Readonly<Value> | undefined): void {
    if (value === undefined || !this.changes.has(key)) this.keysVersion += 1;
    if (value === undefined && !this.#parent) this.changes.delete(key);
    else this.changes.set(key, value);
  }

  commit(): void {
    for (const [key, value] of this.changes) this.#parent?.set(key, value);
  }
}

const NO_ACCOUNT: Account = {
  amount: 0n,
  holdings: 0,
  createdAssets: 0,
  createdApps: 0,
  appDeposits: 0n,
  boxes: 0,
  boxBytes: 0,
};

/** The ledger, or a draft on top of one. */
export class State {
  readonly accounts: Table<string, Account>;
  readonly holdings: Table<string, Holding>;
  readonly assets: Table<bigint, Asset>;
  readonly apps: Table<bigint, App>;
  readonly boxes: Table<string, Buffer>;
  /** Transaction ids and leases, each with the last round in which it is taken. */
  readonly taken: Table<string, bigint>;
  /** A new app or asset takes its id from this count, inner transactions included. */
  transactionCount: bigint;
  readonly #parent?: State;

  constructor(parent?: State) {
    this.#parent = parent;
    this.accounts = new Table(parent?.accounts);
    this.holdings = new Table(parent?.holdings);
    this.assets = new Table(parent?.assets);
    this.apps = new Table(parent?.apps);
    this.boxes = new Table(parent?.boxes);
    this.taken = new Table(parent?.taken);
    this.transactionCount = parent?.transactionCount ?? 1_000n;
  }

  commit(): void {
    for (const table of [this.accounts, this.holdings, this.assets, this.apps, this.boxes, this.taken]) {
      table.commit();
    }
    if (this.#parent) this.#parent.transactionCount = this.transactionCount;
  }

  account(address: string): Readonly<Account> {
    return this.accounts.get(address) ?? NO_ACCOUNT;
  }

  changeAccount(address: string, change: (account: Readonly<Account>) => Partial<Account>): void {
    const account = this.account(address);
    this.accounts.set(address, { ...account, ...change(account) });
  }

  credit(address: string, microAlgos: bigint): void {
    this.changeAccount(address, ({ amount }) => ({ amount: amount + microAlgos }));
  }

  /** Writes or deletes a box, and moves its app's minimum balance to match. */
  setBox(app: bigint, name: Uint8Array, value: Buffer | undefined): void {
    const key = boxKey(app, name);
    const old = this.boxes.get(key);
    this.boxes.set(key, value);
    if (old?.length === value?.length) return;
    const size = (box?: { length: number }) => (box ? name.length + box.length : 0);
    this.changeAccount(appAddress(app), ({ boxes, boxBytes }) => ({
      boxes: boxes + (value ? 1 : 0) - (old ? 1 : 0),
      boxBytes: boxBytes + size(value) - size(old),
    }));
  }
}

export function minBalance({ holdings, appDeposits, boxes, boxBytes }: Account): bigint {
  return MIN_BALANCE * BigInt(1 + holdings) + appDeposits + BigInt(2_500 * boxes + 400 * boxBytes);
}

/** Within one app, these keys sort as the boxes' names do. */
export function boxKey(app: bigint, name: Uint8Array): string {
  return `${app}/${Buffer.from(name).toString("hex")}`;
}

export function nameOfBox(key: string): Buffer {
  return Buffer.from(key.slice(key.indexOf("/") + 1), "hex");
}

/** The key of an account's holding of an asset, or its local state in an app. */
export function pairKey(address: string, id: bigint): string {
  return `${address}/${id}`;
}

// Each address costs two hashes, and seeding asks for the same one 100,000 times.
const appAddresses = new Map<bigint, string>();

export function appAddress(app: bigint): string {
  const address = appAddresses.get(app) ?? getApplicationAddress(app).toString();
  appAddresses.set(app, address);
  return address;
}
