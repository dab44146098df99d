import type { Address } from "viem";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { EvmFlight } from "./flight.ts";

export interface NonceAccount {
  /** Every lower nonce is used. */
  count: number;
  /** Whether a node's higher count is believed. It is until the key's first receipt, and after use elsewhere. */
  open: boolean;
  /** The last height at which a node's count matched ours. */
  agreedAtHeight: number;
  /** A higher count that has been looked into already. */
  doubted?: number;
  /** The nonces of flights that were given up unmined. A pool may still mine one when the account gets that far. */
  abandoned?: number[];
}

const NEW_ACCOUNT: NonceAccount = { count: 0, open: true, agreedAtHeight: 0 };

/**
 * The keeper's own count of its nonces, since a node's count can be stale or invented. Signing changes nothing
 * here. A nonce is held by its stored flight, so a flight that was signed and never stored leaves no gap.
 */
export class NonceManager {
  readonly #context: ChainContext;
  readonly #signer: Address;
  readonly #accounts: Map<string, NonceAccount>;

  constructor(context: ChainContext, signer: Address) {
    this.#context = context;
    this.#signer = signer;
    this.#accounts = context.state("evm nonces", () => new Map<string, NonceAccount>());
  }

  get account(): NonceAccount {
    return this.#accounts.get(this.#signer) ?? { ...NEW_ACCOUNT };
  }

  /** The flights that the present key signed. */
  flights(): EvmFlight[] {
    return (this.#context.flights() as EvmFlight[]).filter((flight) => flight.signer === this.#signer);
  }

  next(nodeCount: number): number {
    const { count, open } = this.account;
    return Math.max(count, open ? nodeCount : 0, ...this.flights().map(({ signed }) => signed.nonce + 1));
  }

  /** Whether the next nonce would rest on this count alone. */
  dependsOn(nodeCount: number): boolean {
    return this.account.open && (this.flights().length === 0 || nodeCount > this.next(0));
  }

  /** Notes that a flight, of this key or an earlier one, is in the block at `height`. */
  spent({ signer, signed }: EvmFlight, height: number): void {
    const account = this.#accounts.get(signer) ?? NEW_ACCOUNT;
    if (signed.nonce < account.count) return;
    const abandoned = account.abandoned?.filter((nonce) => nonce > signed.nonce);
    this.#accounts.set(signer, { count: signed.nonce + 1, open: false, agreedAtHeight: height, abandoned });
  }

  /** Two keepers with one key would each run every tick, so jobs stop until the operator has looked. */
  takenByAnother(nonce: number, by: string): void {
    const { count, abandoned } = this.account;
    this.#accounts.set(this.#signer, { ...NEW_ACCOUNT, count: Math.max(count, nonce + 1), abandoned });
    if (abandoned?.includes(nonce)) return;
    this.#context.pauseJobs(
      `nonce ${nonce} of ${this.#signer} was used by ${by}. Someone else may have this key.`,
    );
  }

  /** Takes the nodes' count again, having given up these flights. */
  recount(flights: EvmFlight[]): void {
    const abandoned = new Set([
      ...(this.account.abandoned ?? []),
      ...flights.map(({ signed }) => signed.nonce),
    ]);
    this.#accounts.set(this.#signer, { ...NEW_ACCOUNT, abandoned: [...abandoned] });
  }
}
