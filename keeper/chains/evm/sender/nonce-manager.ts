import type { Address } from "viem";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { EvmFlight } from "./flight.ts";

export interface NonceAccount {
  /** Every lower nonce is used. */
  count: number;
  /** Whether a node's higher count is believed: until the key's first receipt, and after it was used elsewhere. */
  open: boolean;
  /** The last height at which a node's count was ours. */
  agreedAtHeight: number;
  /** A higher count that has been looked into already. */
  doubted?: number;
}

/**
 * The keeper's own count of its nonces, since a node's can be stale or invented. Signing changes nothing
 * here: a nonce is held by its stored flight, so one that was signed and never stored leaves no gap.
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
    return this.#accounts.get(this.#signer) ?? { count: 0, open: true, agreedAtHeight: 0 };
  }

  /** This key's. */
  flights(): EvmFlight[] {
    return (this.#context.flights() as EvmFlight[]).filter((flight) => flight.signer === this.#signer);
  }

  next(nodeCount: number): number {
    const { count, open } = this.account;
    return Math.max(count, open ? nodeCount : 0, ...this.flights().map(({ signed }) => signed.nonce + 1));
  }

  /** For a flight of any key that is in the block at `height`. */
  spent({ signer, signed }: EvmFlight, height: number): void {
    if (signed.nonce < (this.#accounts.get(signer)?.count ?? 0)) return;
    this.#accounts.set(signer, { count: signed.nonce + 1, open: false, agreedAtHeight: height });
  }

  /** Two keepers with one key would each run every tick, so jobs stop until the operator has looked. */
  takenByAnother(nonce: number, by: string): void {
    const { count } = this.account;
    this.#accounts.set(this.#signer, { count: Math.max(count, nonce + 1), open: true, agreedAtHeight: 0 });
    this.#context.pauseJobs(
      `nonce ${nonce} of ${this.#signer} was used by ${by}. Someone else may have this key.`,
    );
  }

  /** For a chain that has lost its history. */
  forget(): void {
    this.#accounts.delete(this.#signer);
  }
}
