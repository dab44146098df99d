// A list of transactions: simulated and priced first, then sent one after another.
import {
  type Address,
  type Hex,
  keccak256,
  type TransactionReceipt,
  type TransactionSerializable,
} from "viem";
import { sendTransaction } from "viem/actions";
import { formatAmount } from "../../keeper/core/amount.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { type Plan, thatApply, type Warnings } from "../plan.ts";
import { type ProblemCode, problem, Refusal } from "../problem.ts";
import { roundedUp } from "../words.ts";
import { type Connection, signerOf } from "./connection.ts";
import { estimateGas, faultOf, revertDataOf } from "./node.ts";
import { type Explanations, explainRefusal, revertInWords } from "./refusals.ts";

/** Gas use can change between the estimate and the block. What is unused is not charged. */
const GAS_MARGIN_PERCENT = 20n;

/** A transaction that a plan will send. A multisig can send these itself, in their order. */
export interface PlannedTransaction {
  /** Reads after "to": `wrap 1 ETH`. */
  label: string;
  to: Address;
  data: Hex;
  value?: bigint;
}

export interface Step extends PlannedTransaction {
  /** The gas to allow in a preview, if the token refuses the step because its approval has yet to be sent. */
  gasIfBlocked?: bigint;
  /** The gas to allow in a preview, for a step that the registry itself refuses until the earlier ones are done. */
  gasUntilDue?: bigint;
  explanations?: Explanations;
  /** Runs before the step is sent. */
  wait?(): Promise<void>;
}

export interface EvmPlan<Result = { receipts: TransactionReceipt[] }> extends Plan<Result> {
  steps: PlannedTransaction[];
}

export async function planSteps(
  connection: Connection,
  steps: Step[],
  { warnings, codeIfShort }: { warnings?: Warnings; codeIfShort?: ProblemCode } = {},
): Promise<EvmPlan> {
  const value = sum(steps.map((step) => step.value ?? 0n));
  await insistOnCoin(connection, value, codeIfShort);
  const gas: bigint[] = [];
  for (const step of steps)
    gas.push(step.gasUntilDue ?? (await estimate(connection, step, step.gasIfBlocked)));
  const networkFee = sum(gas) * connection.head.gasPrice;
  await insistOnCoin(connection, value + networkFee, codeIfShort);
  return {
    signer: signerOf(connection).address,
    cost: value + networkFee,
    networkFee,
    warnings: thatApply(warnings),
    steps: steps.map(({ label, to, data, value }) => ({ label, to, data, value })),
    async send() {
      const receipts: TransactionReceipt[] = [];
      for (const step of steps) receipts.push(await send(connection, step));
      return { receipts, txIds: receipts.map(({ transactionHash }) => transactionHash) };
    },
  };
}

export async function insistOnCoin(
  connection: Connection,
  needed: bigint,
  code: ProblemCode = "TooLittleCoin",
) {
  const { address } = signerOf(connection);
  const balance = await connection.client.getBalance({ address });
  if (balance > 0n && balance >= needed) return;
  const [has, needs] = [balance, roundedUp(needed)].map((amount) => formatAmount(amount, connection.coin));
  const shortfall = needed > 0n ? `this needs at least ${needs}` : "cannot pay for gas";
  throw new Refusal(code, `${address} has ${has}, and ${shortfall}`, { balance, needed });
}

async function estimate(connection: Connection, step: Step, gasIfBlocked?: bigint): Promise<bigint> {
  const { client, head } = connection;
  const call = { account: signerOf(connection).address, to: step.to, data: step.data, value: step.value };
  try {
    return await estimateGas(client, call, { gasPrice: head.gasPrice });
  } catch (error) {
    const data = revertDataOf(error);
    if (data === undefined)
      throw new Error(`the node could not simulate how to ${step.label}: ${faultOf(error)}`, {
        cause: error,
      });
    // The registry makes all of its checks before it touches the token, so any other revert is the token's.
    const refusal = explainRefusal(data, step.explanations);
    if (gasIfBlocked !== undefined && refusal === undefined) return gasIfBlocked;
    const { code, message } = refusal ?? problem("Reverted", revertInWords(data));
    throw new Refusal(code, `cannot ${step.label}: ${message}`);
  }
}

async function send(connection: Connection, step: Step): Promise<TransactionReceipt> {
  await step.wait?.();
  const gas = ((await estimate(connection, step)) * (100n + GAS_MARGIN_PERCENT)) / 100n;
  const hash = await submit(connection, step, gas);
  connection.onProgress?.(`Sent ${hash}, to ${step.label}…`);
  const receipt = await waitForReceipt(connection, hash, step);
  if (receipt.status === "success") return receipt;
  await estimate(connection, step);
  throw new Error(`${hash} reverted, though it passes in simulation. Try again`);
}

async function submit(connection: Connection, { to, data, value, label }: Step, gas: bigint): Promise<Hex> {
  const { client } = connection;
  const account = signerOf(connection);
  const request = { account, chain: client.chain ?? null, to, data, value, gas };
  if (account.type !== "local") return sendTransaction(client, request);

  const prepared = await client.prepareTransactionRequest(request);
  const serializer = client.chain?.serializers?.transaction;
  const serializedTransaction = await account.signTransaction(prepared as TransactionSerializable, {
    serializer,
  });
  const hash = keccak256(serializedTransaction);
  await client.sendRawTransaction({ serializedTransaction }).catch(async (error) => {
    // The node may have taken the transaction, and only its reply was lost.
    if (await client.getTransaction({ hash }).catch(() => undefined)) return;
    throw new Error(`the node did not take ${hash}, to ${label}: ${faultOf(error)}`, { cause: error });
  });
  return hash;
}

/** A wallet lets its user speed a transaction up or cancel it, and either gives the transaction a new hash. */
async function waitForReceipt(
  connection: Connection,
  hash: Hex,
  { label }: Step,
): Promise<TransactionReceipt> {
  let isCancelled = false;
  const receipt = await connection.client
    .waitForTransactionReceipt({
      hash,
      checkReplacement: signerOf(connection).type !== "local",
      onReplaced({ reason }) {
        isCancelled = reason !== "repriced";
      },
    })
    .catch((error) => {
      throw new Error(`${hash} may still be mined, so look it up before you try again: ${faultOf(error)}`, {
        cause: error,
      });
    });
  if (isCancelled) throw new Error(`${hash}, to ${label}, was replaced by ${receipt.transactionHash}`);
  return receipt;
}
