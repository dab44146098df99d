// The kinds of value that several of an Algorand network's tables take.
import { ALGO } from "../../core/amount.ts";
import { MAX_UINT64 } from "../../core/bigints.ts";
import { amount, bigInteger, field } from "../fields.ts";
import { readAlgorandAddress } from "./values.ts";

export const algorandAddress = field("string", readAlgorandAddress);
export const appId = bigInteger(1n, MAX_UINT64);
export const assetId = bigInteger(1n, MAX_UINT64);

const MIN_FEE = 1_000n;

export const maxFee = amount(ALGO).refine(
  (fee) => fee >= MIN_FEE,
  'no transaction costs under "0.001 ALGO". Raise it',
);
