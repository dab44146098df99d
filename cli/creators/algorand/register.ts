import type { Interval, NewUpkeep } from "../../../clients/algorand/index.ts";
import { about, algo } from "../../../clients/algorand/words.ts";
import { counted } from "../../../clients/words.ts";
import { encodeAppCall } from "../../../keeper/config/algorand/call.ts";
import { readInteger } from "../../../keeper/config/values.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { MAX_UINT64 } from "../../../keeper/core/bigints.ts";
import { parseDuration } from "../../../keeper/core/duration.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { bonusRows, readAlgo } from "./amounts.ts";
import { propose } from "./propose.ts";
import { openToSign, readId } from "./session.ts";

interface RegisterOptions extends SigningOptions {
  to: string;
  call: string;
  args?: string[];
  every: string;
  fee?: string;
  feeCap?: string;
  catchUp?: boolean;
  runs: number;
  fund?: string;
  bonusAsset?: string;
  bonus?: string;
  bonusFund?: string;
  force?: boolean;
}

export async function registerUpkeep(options: RegisterOptions): Promise<void> {
  const upkeep = readUpkeep(options);
  const { registry, network } = await openToSign(options);
  const plan = await registry.planRegister(upkeep);
  const { intervalRounds, roundMs, fee, feeCap, escrow, deposit, bonus, runwayRuns: runs } = plan;
  await propose(options, {
    title: `Register an upkeep on ${network.name}`,
    plan,
    rows: [
      ["Calls", `${plan.signature} on app ${upkeep.target}`],
      [
        "Caller",
        `${registry.address}, the registry. Anyone's upkeep calls from it, so trust it with nothing`,
      ],
      ["Every", `${counted(intervalRounds, "round")}, ${about(intervalRounds, roundMs)}`],
      ["Missed runs", upkeep.catchUp ? "are replayed, and each is paid for" : "are skipped"],
      ["Fee", `${algo(fee)} a run${feeCap > fee ? `, climbing to ${algo(feeCap)} while it is late` : ""}`],
      ["Bonus", bonus && `${formatAmount(bonus.units, bonus.asset)} a run, to keepers that have opted in`],
      ["Escrow", algo(escrow)],
      [
        "Runway",
        `${feeCap > fee ? "at least " : ""}${counted(runs, "run")}, ${about(runs * BigInt(intervalRounds), roundMs)}`,
      ],
      ["Box deposit", `${algo(deposit)}, which comes back on cancel`],
      ...bonusRows(bonus),
    ],
    facts: {
      ...{ registry: Number(registry.appId), caller: registry.address, interval_rounds: intervalRounds },
      ...{ fee, fee_cap: feeCap, escrow, deposit, runway_runs: Number(runs) },
    },
    outcome: ({ id, nextRound }) => ({
      text: `Registered upkeep ${id}. It is first due in round ${nextRound}.`,
      facts: { id, next_round: nextRound },
    }),
  });
}

function readUpkeep(options: RegisterOptions): NewUpkeep {
  const target = within("--to", () => readId(options.to));
  const { signature, appArgs } = within("--call", () =>
    encodeAppCall(target, options.call, options.args ?? []),
  );
  const { catchUp, runs, force } = options;
  return {
    ...{ target, catchUp, runs, force },
    call: { method: signature, encodedArgs: appArgs.slice(1) },
    every: within("--every", () => readInterval(options.every)),
    fee: readOption("--fee", options.fee, readAlgo),
    feeCap: readOption("--fee-cap", options.feeCap, readAlgo),
    escrow: readOption("--fund", options.fund, readAlgo),
    bonus: readBonus(options),
  };
}

function readInterval(text: string): Interval {
  const [, count] = /^\s*([\d_]+)\s*(?:r|rounds?)?\s*$/i.exec(text) ?? [];
  return count ? { rounds: readInteger(count, 0n, MAX_UINT64) } : { ms: parseDuration(text) };
}

function readBonus({ bonusAsset, bonus, bonusFund }: RegisterOptions): NewUpkeep["bonus"] {
  if ([bonusAsset, bonus, bonusFund].every((flag) => flag === undefined)) return undefined;
  if (bonusAsset === undefined || bonus === undefined)
    throw new BadInput("a bonus needs both --bonus-asset and --bonus");
  return { asset: within("--bonus-asset", () => readId(bonusAsset)), units: bonus, escrow: bonusFund };
}
