import { createTestClient, encodeFunctionData, http, parseEventLogs } from "viem";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import {
  deployContract,
  fundOwner,
  mined,
  READY,
  registerTask,
  TICK,
  walletOn,
} from "../../devnet/evm-registry.ts";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { deployRegistry } from "../../keeper/chains/evm/registry/deploy.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { compileSolidity } from "../../scripts/solc.ts";
import { openKeeper } from "../support/harness.ts";

export const { Subject } = compileSolidity(["test/evm-registry/Subject.sol"]);
export const BLOCK_MS = 2_000;
export const CYCLE_MS = 600_000;

export function registryToml({ url, chainId }, registry, settings = "") {
  return `[networks.local]
chain = "evm"
chain_id = ${chainId}
rpc = ["${url}"]
registry = "${registry}"
${settings.includes("watch_only") ? "" : `key = "${referenceTo("KEY")}"`}
${settings}`;
}

/**
 * A registry on anvil, and a clock that mines a block for every two seconds that a keeper sleeps.
 * `reset` goes back to two funded owners and no task.
 */
export class World {
  nowMs = 0;
  /** How far the chain's clock is ahead of the keeper's. */
  aheadMs = 0;
  /** Runs just before each block that the clock mines. */
  beforeBlock = async () => {};
  clock = { nowMs: () => this.nowMs - this.aheadMs, sleep: (ms) => this.#sleep(ms) };
  #headMs = 0;
  #snapshot;

  /** `deploy` is `deployRegistry`, or a function like it. */
  static async start(deploy = deployRegistry) {
    const world = new World();
    const anvil = await startAnvil();
    const [admin, alice, bob, rival, me] = anvil.keys.map((key) => walletOn(anvil, key));
    const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
    await node.setBlockTimestampInterval({ interval: BLOCK_MS / 1_000 });
    const deployed = await deploy(admin, {
      config: { cycleDurationSecs: BigInt(CYCLE_MS / 1_000) },
      terms: { brokenGraceSecs: 60 },
    });
    const target = await deployContract(admin, Subject.bytecode);
    for (const owner of [alice, bob]) await fundOwner(owner, deployed);
    Object.assign(world, { anvil, node, admin, alice, bob, rival, me, target, ...deployed });
    world.#snapshot = await node.snapshot();
    return world;
  }

  async reset() {
    await this.node.request({ method: "anvil_dropAllTransactions" });
    await this.node.revert({ id: this.#snapshot });
    this.#snapshot = await this.node.snapshot();
    this.aheadMs = 0;
    this.beforeBlock = async () => {};
    this.proxy = new FaultProxy(this.anvil.url);
    await this.act(async () => {});
  }

  keeper(settings = "", options = {}) {
    const toml = registryToml(this.anvil, options.registry ?? this.registry, settings);
    const variables = { KEY: this.anvil.keys[4] };
    return openKeeper({ toml, variables, clock: this.clock, fetch: this.proxy.fetch, ...options });
  }

  /** Runs an action whose transactions are each mined at once. */
  async act(action) {
    await this.node.setAutomine(true);
    const result = await action();
    await this.node.setAutomine(false);
    this.#headMs = Number((await this.admin.getBlock()).timestamp) * 1_000;
    this.nowMs = this.#headMs + 200;
    return result;
  }

  /** Lets time pass while no keeper runs. */
  skip(ms) {
    return this.act(async () => {
      await this.node.setNextBlockTimestamp({ timestamp: BigInt((this.#headMs + ms) / 1_000) });
      await this.node.mine({ blocks: 1 });
    });
  }

  register(task = {}, owner = this.alice) {
    const defaults = { target: this.target, call: TICK, when: task.cron ? undefined : READY };
    return this.act(() => registerTask(owner, this.registry, { ...defaults, ...task }));
  }

  /** Somebody else takes the registry into its next cycle. */
  async nextCycle() {
    await this.skip(CYCLE_MS);
    await this.write(this.rival, "monitorCycleEnd");
    const [index] = await this.read("getCycleInfo");
    await this.write(this.rival, "processTasks", [index + 1n, await this.read("getTaskIdList")]);
  }

  /** Runs once, just before the first block that has a transaction of the keeper's waiting. */
  frontRun(action) {
    this.beforeBlock = async () => {
      if ((await this.pooled()) === 0) return;
      this.beforeBlock = async () => {};
      await action();
    };
  }

  set(switches) {
    return this.act(() => mined(this.admin, this.sendSet(switches, {})));
  }

  /** Sets the target's switches. The default tip puts this ahead of the keeper in the next block. */
  sendSet({ open = true, broken = false, refusing = false, greedy = false }, fees = AHEAD) {
    const data = encodeFunctionData({
      abi: Subject.abi,
      functionName: "set",
      args: [open, broken, refusing, greedy],
    });
    return this.admin.sendTransaction({ to: this.target, data, ...fees });
  }

  write(wallet, functionName, args = [], options = {}) {
    return this.act(() =>
      mined(wallet, this.send(wallet, functionName, args, { gas: 9_000_000n, ...options })),
    );
  }

  send(wallet, functionName, args, options = AHEAD) {
    return wallet.writeContract({ address: this.registry, abi: registryAbi, functionName, args, ...options });
  }

  read(functionName, args = []) {
    return this.admin.readContract({ address: this.registry, abi: registryAbi, functionName, args });
  }

  async events(eventName) {
    const logs = await this.admin.getLogs({ address: this.registry, fromBlock: 0n });
    return parseEventLogs({ abi: registryAbi, eventName, logs });
  }

  async pooled() {
    return (await this.node.getTxpoolStatus()).pending;
  }

  async #sleep(ms) {
    const untilMs = this.nowMs + ms;
    while (this.#headMs + BLOCK_MS <= untilMs) {
      await this.beforeBlock();
      this.#headMs += BLOCK_MS;
      await this.node.setNextBlockTimestamp({ timestamp: BigInt(this.#headMs / 1_000) });
      await this.node.mine({ blocks: 1 });
    }
    this.nowMs = untilMs;
  }
}

const AHEAD = { gas: 1_000_000n, maxPriorityFeePerGas: 50n * 10n ** 9n, maxFeePerGas: 60n * 10n ** 9n };
