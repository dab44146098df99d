// The refusals that a chain's known traits foretell, and the ways in which it limits the keeper.
import { type Address, encodeFunctionData, formatGwei, parseAbi, parseEther, size, zeroAddress } from "viem";
import { type HeadState, Heads } from "../../keeper/chains/evm/heads.ts";
import { knownCalls } from "../../keeper/chains/evm/jobs/known-calls.ts";
import { EvmNode } from "../../keeper/chains/evm/node/node.ts";
import { ethCall, getCode, orNull } from "../../keeper/chains/evm/node/queries.ts";
import { OSAKA_MAX_TX_GAS, type Traits, traitsOf } from "../../keeper/chains/evm/traits.ts";
import type { Payload } from "../../keeper/chains/evm/types.ts";
import type { EvmConfig, EvmJob } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { max } from "../../keeper/core/bigints.ts";
import { type Finding, fail, warn } from "./finding.ts";
import type { Probe } from "./probe.ts";

/** By default geth, reth and bor refuse a transaction whose gas limit times its fee cap is over one coin. */
const USUAL_FEE_CAP = parseEther("1");
const OP_STACK_ORACLE = "0x420000000000000000000000000000000000000F";
const SAMPLE_GAS = 100_000n;
const QUOTE_OPERATOR_FEE = encodeFunctionData({
  abi: parseAbi(["function getOperatorFee(uint256 gasUsed) view returns (uint256)"]),
  args: [SAMPLE_GAS],
});

export function examineEvmLimits(
  network: EvmConfig,
  probe: Probe,
  payloads: Map<string, Payload>,
): Promise<Finding[]> {
  const traits = traitsOf(network.chainId);
  return probe.inPass(async (_pass, context) => {
    const node = new EvmNode(network, context);
    const head = await new Heads(network, context, node, zeroAddress).current();
    const untried = network.jobs.filter(({ name }) => !payloads.has(name));
    return [
      ...chainLimits(network, traits),
      ...(await operatorFee(network, node)),
      ...network.jobs.flatMap((job) => foreseeRefusal(job, payloads.get(job.name), head, traits, network)),
      ...(await missingContracts(node, network.jobs, untried)),
    ];
  });
}

function chainLimits({ registry, jobs, maxGasPrice }: EvmConfig, traits: Traits): Finding[] {
  const { name, minTip } = traits;
  const findings: Finding[] = [];
  if (maxGasPrice !== undefined && maxGasPrice < minTip) {
    const text = `${name} takes no tip under ${formatGwei(minTip)} gwei, and max_gas_price is ${formatGwei(maxGasPrice)} gwei.`;
    findings.push(fail("chain", text, "Raise max_gas_price to above the base fee plus that tip."));
  }
  if (traits.chargesGasLimit && jobs.length > 0) {
    const text = `${name} charges for the whole gas limit, and does not say what a call used. A limit is the node's estimate plus a fifth.`;
    findings.push(warn("chain", text, "Set gas_limit on a job whose target swallows running out of gas."));
  }
  if (!registry) return findings;
  if (traits.chargesGasLimit || traits.dataFeeAsGas) {
    const unpaid = traits.chargesGasLimit ? "the gas that a run leaves unused" : "a run's data";
    const text = `${name} charges for ${unpaid}, which the registry does not pay back. A task that does not cover it is not run.`;
    findings.push(warn("chain", text, "Have the registry's owner set flatPremiumWei to cover it."));
  }
  if (traits.parentBlockNumbers) {
    const text = `On ${name} the registry counts Ethereum's blocks, so a task runs at most about once in 12 seconds.`;
    findings.push(warn("chain", text, "Use a job of your own for a call that is needed more often."));
  }
  return findings;
}

async function operatorFee({ coin }: EvmConfig, node: EvmNode): Promise<Finding[]> {
  const [quote] = await node.all([
    orNull(ethCall({ to: OP_STACK_ORACLE, data: QUOTE_OPERATOR_FEE }, "latest")),
  ]);
  const fee = quote && "returned" in quote && size(quote.returned) === 32 ? BigInt(quote.returned) : 0n;
  if (fee === 0n) return [];
  const text = `It charges an operator fee, now ${formatAmount(fee, coin)} for ${SAMPLE_GAS.toLocaleString("en")} gas. The keeper does not count that in its fees, its caps or a task's profit.`;
  return [warn("chain", text, "Allow for it in daily_spend, min_balance and min_profit.")];
}

function foreseeRefusal(
  job: EvmJob,
  payload: Payload | undefined,
  { price }: HeadState,
  { name, maxTxGas }: Traits,
  { coin }: EvmConfig,
): Finding[] {
  const check = `job ${job.name}`;
  const listed = job.action.kind === "calls" ? job.action.calls : [];
  const gasLimit = max(
    job.gasLimit ?? 0n,
    ...listed.map((each) => ("gasLimit" in each && each.gasLimit) || 0n),
  );
  const cap = maxTxGas ?? OSAKA_MAX_TX_GAS;
  if (gasLimit > cap) {
    const whose = maxTxGas ? `${name} allows` : "most chains allow";
    const text = `Its gas_limit of ${gasLimit.toLocaleString("en")} is over the ${cap.toLocaleString("en")} that ${whose} a transaction.`;
    return [fail(check, text, `Lower gas_limit to ${cap} or less, or remove it.`)];
  }
  const gas = max(gasLimit, payload?.gas ?? 0n);
  if (gas * price.gasPrice <= USUAL_FEE_CAP) return [];
  const text = `Its gas limit of ${gas.toLocaleString("en")} comes to ${formatAmount(gas * price.gasPrice, coin)} at ${formatGwei(price.gasPrice)} gwei. Most nodes refuse a fee cap of over ${formatAmount(USUAL_FEE_CAP, coin)}.`;
  return [fail(check, text, "Lower gas_limit or min_tip, or use a node whose --rpc.txfeecap is higher.")];
}

/** Simulation finds a mistyped target, but not that of a call which was not tried, nor an event's source. */
async function missingContracts(node: EvmNode, jobs: EvmJob[], untried: EvmJob[]): Promise<Finding[]> {
  const named = [
    ...untried.flatMap((job) => targetsOf(job).map((address) => ({ job, address }))),
    ...jobs.flatMap((job) => (job.event?.addresses ?? []).map((address) => ({ job, address }))),
  ];
  const addresses = [...new Set(named.map(({ address }) => address))].slice(0, node.callsLeft(0));
  const codes = await node.each(addresses.map((address) => getCode(address, "latest")));
  const missing = new Set(addresses.filter((_, index) => codes[index] === "0x"));
  return named
    .filter(({ address }) => missing.has(address))
    .map(({ job, address }) =>
      fail(`job ${job.name}`, `There is no contract at ${address}.`, "Check the address and the network."),
    );
}

function targetsOf({ action }: EvmJob): Address[] {
  // An earlier call may create the target of a later one.
  const first = action.kind === "calls" ? { ...action, calls: action.calls.slice(0, 1) } : action;
  return knownCalls(first).map(({ to }) => to);
}
