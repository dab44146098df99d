// Whether a call would succeed, and with how much gas. A node's estimate is the least gas at which the
// outer call does not revert. A target that swallows an inner out-of-gas succeeds with less than its work
// needs, so the limit also comes from what a run with plenty of gas used.

import { size } from "viem";
import { max, min } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { UnsentFailure } from "../../../core/ports/work.ts";
import type { HeadState } from "../heads.ts";
import { estimateGas, getCode, type Revert } from "../node/queries.ts";
import type { Call, Reader } from "../types.ts";
import type { SimulatedCall } from "./eth-call.ts";
import { type Measured, measureGas } from "./measure-gas.ts";

export type GasResult = { gas: bigint } | { failure: UnsentFailure };
type Estimate = bigint | Revert | "unfunded" | NodeFault | undefined;

export const TRANSFER_GAS = 21_000n;
/** The most that a transaction may have since Osaka. Only a job's own `gas_limit` goes higher. */
export const MAX_GAS = 2n ** 24n;
/** For a target that stops early when `gasleft()` runs low. Gas that is not used is not charged. */
const HEADROOM_GAS = 60_000n;
/** The most that a byte of calldata costs, and the error of an estimate. */
const GAS_PER_BYTE = 41n;
const ESTIMATE_ERROR_GAS = 1_000n;

/** JSON-RPC calls for one rehearsal, at most. */
export function callsPerSimulation({ node }: Reader): number {
  return node.limits.has("eth_simulateV1") ? 2 : 3;
}

export async function simulateCalls(reader: Reader, calls: Call[]): Promise<GasResult[]> {
  const { node, heads } = reader;
  const head = await heads.current();
  const trials = calls.map(({ to, data, value, gasLimit }): SimulatedCall => {
    return { from: heads.account, to, data, value, gas: gasLimit ?? min(MAX_GAS, head.gasLimit) };
  });
  const estimates = trials.map((trial) => estimateGas({ ...trial, gas: undefined }, head.tag));
  const [runs, estimated] = await measureGas(reader, trials, estimates);
  const results = calls.map((call, index) => conclude(call, runs[index], estimated[index], head));

  // A call to a mistyped address succeeds, every time, and is paid for.
  const suspects = calls.filter((call, index) => ranNoCode(call, runs[index], estimated[index]));
  const targets = [...new Set(suspects.map((call) => call.to))];
  const codes = await node.all(targets.map((to) => getCode(to, head.tag)));
  for (const call of suspects.filter(({ to }) => codes[targets.indexOf(to)] === "0x")) {
    const reason = `there is no contract at ${call.to}. Check the address and the network`;
    results[calls.indexOf(call)] = { failure: { kind: "not_sent", cause: "task", reason } };
  }
  return results;
}

function conclude(call: Call, run: Measured | undefined, estimate: Estimate, head: HeadState): GasResult {
  const fail = (cause: UnsentFailure["cause"], reason: string): GasResult => ({
    failure: { kind: cause === "target" ? "simulation_reverted" : "not_sent", cause, reason },
  });
  if (call.gasLimit !== undefined && call.gasLimit > head.gasLimit) {
    return fail("task", `gas_limit is over the ${head.gasLimit} that a block holds. Lower it`);
  }
  if (!run || run instanceof NodeFault) return fail("keeper", run?.message ?? "no node ran it");
  if (call.gasLimit !== undefined && typeof estimate === "bigint" && estimate > call.gasLimit) {
    // An estimate is a little high, but it alone counts the gas that some rollups add for their data.
    const short = "reverted" in run || estimate > call.gasLimit + call.gasLimit / 50n;
    if (short) return fail("task", `it needs ${estimate} gas, and gas_limit is ${call.gasLimit}. Raise it`);
  }
  if ("reverted" in run) return fail("target", run.reason);
  if (call.gasLimit !== undefined) return { gas: call.gasLimit };
  if (estimate instanceof NodeFault) return fail("keeper", estimate.message);
  if (typeof estimate === "object") return fail("target", estimate.reason);
  const gas = limitFor(typeof estimate === "bigint" ? estimate : undefined, run.gasUsed, head);
  // No pool would take it, and it would hold up every later nonce.
  return gas > head.gasLimit
    ? fail("keeper", `the node wants ${gas} gas for it, more than a block holds`)
    : { gas };
}

function limitFor(estimate: bigint | undefined, gasUsed: bigint | undefined, head: HeadState): bigint {
  const known = max(estimate ?? 0n, gasUsed ?? 0n);
  if (known === TRANSFER_GAS) return known;
  // What was used is net of refunds, which can hide a fifth of it. With only an estimate, allow twice that.
  const wanted = gasUsed === undefined ? known * 2n : max(known + known / 5n, gasUsed + gasUsed / 3n);
  return max(known, min(wanted + HEADROOM_GAS, min(MAX_GAS, head.gasLimit)));
}

/** Whether it took no more gas than its calldata accounts for. */
function ranNoCode({ data }: Call, run: Measured | undefined, estimate: Estimate): boolean {
  if (data === "0x" || !run || !("gasUsed" in run)) return false;
  const gas = run.gasUsed ?? (typeof estimate === "bigint" ? estimate : 0n);
  return gas <= TRANSFER_GAS + GAS_PER_BYTE * BigInt(size(data)) + ESTIMATE_ERROR_GAS;
}
