import { createHash } from "node:crypto";

export const MIN_FEE = 1_000n;
export const MIN_BALANCE = 100_000n;
export const MAX_GROUP_SIZE = 16;
export const MAX_VALID_ROUNDS = 1_000n;
export const OPCODES_PER_APP_CALL = 700;
export const BYTES_PER_BOX_REFERENCE = 2_048;
export const MAX_REFERENCES = 8;
export const MAX_ACCESS_LIST = 16;
export const MAX_LOG_BYTES = 1_024;
export const CONSENSUS_VERSION = "stand-in";

export interface Genesis {
  id: string;
  hash: Buffer;
}

export function genesisNamed(id: string): Genesis {
  return { id, hash: createHash("sha256").update(`stand-in ${id}`).digest() };
}
