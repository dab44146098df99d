import {
  type Address,
  createWalletClient,
  encodeDeployData,
  encodeFunctionData,
  getAddress,
  type Hex,
  http,
  maxUint128,
  maxUint256,
  parseEther,
  parseEventLogs,
  parseGwei,
  publicActions,
  type TransactionReceipt,
} from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";
import { demoCounterAbi } from "../contracts/evm/artifacts/demo-counter-abi.ts";
import { demoCounterBytecode } from "../contracts/evm/artifacts/demo-counter-bytecode.ts";
import { registryAbi } from "../contracts/evm/artifacts/registry-abi.ts";
import { wrappedCoinAbi } from "../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { deployRegistry } from "../keeper/chains/evm/registry/deploy.ts";
import { encodePayload, encodePredicate } from "../keeper/chains/evm/registry/payloads.ts";
import type { Anvil } from "./anvil.ts";

export type Wallet = ReturnType<typeof walletOn>;

/** What `deployRegistry` returns. */
export interface Deployed {
  registry: Address;
  token: Address;
}

/** A task whose call and predicate are on one contract. It needs a schedule, a predicate, or both. */
export interface LocalTask {
  target: Address;
  call: Hex;
  when?: Hex;
  cron?: string;
  /** How long the task lives. By default a cron task never expires, and any other lives for a day. */
  lifeSecs?: number;
  maxGas?: bigint;
  gasPriceCap?: bigint;
  value?: bigint;
}

const DAY_SECS = 86_400;
/** A new task waits for the next cycle, and a demo should not wait long. */
const DEMO_CYCLE_SECS = 20n;

/** The calls of a `DemoCounter`. */
export const TICK = encodeFunctionData({ abi: demoCounterAbi, functionName: "tick" });
export const HARVEST = encodeFunctionData({ abi: demoCounterAbi, functionName: "harvest" });
export const READY = encodeFunctionData({ abi: demoCounterAbi, functionName: "ready" });

/** A registry with two tasks on a counter of their own: `tick()` every minute, and `harvest()` when ready. */
export async function deployDemoRegistry(owner: Wallet, harvestPeriodSecs: bigint) {
  const deployed = await deployRegistry(owner, { config: { cycleDurationSecs: DEMO_CYCLE_SECS } });
  const { registry } = deployed;
  const target = await deployCounter(owner, harvestPeriodSecs);
  await fundOwner(owner, deployed, parseEther("100"), parseEther("1000"));
  const cronTask = await registerTask(owner, registry, { target, call: TICK, cron: "* * * * *" });
  const predicateTask = await registerTask(owner, registry, { target, call: HARVEST, when: READY });
  return { registry, counter: target, cronTask: `${cronTask}`, predicateTask: `${predicateTask}` };
}

export function walletOn(anvil: Pick<Anvil, "url" | "chainId">, key: Hex) {
  return createWalletClient({
    account: privateKeyToAccount(key),
    chain: { ...foundry, id: anvil.chainId },
    transport: http(anvil.url),
    pollingInterval: 50,
  }).extend(publicActions);
}

export async function mined(wallet: Wallet, sent: Promise<Hex>): Promise<TransactionReceipt> {
  const receipt = await wallet.waitForTransactionReceipt({ hash: await sent });
  if (receipt.status !== "success") throw new Error(`Transaction ${receipt.transactionHash} reverted`);
  return receipt;
}

export async function deployContract(wallet: Wallet, data: Hex): Promise<Address> {
  const { contractAddress } = await mined(wallet, wallet.sendTransaction({ data }));
  return getAddress(String(contractAddress));
}

export function deployCounter(wallet: Wallet, periodSecs: bigint): Promise<Address> {
  return deployContract(
    wallet,
    encodeDeployData({ abi: demoCounterAbi, bytecode: demoCounterBytecode, args: [periodSecs] }),
  );
}

/** Wraps a coin for fees, lets the registry take them, and prepays gas. */
export async function fundOwner(
  wallet: Wallet,
  { registry, token }: Deployed,
  gas = parseEther("1"),
  fees = parseEther("100"),
): Promise<void> {
  const wrapped = { address: token, abi: wrappedCoinAbi };
  await wallet.writeContract({ ...wrapped, functionName: "deposit", value: fees });
  if (gas > 0n)
    await wallet.writeContract({
      address: registry,
      abi: registryAbi,
      functionName: "depositGas",
      value: gas,
    });
  await mined(
    wallet,
    wallet.writeContract({ ...wrapped, functionName: "approve", args: [registry, maxUint256] }),
  );
}

/** A fee cap that no congestion can pass. */
export function feeWhenFull(wallet: Wallet, address: Address, maxGas: bigint): Promise<bigint> {
  const functionName = "estimateAutomationFeeWithCommittedOccupancy";
  return wallet.readContract({ address, abi: registryAbi, functionName, args: [maxGas, maxUint128] });
}

/** Returns the task's index. */
export async function registerTask(wallet: Wallet, registry: Address, task: LocalTask): Promise<bigint> {
  const { target, call, when, cron, maxGas = 100_000n, gasPriceCap = parseGwei("100") } = task;
  const { timestamp } = await wallet.getBlock({ blockTag: "pending" });
  const lifeSecs = task.lifeSecs ?? (cron ? undefined : DAY_SECS);
  const terms = [
    encodePayload(target, call, task.value),
    when ? encodePredicate(target, when) : "0x",
    lifeSecs ? timestamp + BigInt(lifeSecs) : 0n,
    maxGas,
    gasPriceCap,
    await feeWhenFull(wallet, registry, maxGas),
  ] as const;
  const contract = { address: registry, abi: registryAbi };
  const sent = cron
    ? wallet.writeContract({ ...contract, functionName: "registerCron", args: [cron, ...terms] })
    : wallet.writeContract({ ...contract, functionName: "register", args: [...terms, 0n, []] });
  const { logs } = await mined(wallet, sent);
  const [registered] = parseEventLogs({ abi: registryAbi, eventName: "TaskRegistered", logs });
  if (!registered) throw new Error(`${registry} registered no task`);
  return registered.args.taskIndex;
}
