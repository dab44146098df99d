import { getApplicationAddress } from "algosdk";
import type { Problem } from "../../../core/notices.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../core/time.ts";
import type { Registry } from "../registry/registry.ts";
import { findRelayFlaw, type RelayFlaw } from "./flaw.ts";

const VERIFIED_FOR_MS = 4 * HOUR_MS;
const UNFIT_FOR_MS = 5 * MINUTE_MS;
/** The relay is left unused for a day once this many of its latest landings have done nothing. */
const MAX_LOSSES = 3;
const LANDINGS_REMEMBERED = 20;
const REST_MS = DAY_MS;

export interface StoredRelay {
  /** The relay and the keeper's address that the rest is about. */
  subject?: string;
  verifyAtMs?: number;
  flaw?: RelayFlaw;
  /** For each of the latest landings, whether it was a loss. */
  losses?: boolean[];
  restsUntilMs?: number;
}

/** Whether the relay may be used. Without it every upkeep is still served, so its problems are only warnings. */
export class RelayStanding {
  readonly id: bigint;
  readonly address: string;
  readonly #registry: Registry;
  readonly #state: StoredRelay;
  readonly #subject: string;

  constructor(id: bigint, registry: Registry) {
    this.id = id;
    this.address = getApplicationAddress(id).toString();
    this.#registry = registry;
    this.#state = registry.context.state("arcron relay", () => ({}), registry.scope);
    this.#subject = `${id} ${registry.address}`;
  }

  get isUsable(): boolean {
    return this.#isVerified && !this.#state.flaw && !this.#isResting;
  }

  problem(): Problem | undefined {
    if (!this.#isVerified || this.isUsable) return undefined;
    const { flaw, restsUntilMs = 0 } = this.#state;
    const { text, fix } = flaw ?? {
      text: `${MAX_LOSSES} of its calls landed before their due round, and paid their fees for nothing`,
      fix: `It is tried again at ${new Date(restsUntilMs).toISOString()}. If this recurs, remove relay from the config.`,
    };
    return {
      kind: "relay_unused",
      text: `The relay is not in use, so upkeeps land a round later: ${text}.`,
      fix,
    };
  }

  async verify(): Promise<void> {
    const { algod, address, context } = this.#registry;
    const { clock } = context;
    const state = this.#state;
    if (this.#isVerified && clock.nowMs() < (state.verifyAtMs ?? 0)) return;
    const flaw = await findRelayFlaw(algod, this.id, address);
    if (!this.#isVerified) Object.assign(state, { subject: this.#subject, losses: [], restsUntilMs: 0 });
    Object.assign(state, { flaw, verifyAtMs: clock.nowMs() + (flaw ? UNFIT_FOR_MS : VERIFIED_FOR_MS) });
  }

  /** After a call has failed, the next scan checks that the relay is still there. */
  doubt(): void {
    this.#state.verifyAtMs = 0;
  }

  noteLanding({ isLoss }: { isLoss: boolean }): void {
    const { clock, log } = this.#registry.context;
    if (this.#isResting) return;
    const losses = [...(this.#state.losses ?? []), isLoss].slice(-LANDINGS_REMEMBERED);
    this.#state.losses = losses;
    if (losses.filter(Boolean).length < MAX_LOSSES) return;
    const restsUntilMs = clock.nowMs() + REST_MS;
    Object.assign(this.#state, { losses: [], restsUntilMs });
    log("relay_stopped", { relay: this.id, losses: MAX_LOSSES, until: new Date(restsUntilMs).toISOString() });
  }

  get #isVerified(): boolean {
    return this.#state.subject === this.#subject;
  }

  get #isResting(): boolean {
    return this.#registry.context.clock.nowMs() < (this.#state.restsUntilMs ?? 0);
  }
}
