import { bytesToHex } from "algosdk";
import type { Upkeep, UpkeepDetail } from "../../../clients/algorand/index.ts";
import { about, algo } from "../../../clients/algorand/words.ts";
import { counted } from "../../../clients/words.ts";
import { readAlgorandAddress } from "../../../keeper/config/algorand/values.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { printResult, printWarning } from "../../support/output.ts";
import { printDiagnosis, verdictOf } from "../diagnosis.ts";
import { readIdOf, readOption } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { listing, type Row } from "../proposal.ts";
import { openToRead } from "./session.ts";

export async function list(options: RegistryOptions & { creator?: string }): Promise<void> {
  const creator = readOption("--creator", options.creator, readAlgorandAddress);
  const { registry } = await openToRead(options);
  const listed = await registry.listUpkeeps({ creator });
  for (const { message } of listed.warnings) printWarning(message);
  const upkeeps = listed.upkeeps.map((upkeep) => ({ ...factsOf(upkeep), ...verdictOf(upkeep.diagnosis) }));
  const rows = upkeeps.map(({ id, state, target, interval_rounds, fee, runway_runs, reason }) =>
    [id, state, target, counted(interval_rounds, "round"), algo(fee), runway_runs, reason].map(String),
  );
  printResult(options, { registry: Number(registry.appId), round: listed.round, upkeeps }, () =>
    listing(["ID", "STATE", "TARGET", "EVERY", "FEE", "RUNS LEFT", "WHY"], rows, "There are no upkeeps."),
  );
}

export async function show(text: string, options: RegistryOptions): Promise<void> {
  const id = readIdOf("upkeep", text);
  const { registry, network } = await openToRead(options);
  const title = `Upkeep ${id} on ${network.name}`;
  const { upkeep, diagnosis, round, roundMs } = await registry.inspectUpkeep(id);
  if (!upkeep) return printDiagnosis(options, title, diagnosis, { id });

  const callArgs = upkeep.callArgs.map(bytesToHex);
  const { intervalRounds, nextRound, fee, feeCap, escrow, timesExecuted } = upkeep;
  const [runs, aheadRounds] = [escrow / fee, nextRound - round];
  const rows: Row[] = [
    ["Calls", `app ${upkeep.target}, with ${callArgs.join(" ")}`],
    ["Caller", registry.address],
    ["Creator", upkeep.creator],
    ["Every", `${counted(intervalRounds, "round")}, ${about(intervalRounds, roundMs)}`],
    ["Missed runs", upkeep.catchUp ? "are replayed" : "are skipped"],
    [
      "Due",
      `in round ${nextRound}, ${about(Math.abs(aheadRounds), roundMs)} ${aheadRounds > 0 ? "from now" : "ago"}`,
    ],
    [
      "Has run",
      timesExecuted > 0
        ? `${counted(timesExecuted, "time")}, last in round ${upkeep.lastServicedRound}`
        : "never",
    ],
    ["Fee", `${algo(fee)}${feeCap > fee ? `, climbing to ${algo(feeCap)} while it is late` : ""}`],
    ["Escrow", `${algo(escrow)}: ${counted(runs, "run")}, ${about(runs * BigInt(intervalRounds), roundMs)}`],
    ["Bonus", describeBonus(upkeep)],
  ];
  const facts = { ...factsOf(upkeep), caller: registry.address, call_args: callArgs };
  printDiagnosis(options, title, diagnosis, facts, rows);
}

function describeBonus({ bonus, bonusAsset: asset }: UpkeepDetail): string | undefined {
  if (!bonus) return undefined;
  if (!asset) return `never paid: asset ${bonus.asset} does not exist`;
  const terms = `${formatAmount(bonus.units, asset)} a run, from ${formatAmount(bonus.escrow, { ...asset, symbol: "in escrow" })}`;
  if (bonus.escrow < bonus.units) return `${terms}. Not paid until that is topped up`;
  return asset.isBlocked ? `${terms}. Not paid: its issuer has frozen it or clawed it back` : terms;
}

function factsOf(upkeep: Upkeep) {
  const { id, creator, target, fee, escrow } = upkeep;
  return {
    ...{ id, creator, target, fee, escrow },
    interval_rounds: upkeep.intervalRounds,
    next_round: upkeep.nextRound,
    policy: upkeep.catchUp ? "catch_up" : "skip_ahead",
    fee_cap: upkeep.feeCap,
    runway_runs: Number(escrow / fee),
    times_executed: upkeep.timesExecuted,
    bonus: upkeep.bonus ?? null,
  };
}
