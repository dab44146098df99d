import type { RegistryClient } from "../../../clients/evm/index.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { printResult } from "../../support/output.ts";
import type { RegistryOptions } from "../options.ts";
import { type Row, sheet } from "../proposal.ts";
import { openToRead } from "./session.ts";
import { timeInWords } from "./words.ts";

type Report = Awaited<ReturnType<RegistryClient["inspect"]>>;
type Facts = ReturnType<typeof factsOf>;

export async function show(options: RegistryOptions): Promise<void> {
  const { registry, network } = await openToRead(options);
  const report = await registry.inspect();
  const facts = factsOf(registry, report);
  const title = `Registry ${registry.address} on ${network.name}`;
  printResult(
    options,
    facts,
    () => `${sheet(title, statusRows(registry, report))}\n\n${sheet("Settings", settingRows(facts, report))}`,
  );
}

function factsOf({ address, token }: RegistryClient, report: Report) {
  const { cycle, settings } = report;
  return {
    registry: address,
    owner: report.owner,
    pending_owner: report.pendingOwner ?? null,
    token,
    automation_enabled: report.isAutomationEnabled,
    registration_enabled: report.isRegistrationEnabled,
    tasks: report.tasks,
    gas_committed: report.gasCommitted,
    treasury: report.treasury,
    cycle: { index: Number(cycle.index), state: cycle.state, end_time: Number(cycle.endSecs) },
    params: { ...settings.config, ...settings.limits, ...settings.terms, ...settings.lengths },
    pending_config: settings.pending.config ?? null,
    pending_terms: settings.pending.terms ?? null,
    release: report.release ?? null,
    faults: report.faults,
  };
}

function statusRows({ token }: RegistryClient, report: Report): Row[] {
  const { owner, pendingOwner, cycle, treasury } = report;
  const tokens = (amount: bigint) => formatAmount(amount, token);
  const ending = cycle.state === "started" ? `, to end ${timeInWords(cycle.endSecs, report.nowSecs)}` : "";
  return [
    [
      "Code",
      report.release
        ? `release ${report.release}, in every module`
        : "not that of any release known here, so it may do anything",
    ],
    ...report.faults.map((fault): Row => ["Known fault", fault]),
    ["Owner", pendingOwner ? `${owner}, who has offered it to ${pendingOwner}` : owner],
    ["Automation", report.isAutomationEnabled ? "on" : "off"],
    ["Registration", report.isRegistrationEnabled ? "open" : "closed"],
    ["Cycle", `${cycle.index}, ${cycle.state}${ending}`],
    ["Tasks", `${report.tasks}, with ${report.gasCommitted} gas committed to the next cycle`],
    ["Fee token", `${token.symbol}, at ${token.address}`],
    ["Holds", `${tokens(treasury.held)}: ${tokens(treasury.locked)} locked, ${tokens(treasury.free)} free`],
  ];
}

function settingRows({ params }: Facts, { settings: { pending }, nowSecs }: Report): Row[] {
  const next = new Map(Object.entries({ ...params, ...pending.config, ...pending.terms }));
  return Object.entries(params).map(([name, value]) => {
    if (next.get(name) === value) return [name, String(value)];
    const noticeSecs = name in (pending.terms ?? {}) ? pending.termsNoticeSecs : pending.configNoticeSecs;
    const from = noticeSecs ? `the first cycle after ${timeInWords(noticeSecs, nowSecs)}` : "the next cycle";
    return [name, `${value}, and ${next.get(name)} from ${from}`];
  });
}
