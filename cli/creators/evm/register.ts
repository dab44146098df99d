import type { RegistryClient } from "../../../clients/evm/index.ts";
import { counted, roundedUp } from "../../../clients/words.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { describeSchedule } from "../../../keeper/core/schedule.ts";
import type { Row } from "../proposal.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";
import { type RegisterOptions, readAmount, readTerms, readWork } from "./task-options.ts";
import { GWEI, runwayCycles, runwayInWords, secondsInWords, timeInWords } from "./words.ts";

type Registration = Awaited<ReturnType<RegistryClient["planRegister"]>>;

export async function registerTask(options: RegisterOptions): Promise<void> {
  const { call, when, schedule, expires } = readWork(options);
  const session = await openToSign(options);
  const { registry, network } = session;
  const value = readAmount("--value", options.value, network.coin) ?? 0n;
  const { runs, cycles, system, priority, force, startNow } = options;
  const terms = readTerms(options, registry);
  const plan = await registry.planRegister({
    ...{ call: { ...call, value }, when, cron: schedule?.text, runs, cycles, system, priority, force },
    ...{ expires, startNow, ...terms },
  });
  const { caller, expirySecs, nowSecs, fees, prepaid } = plan;
  await propose(options, session, {
    title: `Register a ${system ? "system " : ""}task on ${network.name}`,
    plan,
    rows: [
      [
        "Calls",
        `${call.signature} on ${call.to}${value > 0n ? `, with ${formatAmount(value, network.coin)}` : ""}`,
      ],
      ["Caller", `${caller}, your executor: the target sees this address`],
      ["Schedule", schedule && `${schedule.text}: ${describeSchedule(schedule)}`],
      ["When", when && `${when.signature} on ${when.to} is true`],
      [
        "Deadline",
        terms.deadlineSecs
          ? `a tick is skipped ${secondsInWords(BigInt(terms.deadlineSecs))} after its time`
          : undefined,
      ],
      ["Starts", startInWords(plan, registry, options)],
      ["Expires", expirySecs ? timeInWords(expirySecs, nowSecs) : "never"],
      ["Gas", `up to ${plan.gas} a run`],
      ["Gas price", !system && `it waits while the base fee is over ${formatAmount(plan.gasPriceCap, GWEI)}`],
      ...(fees ? feeRows(fees, registry) : []),
      ...(prepaid ? gasRows(prepaid, registry) : []),
    ],
    facts: {
      ...{ registry: registry.address, caller, cron: plan.cron ?? null, max_gas: plan.gas },
      expiry_time: expirySecs ? Number(expirySecs) : null,
      ...(fees && {
        registration_fee: fees.registrationFee,
        deposit: fees.deposit,
        start_fee: fees.startFee,
        fee_per_cycle: fees.feePerCycle,
        runway_cycles: runwayCycles(fees.runway),
      }),
      ...(prepaid && { max_cost_per_run: prepaid.maxCostPerRun, runway_runs: Number(prepaid.runwayRuns) }),
    },
    outcome: ({ id }) => ({ text: `Registered task ${id}.`, facts: { id } }),
  });
}

function startInWords(
  plan: Registration,
  { token, release }: RegistryClient,
  { startNow }: RegisterOptions,
): string {
  const { fees, startSecs, nowSecs } = plan;
  if (fees && startNow) return `at once, for about ${formatAmount(roundedUp(fees.startFee), token)} more`;
  const canStartSooner = fees && release > 1 && startSecs > nowSecs;
  return `with the next cycle, ${timeInWords(startSecs, nowSecs)}${canStartSooner ? ". --start-now starts it at once" : ""}`;
}

function feeRows(fees: NonNullable<Registration["fees"]>, { token }: RegistryClient): Row[] {
  const { runway, cycleSecs } = fees;
  const tokens = (amount: bigint) => formatAmount(amount, token);
  return [
    [
      "Fees",
      `${tokens(fees.registrationFee)} once, then about ${tokens(roundedUp(fees.feePerCycle))} each cycle of ${secondsInWords(cycleSecs)}`,
    ],
    ["Deposit", `${tokens(fees.deposit)}, which is also the most that a cycle may cost`],
    [
      "Fee runway",
      runway &&
        `about ${secondsInWords(runway.cycles * cycleSecs)} for all your tasks: ${runwayInWords(runway)}`,
    ],
  ];
}

function gasRows(prepaid: NonNullable<Registration["prepaid"]>, { coin }: RegistryClient): Row[] {
  return [
    ["Each run", `at most ${formatAmount(roundedUp(prepaid.maxCostPerRun), coin)} at today's gas price`],
    [
      "Gas runway",
      `at least ${counted(prepaid.runwayRuns, "run")}, from ${formatAmount(prepaid.gasBalance, coin)} that all your tasks share`,
    ],
  ];
}
