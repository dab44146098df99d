// `task deposit` and `task withdraw`.
import { counted } from "../../../clients/words.ts";
import { formatAmount, parseAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import type { SigningOptions } from "../options.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";
import { runwayCycles, runwayInWords } from "./words.ts";

export async function deposit(text: string | undefined, options: SigningOptions & { cycles?: number }) {
  if (text === undefined && !options.cycles)
    throw new BadInput("give an amount of gas to prepay, or --cycles for the fees, or both");
  const session = await openToSign(options);
  const { registry, network } = session;
  const amount = text === undefined ? undefined : parseAmount(text, network.coin);
  const plan = await registry.planDeposit({ amount, cycles: options.cycles });
  const { gasBalance, runwayRuns, feeRunway } = plan;
  await propose(options, session, {
    title: `Fund your tasks on ${network.name}`,
    plan,
    rows: [
      ["Prepaid gas", `${formatAmount(gasBalance, network.coin)} after this`],
      ["Gas runway", runwayRuns !== undefined && `at least ${counted(runwayRuns, "run")}`],
      ["Fee runway", feeRunway && runwayInWords(feeRunway)],
    ],
    facts: { gas_balance: gasBalance, runway_cycles: runwayCycles(feeRunway) },
    outcome: () => ({ text: "Deposited." }),
  });
}

export async function withdraw(
  text: string | undefined,
  options: SigningOptions & { wait: boolean; unwrap?: boolean },
) {
  const session = await openToSign(options);
  const { registry, network } = session;
  const plan = await registry.planWithdraw({
    amount: text === undefined ? undefined : parseAmount(text, network.coin),
    wait: options.wait,
    unwrap: options.unwrap,
  });
  const { amount, takesCoin } = plan;
  await propose(options, session, {
    title: `Withdraw from the registry on ${network.name}`,
    plan,
    rows: [["Prepaid gas", `${formatAmount(plan.gasBalance, network.coin)} after this`]],
    facts: { amount, withdrawn: takesCoin },
    outcome: () => ({
      text: takesCoin || amount === 0n ? "Done." : "Asked for. Run this again in a minute, to take it.",
    }),
  });
}
