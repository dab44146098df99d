// The kinds of value that several of an EVM job's tables share.
import type { z } from "zod";
import { MAX_UINT64 } from "../../core/bigints.ts";
import { bigInteger, field, textField } from "../fields.ts";
import { readEvmAddress, readHex } from "./values.ts";

/** What a plain payment uses. */
const MIN_GAS = 21_000n;

export const evmAddress = field("string", readEvmAddress);
export const hex = field("string", readHex);
/** A function or an event. It is parsed later, when the job's `abi` is known. */
export const text = textField((written) => written);
export const gasLimit = bigInteger(MIN_GAS, MAX_UINT64).describe(
  "In place of the limit that simulation finds.",
);

/** The values of a table with these keys. */
export type Written<Keys extends z.ZodRawShape> = z.output<z.ZodObject<Keys>>;
