// Each call travels as its config says, and trouble on its way is not blamed on the nodes.
import type { Part } from "../plan.ts";
import type { Witness } from "../witness.ts";
import type { Transaction } from "../world.ts";

const LEAST_BUMP_AFTER_MS = 10_000;

export class Routes {
  readonly #witness: Witness;
  /** By transaction id, the times at which it was sent to `send_rpc`. */
  readonly #relayedAtMs = new Map<string, number[]>();
  readonly #sentInPublic = new Set<string>();

  constructor(witness: Witness) {
    this.#witness = witness;
  }

  sent({ id, purpose, via }: Transaction, plan: Part, isToRelay: boolean) {
    const witness = this.#witness;
    // Bytes that went to a public node before `send_rpc` was set are no secret, though a relay has had them since.
    const wasPrivate =
      (this.#relayedAtMs.has(id) && !this.#sentInPublic.has(id)) || witness.signings.get(id)?.plan.isPrivate;
    if (purpose !== "filler" && (plan.isPrivate || wasPrivate) && !isToRelay) {
      witness.fail("private", `${id} was sent to a public node`);
    }
    if (isToRelay) this.#countRelayed(id);
    else this.#sentInPublic.add(id);
    const isAsConfigured = purpose.job ? via === plan.jobs[purpose.job]?.via : !via || plan.hasArcronRelay;
    if (!isAsConfigured)
      witness.fail("allow-list", `${id} goes through ${via ?? "nothing"}, unlike its config`);
  }

  logged(line: string) {
    const witness = this.#witness;
    if (!line.includes('"event":"node_fault"') || !line.includes('"node":"node')) return;
    // Where blocks are slower than `bump_after`, a node is passed over with no fault at all.
    if (witness.faults.size === 0 || witness.world.blockMs >= LEAST_BUMP_AFTER_MS) return;
    if (hadOnly(witness, "bad relay", "relay that holds or drops")) witness.fail("true cause", line);
  }

  /** A relay that has taken a call is sent it again only when its nonce's turn comes, and at each `bump_after`. */
  #countRelayed(id: string) {
    const witness = this.#witness;
    const timesMs = [...(this.#relayedAtMs.get(id) ?? []), witness.time.nowMs()];
    this.#relayedAtMs.set(id, timesMs);
    const spanMs = timesMs.at(-1) - timesMs.at(-3);
    if (spanMs < LEAST_BUMP_AFTER_MS && hadOnly(witness, "relay that holds or drops")) {
      witness.fail("private", `${id} was sent to the relay 3 times in ${spanMs} ms`);
    }
  }
}

/** Whether nothing but these faults has got in the keeper's way so far. */
export function hadOnly({ faults, facts }: Witness, ...allowed: string[]) {
  return [...faults].every((fault) => allowed.includes(fault)) && !facts.ever("a limit was met");
}
