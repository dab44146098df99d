// `registry turn`.
import type { SigningOptions } from "../options.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";

export async function turn(options: SigningOptions): Promise<void> {
  const session = await openToSign(options);
  const { registry } = session;
  const plan = await registry.planTurnCycle();
  await propose(options, session, {
    title: `Turn the cycle of ${registry.address}`,
    plan,
    facts: { registry: registry.address, tasks: plan.tasks },
    outcome: ({ cycle, isFinished }) => ({
      text: isFinished
        ? `Done. The registry is at cycle ${cycle}.`
        : "Tasks were added meanwhile. Run this again.",
      facts: { cycle: Number(cycle), finished: isFinished },
    }),
  });
}
