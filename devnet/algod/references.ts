import { Buffer } from "node:buffer";
import type { Address, ApplicationTransactionFields, Transaction } from "algosdk";
import { Refusal } from "./errors.ts";
import { BYTES_PER_BOX_REFERENCE, MAX_GROUP_SIZE, MAX_REFERENCES } from "./protocol.ts";
import { appAddress, boxKey, pairKey, type State } from "./state.ts";

/** What a simulation reached without a reference, in the shape of `unnamed-resources-accessed`. */
export interface Unnamed {
  accounts?: string[];
  apps?: bigint[];
  assets?: bigint[];
  "asset-holdings"?: { account: string; asset: bigint }[];
  "app-locals"?: { account: string; app: bigint }[];
  boxes?: { app: bigint; name: Uint8Array }[];
  "extra-box-refs"?: number;
}

/** Counts a call's references, other than those in its access list. */
export function referencesOn({
  accounts,
  foreignApps,
  foreignAssets,
  boxes,
}: ApplicationTransactionFields): number {
  return accounts.length + foreignApps.length + foreignAssets.length + boxes.length;
}

/** What a group's programs may touch. Members share their references, but a pair must be on one member. */
export class References {
  readonly #accounts = new Set<string>();
  readonly #apps = new Set<bigint>();
  readonly #assets = new Set<bigint>();
  readonly #holdings = new Set<string>();
  readonly #locals = new Set<string>();
  readonly #boxes = new Set<string>();
  readonly #boxBytes = new Map<string, number>();
  #boxReferences = 0;
  /** A simulation allows as many as a full group could carry, which does not prove that they fit. */
  #room = MAX_GROUP_SIZE * MAX_REFERENCES;
  readonly #unnamed?: Unnamed;

  /** With `unnamed`, a missing reference is noted there and allowed. */
  constructor(group: Transaction[], unnamed?: Unnamed) {
    this.#unnamed = unnamed;
    for (const transaction of group) this.#share(transaction);
  }

  needAccount(account: string): void {
    if (this.#accounts.has(account)) return;
    const unnamed = this.#excuse(`unavailable Account ${account}`);
    unnamed.accounts = [...(unnamed.accounts ?? []), account];
    this.#accounts.add(account);
  }

  needApp(app: bigint): void {
    if (this.#apps.has(app)) return;
    const unnamed = this.#excuse(`unavailable App ${app}`);
    unnamed.apps = [...(unnamed.apps ?? []), app];
    this.#apps.add(app);
    this.#accounts.add(appAddress(app));
  }

  needAsset(asset: bigint): void {
    if (this.#assets.has(asset)) return;
    const unnamed = this.#excuse(`unavailable Asset ${asset}`);
    unnamed.assets = [...(unnamed.assets ?? []), asset];
    this.#assets.add(asset);
  }

  needHolding(account: string, asset: bigint): void {
    if (this.#holdings.has(pairKey(account, asset))) return;
    this.needAccount(account);
    this.needAsset(asset);
    const unnamed = this.#excuse(`unavailable Holding ${asset}+${account}`, 0);
    unnamed["asset-holdings"] = [...(unnamed["asset-holdings"] ?? []), { account, asset }];
    this.#holdings.add(pairKey(account, asset));
  }

  needLocals(account: string, app: bigint): void {
    if (this.#locals.has(pairKey(account, app))) return;
    this.needAccount(account);
    this.needApp(app);
    const unnamed = this.#excuse(`unavailable Local State ${app}+${account}`, 0);
    unnamed["app-locals"] = [...(unnamed["app-locals"] ?? []), { account, app }];
    this.#locals.add(pairKey(account, app));
  }

  needBox(app: bigint, name: Uint8Array, bytes: number): void {
    const key = boxKey(app, name);
    if (!this.#boxes.has(key)) {
      const unnamed = this.#excuse(`invalid Box reference 0x${Buffer.from(name).toString("hex")}`);
      unnamed.boxes = [...(unnamed.boxes ?? []), { app, name }];
      this.#boxes.add(key);
      this.#boxReferences += 1;
    }
    this.#boxBytes.set(key, bytes);
    this.#checkBoxBudget("write");
  }

  /** Every box that is named counts against the budget, whether or not a program reads it. */
  readNamedBoxes(state: State): void {
    for (const key of this.#boxes) this.#boxBytes.set(key, state.boxes.get(key)?.length ?? 0);
    this.#checkBoxBudget("read");
  }

  #checkBoxBudget(use: "read" | "write"): void {
    const bytes = [...this.#boxBytes.values()].reduce((sum, size) => sum + size, 0);
    const missing = Math.ceil(bytes / BYTES_PER_BOX_REFERENCE) - this.#boxReferences;
    if (missing <= 0 && !this.#unnamed?.["extra-box-refs"]) return;
    const unnamed = this.#excuse(
      `${use} budget exceeded (${bytes} > ${this.#boxReferences * BYTES_PER_BOX_REFERENCE})`,
      0,
    );
    unnamed["extra-box-refs"] = missing > 0 ? missing : undefined;
  }

  #excuse(refusal: string, slots = 1): Unnamed {
    this.#room -= slots;
    if (!this.#unnamed || this.#room < 0) throw new Refusal(refusal);
    return this.#unnamed;
  }

  #share({ sender, payment, assetTransfer: transfer, applicationCall: call }: Transaction): void {
    if (call) this.#shareCall(sender, call);
    else if (transfer) {
      const parties = [sender, transfer.receiver, transfer.assetSender, transfer.closeRemainderTo];
      this.#shareTogether(parties, [], [transfer.assetIndex]);
    } else this.#shareTogether([sender, payment?.receiver, payment?.closeRemainderTo], [], []);
  }

  #shareCall(sender: Address, call: ApplicationTransactionFields): void {
    this.#shareTogether([sender, ...call.accounts], [call.appIndex, ...call.foreignApps], call.foreignAssets);
    this.#room -= referencesOn(call);
    const boxes = [...call.boxes];
    for (const { address, appIndex, assetIndex, holding, locals, box } of call.access) {
      // The zero address stands for the sender, and app 0 for the app called.
      const account = (named: Address) => String(named.publicKey.some(Boolean) ? named : sender);
      if (address) this.#accounts.add(String(address));
      else if (appIndex) this.#apps.add(appIndex);
      else if (assetIndex) this.#assets.add(assetIndex);
      else if (holding) this.#holdings.add(pairKey(account(holding.address), holding.assetIndex));
      else if (locals) this.#locals.add(pairKey(account(locals.address), locals.appIndex || call.appIndex));
      else boxes.push(box ?? { appIndex: 0n, name: new Uint8Array() });
    }
    for (const { appIndex, name } of boxes) this.#boxes.add(boxKey(appIndex || call.appIndex, name));
    this.#boxReferences += boxes.length;
  }

  #shareTogether(addresses: (Address | undefined)[], apps: bigint[], assets: readonly bigint[]): void {
    for (const app of apps) this.#apps.add(app);
    for (const asset of assets) this.#assets.add(asset);
    for (const account of [...addresses.filter(Boolean).map(String), ...apps.map(appAddress)]) {
      this.#accounts.add(account);
      for (const app of apps) this.#locals.add(pairKey(account, app));
      for (const asset of assets) this.#holdings.add(pairKey(account, asset));
    }
  }
}
