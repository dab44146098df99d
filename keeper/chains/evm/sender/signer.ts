import { type Address, type Hex, keccak256, type LocalAccount, parseTransaction } from "viem";
import { max } from "../../../core/bigints.ts";
import type { Clock } from "../../../core/time.ts";
import { TEST_MESSAGE } from "../../keys/key.ts";
import type { HeadState } from "../heads.ts";
import type { Payload } from "../types.ts";
import type { EvmFlight } from "./flight.ts";

/** The only holder of the key. Everything that it signs is bound to the configured chain id. */
export class Signer {
  readonly address: Address;
  readonly #account: LocalAccount;
  readonly #chainId: number;
  readonly #clock: Clock;

  constructor(account: LocalAccount, chainId: number, clock: Clock) {
    this.address = account.address;
    this.#account = account;
    this.#chainId = chainId;
    this.#clock = clock;
  }

  /** Returns a flight with no occurrences, which the caller adds. */
  async signNew(
    payload: Payload,
    nonce: number,
    risk: bigint,
    head: Pick<HeadState, "height" | "nonce">,
  ): Promise<EvmFlight> {
    const raw = await this.#sign(payload, nonce);
    const hash = keccak256(raw);
    const signedAtMs = this.#clock.nowMs();
    const contested = head.nonce > nonce || undefined;
    const signed = {
      nonce,
      raw,
      pricedAtMs: signedAtMs,
      value: payload.value,
      signedHeight: head.height,
      contested,
    };
    return {
      id: hash,
      signer: this.address,
      occurrences: [],
      txIds: [hash],
      signed,
      risk,
      signedAtMs,
      mined: false,
    };
  }

  /** Returns the flight with one more hash. Any of its hashes can be mined, so its risk never falls. */
  async replace(flight: EvmFlight, payload: Payload, risk: bigint): Promise<EvmFlight> {
    const raw = await this.#sign(payload, flight.signed.nonce);
    return {
      ...flight,
      txIds: [...flight.txIds, keccak256(raw)],
      signed: { ...flight.signed, raw, pricedAtMs: this.#clock.nowMs(), refused: undefined },
      risk: max(risk, flight.risk),
    };
  }

  async signTestMessage(): Promise<void> {
    await this.#account.signMessage({ message: TEST_MESSAGE });
  }

  #sign({ fees, ...call }: Payload, nonce: number): Promise<Hex> {
    const priced =
      fees.tip === undefined
        ? ({ type: "legacy", gasPrice: fees.cap } as const)
        : ({ type: "eip1559", maxFeePerGas: fees.cap, maxPriorityFeePerGas: fees.tip } as const);
    return this.#account.signTransaction({ ...call, ...priced, nonce, chainId: this.#chainId });
  }
}

/** Decodes the flight's newest bytes. The encoding leaves out each field that is zero. */
export function payloadOf({ signed }: EvmFlight): Payload {
  const tx = parseTransaction(signed.raw);
  const fees =
    tx.type === "legacy"
      ? { cap: tx.gasPrice ?? 0n }
      : { cap: tx.maxFeePerGas ?? 0n, tip: tx.maxPriorityFeePerGas ?? 0n };
  return { to: tx.to as Address, data: tx.data ?? "0x", value: tx.value ?? 0n, gas: tx.gas ?? 0n, fees };
}
