import type { Failure, Work } from "../../../core/ports/work.ts";
import type { Simulated } from "../node/replies.ts";
import { OPCODES_PER_PADDING, paddingDrafts } from "../padding.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import type { Call, Draft } from "../types.ts";
import { opcodesBorrowed } from "./costs.ts";
import { asAccessList, attach, paddingFor } from "./references.ts";
import type { SimulateOptions } from "./simulate-group.ts";

/** Each round of padding is a request. Three are enough unless a target grows with what it is given. */
const MAX_ROUNDS = 5;

export type Try = (drafts: Draft[], options?: SimulateOptions) => Promise<Simulated>;

export function draftsOf({ occurrences, call }: Work<Call>): Draft[] {
  return occurrences.map((_, index) => ({ body: call.body, fee: 0n, lease: call.leases?.[index] }));
}

/** A hint that more opcodes are worth trying. A target that fakes it gains a request or two. */
export function mayLackOpcodes({ failure }: Simulated): boolean {
  return failure?.message.includes("cost budget exceeded") ?? false;
}

/**
 * Finds the cheapest group that runs one call, given its first simulation: with the references that it touched,
 * and the padding that those and its opcodes need. Returns the last simulation, which may have failed.
 */
export async function fitAlone(
  call: Draft,
  first: Simulated,
  attempt: Try,
  sender: string,
): Promise<{ drafts: Draft[]; simulated: Simulated } | Failure> {
  let drafts = [call];
  let simulated = first;
  let padding = 0;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (mayLackOpcodes(simulated)) {
      const measured = await attempt(drafts, { extraOpcodes: true });
      if (measured.failure) return { drafts, simulated: measured };
      // At least one more, for a call that needs its opcodes before its own inner calls have added theirs.
      padding += Math.max(1, Math.ceil(opcodesBorrowed(measured.members) / OPCODES_PER_PADDING));
    } else {
      if (simulated.failure) return { drafts, simulated };
      const attached = attach(drafts, simulated);
      if (attached.unplaced === 0) return { drafts: attached.drafts, simulated };

      const listed = padding === 0 ? asAccessList(call, simulated, sender) : undefined;
      const confirmed = listed && (await attempt([listed], { strict: true }));
      if (listed && confirmed && !confirmed.failure) return { drafts: [listed], simulated: confirmed };
      padding += paddingFor(attached.unplaced);
    }
    // Padding goes first, since an inner call adds its opcodes only once it has run.
    const pads = paddingDrafts(padding, MAX_GROUP_SIZE - 1);
    if (!pads) break;
    drafts = [...pads, call];
    simulated = await attempt(drafts);
  }
  return {
    kind: "not_sent",
    cause: "task",
    reason: "it needs more opcodes or references than one group can carry",
  };
}
