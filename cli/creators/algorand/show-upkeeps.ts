import { Buffer } from "node:buffer";
import { CATCH_UP, type Upkeep } from "../../../keeper/chains/algorand/registry/upkeep.ts";
import { inParallel } from "../../../keeper/chains/parallel.ts";
import { readAlgorandAddress } from "../../../keeper/config/algorand/values.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { printResult } from "../../support/output.ts";
import { type Diagnosis, printDiagnosis } from "../diagnosis.ts";
import { readOption } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { counted, listing, type Row } from "../proposal.ts";
import { diagnose, diagnoseClosely, diagnoseDue } from "./diagnosis.ts";
import { about, algo, findAsset, measureRoundMs, openRegistry, type Registry } from "./session.ts";
import { findUpkeep, readUpkeepId, readUpkeeps } from "./upkeeps.ts";

/** Each simulation takes a few requests, and the node may have a quota. Further upkeeps are listed as due. */
const MAX_SIMULATED = 25;

export async function list(options: RegistryOptions & { creator?: string }): Promise<void> {
  const creator = readOption("--creator", options.creator, readAlgorandAddress);
  const registry = await openRegistry(options);
  const { round } = registry.params;
  const all = (await readUpkeeps(registry)).filter((upkeep) => !creator || upkeep.creator === creator);
  const due = all.filter((upkeep) => diagnose(upkeep, round).state === "due").slice(0, MAX_SIMULATED);
  const { results } = await inParallel(due, (upkeep) => diagnoseDue(registry, upkeep));
  const upkeeps = all.map((upkeep) => ({
    ...factsOf(upkeep),
    ...(results.get(upkeep) ?? diagnose(upkeep, round)),
  }));
  printResult(options, { registry: Number(registry.id), round, upkeeps }, () =>
    listing(
      ["ID", "STATE", "TARGET", "EVERY", "FEE", "RUNS LEFT", "WHY"],
      upkeeps.map((row) =>
        [
          row.id,
          row.state,
          row.target,
          counted(row.interval_rounds, "round"),
          algo(row.fee),
          row.runway_runs,
          row.reason,
        ].map(String),
      ),
      "There are no upkeeps.",
    ),
  );
}

export async function show(text: string, options: RegistryOptions): Promise<void> {
  const id = readUpkeepId(text);
  const registry = await openRegistry(options);
  const title = `Upkeep ${id} on ${registry.network.name}`;
  const stored = await findUpkeep(registry, id);
  if (!stored) return printDiagnosis(options, title, absent(id < registry.nextId), { id });

  const { upkeep } = stored;
  const [diagnosis, roundMs, bonus] = await Promise.all([
    diagnoseClosely(registry, stored),
    measureRoundMs(registry),
    describeBonus(registry, upkeep),
  ]);
  const callArgs = stored.callArgs.map((arg) => Buffer.from(arg).toString("hex"));
  const { intervalRounds, nextRound, fee, feeCap } = upkeep;
  const [runs, aheadRounds] = [upkeep.balance / fee, nextRound - registry.params.round];
  const rows: Row[] = [
    ["Calls", `app ${upkeep.target}, with ${callArgs.join(" ")}`],
    ["Caller", registry.address],
    ["Creator", upkeep.creator],
    ["Every", `${counted(intervalRounds, "round")}, ${about(intervalRounds, roundMs)}`],
    ["Missed runs", upkeep.policy === CATCH_UP ? "are replayed" : "are skipped"],
    [
      "Due",
      `in round ${nextRound}, ${about(Math.abs(aheadRounds), roundMs)} ${aheadRounds > 0 ? "from now" : "ago"}`,
    ],
    [
      "Has run",
      upkeep.timesExecuted > 0
        ? `${counted(upkeep.timesExecuted, "time")}, last in round ${upkeep.lastServicedRound}`
        : "never",
    ],
    ["Fee", `${algo(fee)}${feeCap > fee ? `, climbing to ${algo(feeCap)} while it is late` : ""}`],
    [
      "Escrow",
      `${algo(upkeep.balance)}: ${counted(runs, "run")}, ${about(runs * BigInt(intervalRounds), roundMs)}`,
    ],
    ["Bonus", bonus],
  ];
  printDiagnosis(
    options,
    title,
    diagnosis,
    { ...factsOf(upkeep), caller: registry.address, call_args: callArgs },
    rows,
  );
}

function absent(wasRegistered: boolean): Diagnosis {
  if (wasRegistered) return { state: "ended", reason: "its creator cancelled it", fix: "Register it again" };
  return {
    state: "unknown",
    reason: "no such upkeep was ever registered",
    fix: "Check the id, the registry and the network",
  };
}

async function describeBonus(registry: Registry, upkeep: Upkeep): Promise<string | undefined> {
  const { feeAsset, assetFee, assetBalance } = upkeep;
  if (feeAsset === 0n) return undefined;
  const [asset, held] = await Promise.all([
    findAsset(registry, feeAsset),
    registry.node.holding(registry.address, feeAsset),
  ]);
  if (!asset) return `never paid: asset ${feeAsset} does not exist`;
  const terms = `${formatAmount(assetFee, asset)} a run, from ${formatAmount(assetBalance, { ...asset, symbol: "in escrow" })}`;
  if (!upkeep.hasFundedBonus) return `${terms}. Not paid until that is topped up`;
  return !held || held.isFrozen || held.units < assetFee
    ? `${terms}. Not paid: its issuer has frozen it or clawed it back`
    : terms;
}

function factsOf(upkeep: Upkeep) {
  const { creator, fee, feeAsset } = upkeep;
  return {
    id: upkeep.id,
    creator,
    target: upkeep.target,
    interval_rounds: upkeep.intervalRounds,
    next_round: upkeep.nextRound,
    policy: upkeep.policy === CATCH_UP ? "catch_up" : "skip_ahead",
    fee,
    fee_cap: upkeep.feeCap,
    escrow: upkeep.balance,
    runway_runs: Number(upkeep.balance / fee),
    times_executed: upkeep.timesExecuted,
    bonus: feeAsset > 0n ? { asset: feeAsset, units: upkeep.assetFee, escrow: upkeep.assetBalance } : null,
  };
}
