export function counted(count: bigint | number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

/** Rounds an estimate up to three significant figures. */
export function roundedUp(amount: bigint): bigint {
  const unit = 10n ** BigInt(Math.max(0, String(amount).length - 3));
  return ((amount + unit - 1n) / unit) * unit;
}
