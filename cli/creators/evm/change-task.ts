// `task update` and `task start`.
import type { RegistryClient } from "../../../clients/evm/index.ts";
import { roundedUp } from "../../../clients/words.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { cronSchedule } from "../../../keeper/core/schedule.ts";
import { readIdOf, readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import type { Row } from "../proposal.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";
import { readTerms, type TermOptions } from "./task-options.ts";
import { GWEI, secondsInWords } from "./words.ts";

type Terms = Awaited<ReturnType<RegistryClient["planUpdate"]>>["after"];

export async function update(text: string, options: SigningOptions & TermOptions): Promise<void> {
  const id = readIdOf("task", text);
  const { cron, gas, gasPriceCap, feeCap, deadline } = options;
  if ([cron, gas, gasPriceCap, feeCap, deadline].every((flag) => flag === undefined))
    throw new BadInput("say what changes, with --cron, --gas, --gas-price-cap, --fee-cap or --deadline");
  const schedule = readOption("--cron", cron, cronSchedule);
  const session = await openToSign(options);
  const { registry, network } = session;
  const plan = await registry.planUpdate(id, { cron: schedule?.text, ...readTerms(options, registry) });
  const { after, mostPaid } = plan;
  const before = new Map(termRows(registry, plan.before));
  const changed = termRows(registry, after).filter(([label, value]) => value !== before.get(label));
  await propose(options, session, {
    title: `Change task ${id} on ${network.name}`,
    plan,
    rows: [
      ...changed.map(([label, value]): Row => [label, `${before.get(label)} → ${value}`]),
      ["Pays now", mostPaid > 0n && `at most ${formatAmount(roundedUp(mostPaid), registry.token)}`],
    ],
    facts: {
      ...{ id, cron: after.cron ?? null, max_gas: after.gas, gas_price_cap: after.gasPriceCap },
      ...{ deposit: after.feeCap, deadline_seconds: after.deadlineSecs || null },
    },
    outcome: () => ({ text: `Changed task ${id}. It waits for a minute before it runs again.` }),
  });
}

export async function start(text: string, options: SigningOptions): Promise<void> {
  const id = readIdOf("task", text);
  const session = await openToSign(options);
  const { registry, network } = session;
  const plan = await registry.planStart(id);
  await propose(options, session, {
    title: `Start task ${id} on ${network.name}`,
    plan,
    rows: [["Fee", `about ${formatAmount(roundedUp(plan.fee), registry.token)}, for the rest of this cycle`]],
    facts: { id, start_fee: plan.fee },
    outcome: () => ({ text: `Started task ${id}.` }),
  });
}

function termRows({ token }: RegistryClient, terms: Terms): Row[] {
  return [
    ["Schedule", terms.cron ?? "none"],
    ["Deadline", terms.deadlineSecs > 0 ? secondsInWords(BigInt(terms.deadlineSecs)) : "none"],
    ["Gas", String(terms.gas)],
    ["Gas price cap", formatAmount(terms.gasPriceCap, GWEI)],
    ["Fee cap", formatAmount(terms.feeCap, token)],
  ];
}
