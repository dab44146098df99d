import { ALGO, formatAmount } from "../../keeper/core/amount.ts";
import { formatDuration } from "../../keeper/core/duration.ts";

export function algo(microAlgos: bigint): string {
  return formatAmount(microAlgos, ALGO);
}

export function about(rounds: bigint | number, roundMs: number): string {
  return `about ${formatDuration(Number(rounds) * roundMs)}`;
}
