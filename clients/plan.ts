import type { Problem } from "./problem.ts";

/** A change that has passed its simulation. Nothing is signed until `send` is called. */
export interface Plan<Result = object> {
  signer: string;
  /** All that the change takes from the signer's balance, in the coin's base units. It includes `networkFee`. */
  cost: bigint;
  networkFee: bigint;
  warnings: Problem[];
  /** Signs and sends, and resolves once the change is in a block. */
  send(): Promise<Result & { txIds: string[] }>;
}

/** A list in which a warning that does not apply is false or undefined. */
export type Warnings = (Problem | false | undefined)[];

export function thatApply(warnings: Warnings = []): Problem[] {
  return warnings.filter((warning) => typeof warning === "object");
}

export interface Progress {
  /** Is told of each transaction that has been sent, and of each wait. */
  onProgress?(message: string): void;
}
