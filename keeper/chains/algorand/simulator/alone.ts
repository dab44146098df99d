import type { Failure, Work } from "../../../core/ports/work.ts";
import type { Simulated } from "../node/replies.ts";
import { OPCODES_PER_PADDING, paddingDrafts } from "../padding.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import { type Call, type Draft, isRelayed } from "../types.ts";
import { opcodesBorrowed } from "./costs.ts";
import { asAccessList, attach, paddingFor } from "./references.ts";
import type { SimulateOptions } from "./simulate-group.ts";

/** Each try with more padding is a request. Three are enough, unless a target uses whatever it is given. */
const MAX_TRIES = 5;

export type Try = (drafts: Draft[], options?: SimulateOptions) => Promise<Simulated>;

export function draftsOf({ occurrences, call }: Work<Call>): Draft[] {
  const { bodies, leases } = call;
  // The lease goes on the first transaction, so that a run which is already done is refused for that reason.
  return occurrences.flatMap((_, occurrence) =>
    bodies.map((body, index) => ({
      body,
      fee: 0n,
      lease: index === 0 ? leases?.[occurrence] : undefined,
      endsOccurrence: index === bodies.length - 1,
    })),
  );
}

/** A hint that more opcodes are worth trying. A target that fakes it gains a request or two. */
export function mayLackOpcodes({ failure }: Simulated): boolean {
  return failure?.message.includes("cost budget exceeded") ?? false;
}

/**
 * Finds the cheapest group that runs one occurrence, given its first simulation. The group has the references that
 * the calls touched, and the padding that those and their opcodes need. Returns the last simulation, which may have failed.
 */
export async function fitAlone(
  calls: Draft[],
  first: Simulated,
  attempt: Try,
  sender: string,
): Promise<{ drafts: Draft[]; simulated: Simulated } | Failure> {
  let drafts = calls;
  let simulated = first;
  let padding = 0;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    if (mayLackOpcodes(simulated)) {
      const measured = await attempt(drafts, { extraOpcodes: true });
      if (measured.failure) return { drafts, simulated: measured };
      // At least one is added, since a call may need its opcodes before its own inner calls have added theirs.
      padding += Math.max(1, Math.ceil(opcodesBorrowed(measured.members) / OPCODES_PER_PADDING));
    } else {
      if (simulated.failure) return { drafts, simulated };
      const attached = attach(drafts, simulated);
      if (attached.unplaced === 0) return { drafts: attached.drafts, simulated };

      // An access list must be confirmed by a simulation of the call itself, which a relay's call cannot have.
      const [only] = drafts;
      const mayList = only && drafts.length === 1 && !isRelayed(drafts);
      const listed = mayList ? asAccessList(only, simulated, sender) : undefined;
      const confirmed = listed && (await attempt([listed], { strict: true }));
      if (listed && confirmed && !confirmed.failure) return { drafts: [listed], simulated: confirmed };
      padding += paddingFor(attached.unplaced);
    }
    // Padding goes first, since an inner call adds its opcodes only once it has run.
    const pads = paddingDrafts(padding, MAX_GROUP_SIZE - calls.length);
    if (!pads) break;
    drafts = [...pads, ...calls];
    simulated = await attempt(drafts);
  }
  return {
    kind: "not_sent",
    cause: "task",
    reason: "it needs more opcodes or references than one group can carry",
  };
}
