import { erc20Abi, zeroAddress } from "viem";
import { CycleState } from "../../keeper/chains/evm/registry/enums.ts";
import { max } from "../../keeper/core/bigints.ts";
import type { Registry } from "./registry.ts";
import { verifyRegistry } from "./releases.ts";
import { readSettings } from "./settings.ts";

export async function inspectRegistry(registry: Registry) {
  const { read } = registry;
  const [owner, heir, automation, registration, tasks, gas, cycle, treasury, settings] = await Promise.all([
    read.owner(),
    read.pendingOwner(),
    read.isAutomationEnabled(),
    read.isRegistrationEnabled(),
    read.totalTasks(),
    read.getGasCommittedForNextCycle(),
    read.getCycleInfo(),
    readTreasury(registry),
    readSettings(registry),
  ]);
  const [index, startSecs, durationSecs, stateCode] = cycle;
  const state = Object.keys(CycleState)[stateCode]?.toLowerCase() as Lowercase<keyof typeof CycleState>;
  return {
    owner,
    pendingOwner: heir === zeroAddress ? undefined : heir,
    isAutomationEnabled: automation,
    isRegistrationEnabled: registration,
    tasks: Number(tasks),
    gasCommitted: gas,
    cycle: { index, state, endSecs: startSecs + durationSecs },
    treasury,
    settings,
    ...(await verifyRegistry(registry)),
    nowSecs: registry.head.timeSecs,
  };
}

/** The amounts are in the fee token. */
export async function readTreasury({ client, token, address, read }: Registry) {
  const [held, locked] = await Promise.all([
    client.readContract({
      address: token.address,
      abi: erc20Abi,
      functionName: "balanceOf",
      args: [address],
    }),
    read.getTotalLockedBalance(),
  ]);
  return { held, locked, free: max(0n, held - locked) };
}
