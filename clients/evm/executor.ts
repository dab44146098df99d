import { encodeFunctionData } from "viem";
import { executorAbi } from "../../contracts/evm/artifacts/executor-abi.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { Refusal } from "../problem.ts";
import { type Call, encodeCall } from "./calls.ts";
import { signerOf } from "./connection.ts";
import type { Registry } from "./registry.ts";
import { planSteps } from "./steps.ts";

/** The call's `value` comes out of the executor's own balance. */
export async function planExecutorCall(registry: Registry, call: Call) {
  const { client, read, coin } = registry;
  const { to, data, value, name } = encodeCall(call);
  const owner = signerOf(registry).address;
  const executor = await read.executorOf([owner]);
  const [executorCode, targetCode, balance] = await Promise.all([
    client.getCode({ address: executor }),
    client.getCode({ address: to }),
    client.getBalance({ address: executor }),
  ]);
  // A call to an address with no code would succeed, and do nothing.
  if (!executorCode)
    throw new Refusal(
      "NoExecutor",
      `${owner} has no executor yet. Registering a first task deploys it, at ${executor}`,
    );
  if (!targetCode && data !== "0x")
    throw new Refusal(
      "NoContract",
      `there is no contract at ${to} on ${registry.chainName}. Check the address`,
    );
  if (value > balance)
    throw new Refusal(
      "InsufficientBalance",
      `your executor holds only ${formatAmount(balance, coin)}. Give less`,
    );
  const step = {
    label:
      data === "0x" ? `pay ${formatAmount(value, coin)} from your executor` : `call ${name} as your executor`,
    to: executor,
    data: encodeFunctionData({ abi: executorAbi, functionName: "call", args: [to, value, data] }),
  };
  return { executor, balance, ...(await planSteps(registry, [step])) };
}
