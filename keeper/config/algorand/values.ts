import { encodeAddress, isValidAddress, seedFromMnemonic } from "algosdk";
import { ALGO, formatAmount, parseAmount } from "../../core/amount.ts";
import { BadInput } from "../../core/bad-input.ts";
import { MAX_UINT64 } from "../../core/bigints.ts";
import { readInteger } from "../values.ts";

const MNEMONIC_WORDS = 25;
const PUBLIC_KEY_BYTES = 32;

/** Takes an address in any case, or algosdk's `Address`. An error never quotes the value, which could be a key. */
export function readAlgorandAddress(value: unknown): string {
  const publicKey =
    typeof value === "object" && value !== null && "publicKey" in value ? value.publicKey : value;
  if (publicKey instanceof Uint8Array && publicKey.length === PUBLIC_KEY_BYTES)
    return encodeAddress(publicKey);
  const address = typeof value === "string" ? value.trim().toUpperCase() : "";
  if (!/^[A-Z2-7]{58}$/.test(address)) throw new BadInput("write an Algorand address: 58 letters and digits");
  if (!isValidAddress(address)) {
    throw new BadInput("the address fails its checksum, so it holds a typo. Copy it again from its source");
  }
  return address;
}

/** An asset is counted in base units. ALGO needs its unit, unless the value `isData` from a run or from code. */
export function readAmount(value: unknown, asset: bigint | undefined, isData = false): bigint {
  const isInBaseUnits = asset !== undefined || (isData && !hasUnit(value));
  return readInteger(isInBaseUnits ? value : parseAmount(String(value), ALGO), 0n, MAX_UINT64);
}

export function hasUnit(value: unknown): value is string {
  return typeof value === "string" && /algos?\s*$/i.test(value);
}

export function amountInWords(amount: bigint, asset: bigint | undefined): string {
  return asset === undefined ? formatAmount(amount, ALGO) : `${amount} of asset ${asset}`;
}

/** The Ed25519 seed of 25 words in any case, however they are spaced, wrapped or numbered. */
export function readMnemonic(secret: string): Uint8Array {
  const words = secret
    .toLowerCase()
    .replaceAll("\\n", " ")
    .split(/[\s,\\]+/)
    .filter((word) => !/^(\d+[.)]?)?$/.test(word));
  if (words.length !== MNEMONIC_WORDS) {
    throw new BadInput(
      `an Algorand mnemonic has ${MNEMONIC_WORDS} words, and this has ${words.length}. Set it again, in quotes if it is in a file`,
    );
  }
  try {
    return seedFromMnemonic(words.join(" "));
  } catch {
    throw new BadInput("a word of the mnemonic is misspelt or out of order. Copy it again");
  }
}
