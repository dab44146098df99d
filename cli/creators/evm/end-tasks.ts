import { formatAmount } from "../../../keeper/core/amount.ts";
import { readIdOf } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import type { Row } from "../proposal.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";
import { timeInWords } from "./words.ts";

export async function end(how: "cancel" | "stop", texts: string[], options: SigningOptions): Promise<void> {
  const ids = [...new Set(texts.map((text) => readIdOf("task", text)))];
  const session = await openToSign(options);
  const { registry, network } = session;
  const plan = await (how === "stop" ? registry.planStop(ids) : registry.planCancel(ids));
  const fate = ({ hasStarted, depositRefund }: (typeof plan.tasks)[number]) => {
    const refund = formatAmount(depositRefund, registry.token);
    if (!hasStarted) return `ends now. It has not started, so half its deposit comes back: ${refund}`;
    if (how === "stop") return `ends now. ${refund} comes back, with half the fee for the rest of this cycle`;
    return `runs until ${timeInWords(plan.cycleEndSecs, plan.nowSecs)}. Then ${refund} comes back`;
  };
  const named = `${ids.length === 1 ? "task" : "tasks"} ${ids.join(", ")}`;
  await propose(options, session, {
    title: `End ${named} on ${network.name}`,
    plan,
    rows: plan.tasks.map((task): Row => [`Task ${task.id}`, fate(task)]),
    facts: { ids },
    outcome: () => ({
      text: `${how === "stop" ? "Stopped" : "Cancelled"} ${named}. Prepaid gas stays yours: see \`edgekeeper task withdraw\`.`,
    }),
  });
}
