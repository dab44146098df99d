// A list of transactions: simulated and priced first, then sent one after another.
import {
  type Address,
  type Hex,
  keccak256,
  type TransactionReceipt,
  type TransactionSerializable,
} from "viem";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { sum } from "../../../keeper/core/bigints.ts";
import { printProgress } from "../../support/output.ts";
import type { SigningOptions } from "../options.ts";
import { carryOut, type Outcome, type Proposal, type Row } from "../proposal.ts";
import { type Explanations, explainRefusal, revertInWords } from "./errors.ts";
import { estimateGas, faultOf, revertDataOf } from "./node.ts";
import type { Chain, Signer } from "./session.ts";

/** Gas use can change between the estimate and the block. What is unused is not charged. */
const GAS_MARGIN_PERCENT = 20n;

export interface Step {
  /** Reads after "to": `wrap 1 ETH`. */
  label: string;
  to: Address;
  data: Hex;
  value?: bigint;
  /** For a step that cannot pass until the earlier ones have: the gas to allow for it meanwhile. */
  gasIfBlocked?: bigint;
  explanations?: Explanations;
  /** Runs before the step is sent. */
  wait?(): Promise<void>;
}

export interface Plan extends Omit<Proposal, "send"> {
  steps: Step[];
  /** Advice on how the user could do this with less coin. */
  thrift?: string;
  outcome(last: TransactionReceipt): Outcome;
}

export async function propose(options: SigningOptions, session: Chain & Signer, plan: Plan): Promise<void> {
  const { steps } = plan;
  const value = sum(steps.map((step) => step.value ?? 0n));
  await insistOnCoin(session, value, plan.thrift);
  const gas: bigint[] = [];
  for (const step of steps) gas.push(await estimate(session, step, step.gasIfBlocked));
  const fee = sum(gas) * session.head.gasPrice;
  await insistOnCoin(session, value + fee, plan.thrift);

  const cost = costOf(session, value, fee);
  await carryOut(options, {
    ...plan,
    rows: [
      ...plan.rows,
      ...steps.map(({ label }, index): Row => [`Transaction ${index + 1}`, label]),
      ...cost.rows,
    ],
    facts: { ...plan.facts, ...cost.facts, steps: steps.map(({ label }) => label) },
    async send() {
      const receipts: TransactionReceipt[] = [];
      for (const step of steps) receipts.push(await send(session, step));
      const last = receipts.at(-1);
      if (!last) throw new Error("there was nothing to send");
      const { text, facts } = plan.outcome(last);
      return { text, facts: { ...facts, tx_ids: receipts.map(({ transactionHash }) => transactionHash) } };
    },
  });
}

export function costOf({ account, network }: Chain & Signer, value: bigint, fee: bigint) {
  const coin = (amount: bigint) => formatAmount(amount, network.coin);
  const rows: Row[] = [
    ["Cost", `${value > 0n ? `${coin(value)} now, and ` : ""}about ${coin(roundedUp(fee))} in network fees`],
    ["Signer", account.address],
  ];
  return { rows, facts: { signer: account.address, cost: value + fee, network_fee: fee } };
}

export async function insistOnCoin(
  { client, account, network }: Chain & Signer,
  needed: bigint,
  thrift?: string,
) {
  const balance = await client.getBalance(account);
  if (balance > 0n && balance >= needed) return;
  const [has, needs] = [balance, roundedUp(needed)].map((amount) => formatAmount(amount, network.coin));
  const shortfall = needed > 0n ? `this needs at least ${needs}` : "cannot pay for gas";
  throw new BadInput(
    `${account.address} has ${has}, and ${shortfall}. Fund it${thrift ? `, or ${thrift}` : ""}`,
  );
}

/** Rounds an estimate up to three significant figures. */
export function roundedUp(amount: bigint): bigint {
  const unit = 10n ** BigInt(Math.max(0, String(amount).length - 3));
  return ((amount + unit - 1n) / unit) * unit;
}

async function estimate(
  { client, account, head }: Chain & Signer,
  step: Step,
  gasIfBlocked?: bigint,
): Promise<bigint> {
  const call = { account: account.address, to: step.to, data: step.data, value: step.value };
  try {
    return await estimateGas(client, call, { gasPrice: head.gasPrice });
  } catch (error) {
    const data = revertDataOf(error);
    if (data === undefined)
      throw new Error(`the node could not simulate how to ${step.label}: ${faultOf(error)}`);
    // The registry makes all of its checks before it touches the token, so any other revert is the token's.
    const refusal = explainRefusal(data, step.explanations);
    if (gasIfBlocked !== undefined && (refusal === undefined || step.wait)) return gasIfBlocked;
    throw new BadInput(`cannot ${step.label}: ${refusal ?? revertInWords(data)}`);
  }
}

async function send(session: Chain & Signer, step: Step): Promise<TransactionReceipt> {
  const { client, account, network } = session;
  const { to, data, value, label } = step;
  await step.wait?.();
  const gas = ((await estimate(session, step)) * (100n + GAS_MARGIN_PERCENT)) / 100n;
  const request = await client.prepareTransactionRequest({
    account,
    chain: null,
    chainId: network.chainId,
    to,
    data,
    value,
    gas,
  });
  const serializedTransaction = await account.signTransaction(request as TransactionSerializable);
  const hash = keccak256(serializedTransaction);
  await client.sendRawTransaction({ serializedTransaction }).catch(async (error) => {
    // The node may have taken the transaction, and only its reply was lost.
    if (await client.getTransaction({ hash }).catch(() => undefined)) return;
    throw new Error(`the node did not take ${hash}, to ${label}: ${faultOf(error)}`);
  });
  printProgress(`Sent ${hash}, to ${label}…`);
  const receipt = await client.waitForTransactionReceipt({ hash, checkReplacement: false }).catch((error) => {
    throw new Error(`${hash} may still be mined, so look it up before you try again: ${faultOf(error)}`);
  });
  if (receipt.status === "success") return receipt;
  await estimate(session, step);
  throw new Error(`${hash} reverted, though it passes in simulation. Try again`);
}
