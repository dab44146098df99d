// The registry draws each cycle's fees from the owner's wallet. A task whose fee cannot be drawn is dropped and
// forfeits its deposit, so both the keeper and the creators' library work out how long a wallet will last.
import { max, min, sum } from "../../../core/bigints.ts";

/** What one task takes from its owner's wallet. */
export interface Charge {
  feePerCycle: bigint;
  /** How many more cycles the task pays for. Undefined if it never expires. */
  cyclesLeft?: bigint;
}

export interface FeeRunway {
  /** How many more cycles the wallet pays for. The count stops when the last task expires. */
  cycles: bigint;
  /** False if the wallet outlasts every task. */
  runsOut: boolean;
}

/** The cycles that start before a task expires. An expiry of 0 means never. */
export function cyclesBefore(
  expirySecs: bigint,
  nextStartSecs: bigint,
  cycleSecs: bigint,
): bigint | undefined {
  return expirySecs === 0n ? undefined : (max(0n, expirySecs - nextStartSecs) + cycleSecs - 1n) / cycleSecs;
}

/** What the next `cycles` cycles will take in all. */
export function feesFor(charges: Charge[], cycles: bigint): bigint {
  return sum(charges.map(({ feePerCycle, cyclesLeft = cycles }) => feePerCycle * min(cycles, cyclesLeft)));
}

/** Undefined if there is nothing to pay. */
export function feeRunway(charges: Charge[], funds: bigint): FeeRunway | undefined {
  let paying = charges.filter(({ feePerCycle, cyclesLeft }) => feePerCycle > 0n && cyclesLeft !== 0n);
  if (paying.length === 0) return undefined;
  let [cycles, left] = [0n, funds];
  // Each turn covers the cycles up to the next expiry, during which the same tasks pay.
  while (paying.length > 0) {
    const perCycle = sum(paying.map(({ feePerCycle }) => feePerCycle));
    const lastPaid = cycles + left / perCycle;
    const nextExpiry = min(lastPaid + 1n, ...paying.flatMap(({ cyclesLeft }) => cyclesLeft ?? []));
    if (nextExpiry > lastPaid) return { cycles: lastPaid, runsOut: true };
    left -= (nextExpiry - cycles) * perCycle;
    cycles = nextExpiry;
    paying = paying.filter(({ cyclesLeft }) => cyclesLeft !== nextExpiry);
  }
  return { cycles, runsOut: false };
}

/** Whether the wallet runs out while this task still has cycles to pay for. */
export function endsEarly(
  runway: FeeRunway | undefined,
  { cyclesLeft }: Pick<Charge, "cyclesLeft">,
): boolean {
  return runway?.runsOut === true && (cyclesLeft === undefined || runway.cycles < cyclesLeft);
}
