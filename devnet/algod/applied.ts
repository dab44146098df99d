import type { SignedTransaction } from "algosdk";

/** A transaction and what came of it. After a refusal it holds what was done up to there. */
export interface Applied {
  signed: SignedTransaction;
  logs: Uint8Array[];
  inners: Applied[];
  /** The opcodes that its own program spent, without those of the programs that it called. */
  opcodes: number;
  createdApp?: bigint;
  createdAsset?: bigint;
  /** The key that should have signed, under `fix-signers`. */
  fixedSigner?: string;
}

export function unapplied(signed: SignedTransaction): Applied {
  return { signed, logs: [], inners: [], opcodes: 0 };
}
