import { type Address, createTestClient, type Hex, http, keccak256, parseEther, toHex } from "viem";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import type { Anvil } from "../../devnet/anvil.ts";
import {
  type Deployed,
  deployContract,
  fundOwner,
  type LocalTask,
  mined,
  registerTask,
  type Wallet,
  walletOn,
} from "../../devnet/evm-registry.ts";
import { type DeployOptions, deployRegistry } from "../../keeper/chains/evm/registry/deploy.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { type CompiledContract, compileSolidity } from "../../scripts/solc.ts";

const TASKS_PER_PROCESSING = 100n;
/** A task that must expire has to outlast the first cycle, which is a day long. */
const LIFE_SECS = 6 * 86_400;

export function compileSubjects(): Record<"Idle" | "Dormant" | "Gate" | "Gated", CompiledContract> {
  const { Idle, Dormant, Gate, Gated } = compileSolidity(["bench/support/Subjects.sol"]);
  if (!Idle || !Dormant || !Gate || !Gated) throw new Error("Subjects.sol lacks one of its contracts");
  return { Idle, Dormant, Gate, Gated };
}

/** A network named `bench` that signs with the variable `KEY`. */
export function crowdToml({ url, chainId }: Pick<Anvil, "url" | "chainId">, registry?: Address): string {
  return `[networks.bench]
chain = "evm"
chain_id = ${chainId}
rpc = ["${url}"]
key = "${referenceTo("KEY")}"
${registry ? `registry = "${registry}"` : ""}`;
}

/**
 * A registry at the start of a cycle, with `count` active tasks. Each has an owner of its own, and a target
 * of its own, made from `creation`. anvil must be mining on demand.
 */
export async function deployCrowd(
  anvil: Anvil,
  count: number,
  creation: Hex,
  task: Omit<LocalTask, "target">,
  options?: DeployOptions,
): Promise<Deployed> {
  const admin = walletOn(anvil, anvil.keys[0]);
  const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
  const deployed = await deployRegistry(admin, options);
  for (let number = 0; number < count; number++) {
    const owner = walletOn(anvil, keccak256(toHex(`owner ${number}`)));
    await node.setBalance({ address: owner.account.address, value: parseEther("110") });
    const target = await deployContract(owner, creation);
    await fundOwner(owner, deployed);
    await registerTask(owner, deployed.registry, {
      lifeSecs: task.cron ? undefined : LIFE_SECS,
      ...task,
      target,
    });
  }
  const { cycleDurationSecs } = await admin.readContract({
    address: deployed.registry,
    abi: registryAbi,
    functionName: "getConfig",
  });
  await node.increaseTime({ seconds: Number(cycleDurationSecs) });
  await node.mine({ blocks: 1 });
  await startNextCycle(admin, deployed.registry);
  return deployed;
}

async function startNextCycle(wallet: Wallet, address: Address): Promise<void> {
  const contract = { address, abi: registryAbi };
  await mined(wallet, wallet.writeContract({ ...contract, functionName: "monitorCycleEnd" }));
  const [index] = await wallet.readContract({ ...contract, functionName: "getCycleInfo" });
  for (;;) {
    const next = await wallet.readContract({
      ...contract,
      functionName: "getTasksToProcess",
      args: [TASKS_PER_PROCESSING],
    });
    if (next.length === 0) return;
    await mined(
      wallet,
      wallet.writeContract({ ...contract, functionName: "processTasks", args: [index + 1n, next] }),
    );
  }
}
