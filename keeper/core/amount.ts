import { BadInput } from "./bad-input.ts";
import type { Coin } from "./settings.ts";

export const ALGO: Coin = { symbol: "ALGO", decimals: 6 };
export const ETH: Coin = { symbol: "ETH", decimals: 18 };

/** The digits of the largest uint256, with room for a fraction and a unit. */
const MAX_AMOUNT_LENGTH = 120;

/** Reads `0.3 ALGO` or `5 gwei` into base units, exactly. */
export function parseAmount(text: string, coin: Coin): bigint {
  const [, number, unit] = /^([\d_.,]+)\s*(\p{L}[\p{L}\d.]*)?$/u.exec(text.trim()) ?? [];
  if (!number || text.length > MAX_AMOUNT_LENGTH) {
    throw new BadInput(`write an amount of zero or more with its unit, such as "0.5 ${coin.symbol}"`);
  }
  const units = unitsOf(coin);
  const names = units.map(({ symbol }) => symbol).join(", ");
  if (!unit) throw new BadInput(`${number} has no unit. Write it in quotes, with one of: ${names}`);
  const known = units.find(({ symbol, aliases }) =>
    [symbol, ...aliases].some((name) => sameUnit(name, unit)),
  );
  if (!known) throw new BadInput(`${unit} is not a unit here. Use one of: ${names}`);
  return parseDecimal(number, known.decimals);
}

/** Reads `1.25` as a whole number of units, each 10 to the power of minus `decimals`. Never rounds. */
export function parseDecimal(text: string, decimals: number): bigint {
  if (text.includes(",")) {
    throw new BadInput(
      `the comma in ${text} is ambiguous. Use a point for decimals, and no separator for thousands`,
    );
  }
  const [, whole = "", fraction = ""] = /^(\d*)(?:\.(\d+))?$/.exec(text.replaceAll("_", "")) ?? [];
  if (!whole && !fraction) throw new BadInput(`${text} is not a number such as 12 or 0.5`);
  if (/[1-9]/.test(fraction.slice(decimals))) {
    throw new BadInput(`${text} is too fine. Use at most ${decimals} decimal places`);
  }
  return BigInt(whole + fraction.slice(0, decimals).padEnd(decimals, "0"));
}

/** Exact, with no trailing zeros: `0.3 ALGO`. */
export function formatAmount(value: bigint, { symbol, decimals }: Coin): string {
  if (value < 0n) return `-${formatAmount(-value, { symbol, decimals })}`;
  const one = 10n ** BigInt(decimals);
  const fraction = (value % one).toString().padStart(decimals, "0").replace(/0+$/, "");
  return `${value / one}${fraction && `.${fraction}`} ${symbol}`;
}

function unitsOf(coin: Coin): (Coin & { aliases: string[] })[] {
  const whole = { ...coin, aliases: coin.symbol === ETH.symbol ? ["ether"] : [] };
  if (coin.symbol === ALGO.symbol) {
    return [whole, { symbol: "microALGO", decimals: 0, aliases: ["µALGO", "uALGO"] }];
  }
  if (coin.decimals !== ETH.decimals) return [whole];
  return [whole, { symbol: "gwei", decimals: 9, aliases: [] }, { symbol: "wei", decimals: 0, aliases: [] }];
}

/** A unit may be in any case, or plural. NFKC makes the micro sign and the Greek mu one letter. */
function sameUnit(name: string, written: string): boolean {
  const fold = (unit: string) => unit.normalize("NFKC").toLowerCase();
  return [fold(name), `${fold(name)}s`].includes(fold(written));
}
