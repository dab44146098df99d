// The kinds of value that several of an Algorand network's tables take.
import { MAX_UINT64 } from "../../core/bigints.ts";
import { bigInteger, field } from "../fields.ts";
import { readAlgorandAddress } from "./values.ts";

export const algorandAddress = field("string", readAlgorandAddress);
export const appId = bigInteger(1n, MAX_UINT64);
export const assetId = bigInteger(1n, MAX_UINT64);
