// What an operator should do about a job's failure. Doctor, the alerts and the dashboard all say the same.
import type { Failure } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";

export interface FailingJob {
  name: string;
  /** The address that the job's target sees as its caller. */
  caller?: string;
  runsCode: boolean;
}

/** The keeper's own reasons name the setting that stood in the way. */
const BY_SETTING: [setting: RegExp, fix: string][] = [
  [/\bmax_fee\b/, "Raise max_fee, or make the call cheaper."],
  [/\bmax_gas_price\b/, "Raise max_gas_price, or wait for gas to fall."],
  [/\bdaily_spend\b/, "Raise daily_spend, or wait for 00:00 UTC."],
  [/\bdaily_amount\b/, "Raise daily_amount, or wait for 00:00 UTC."],
  [/\bmax_amount\b/, "Raise max_amount if that amount was meant."],
  [/\bgas[_ ]limit\b/, "Change gas_limit, or leave it out so that the keeper sizes it."],
  [/\ballow\b/, "Add the call to the job's allow list if it was meant."],
  [/\bbalance\b/, "Fund the keeper's account."],
  [/\bno contract\b|does not exist/, "Correct the job's `to`, or its network."],
];

/** How contracts usually word, or name, a refusal of their caller. */
const REFUSES_CALLER =
  /unauthori[sz]ed|not.?(authori[sz]ed|allowed|permitted)|(only|not|caller is not).?(the )?(owner|keeper|admin|operator|forwarder|registry)|access.?control|missing.?role|forbidden/i;
/** A bare revert on EVM, or an Algorand failure that names only a place in the program. */
const GIVES_NO_REASON = /^execution (reverted|failed)$|\bpc=\d+/;
/** A custom error whose ABI is unknown. */
const UNDECODED = /custom error 0x/;

/** The fix for a job's last failure, if it is failing. */
export function fixOfJob(network: PassContext, name: string): string | undefined {
  const failure = network.records(network.jobs.scope).backoff(name)?.last;
  const job = failure && network.deps.jobs.find((each) => each.name === name);
  if (!job) return undefined;
  const caller = network.chain.actions.describe(name).via
    ? "the Safe or proxy that calls for it"
    : network.chain.address;
  return fixFor(failure, { name, caller, runsCode: job.code !== undefined });
}

export function fixFor({ kind, cause, reason }: Failure, job: FailingJob): string {
  const caller = job.caller ?? "the keeper";
  const simulate = `\`edgekeeper simulate ${job.name}\``;
  if (cause !== "target") {
    const [, fix] = BY_SETTING.find(([setting]) => setting.test(reason)) ?? [];
    if (kind === "check_failed" && job.runsCode && !/\ballow\b/.test(reason))
      return `Mend the job's code. ${simulate} shows its output.`;
    if (fix) return fix;
    if (cause === "race") return "Look the transaction up in an explorer, to see whether the call ran.";
    if (cause === "keeper") return "Check the nodes in rpc.";
    if (kind === "refused") return "Change the job so that the node takes it, or use another node.";
    if (kind !== "simulation_reverted") return `Correct what this names. ${simulate} tries the job again.`;
  }
  if (kind === "reverted") {
    return "Something changes the contract between the simulation and the block. Look the transaction up in an explorer.";
  }
  if (REFUSES_CALLER.test(reason)) return `Authorise ${caller} in the contract.`;
  if (kind === "simulation_reverted" && GIVES_NO_REASON.test(reason)) {
    return `The contract gave no reason. Check to, call and args. If it limits its callers, authorise ${caller}.`;
  }
  const readable = UNDECODED.test(reason) ? " Set abi to read its error by name." : "";
  return kind === "check_failed"
    ? `Check the condition's call and args. For a when that reverts until it is due, set revert_is_false = true.${readable}`
    : `Check call, args and the contract's state. If this only means that it is not due, add when or skip_on_revert.${readable}`;
}
