import { encodeFunctionData } from "viem";
import { nodeSql } from "../../cli/local/node-sql.ts";
import { deployContract, walletOn } from "../../devnet/evm-registry.ts";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { callsOf, onCall, rpcResult } from "../../devnet/rpc-faults.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { CodeRunner } from "../../keeper/core/jobs/code-runner.ts";
import { PassContext } from "../../keeper/core/state/pass-context.ts";
import { networkDeps } from "../../keeper/network.ts";
import { compileSolidity } from "../../scripts/solc.ts";

export const { Target } = compileSolidity(["test/evm-simulation/Targets.sol"]);

/** Deploys the target, and returns a maker of calls to it. */
export async function deployTarget(node) {
  const to = await deployContract(walletOn(node, node.keys[0]), Target.bytecode);
  return (functionName, args = [], more = {}) => {
    return { to, data: encodeFunctionData({ abi: Target.abi, functionName, args }), value: 0n, ...more };
  };
}

/** The keeper's simulator behind a fault proxy, on a clock that never waits. The node can pose as another chain. */
export function openSimulator(node, { chainId = node.chainId, key = node.keys[1] } = {}) {
  const proxy = new FaultProxy(node.url);
  onCall(proxy, "eth_chainId", rpcResult(`0x${chainId.toString(16)}`));
  const toml = `[networks.it]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ["${node.url}"]\nkey = "${referenceTo("KEY")}"`;
  let nowMs = Date.now();
  const clock = {
    nowMs: () => nowMs,
    sleep: async (ms) => {
      nowMs += ms;
    },
  };
  const host = { sql: nodeSql(), clock, fetch: proxy.fetch, write: () => {} };
  const deps = networkDeps(loadConfig(toml, { KEY: key }), "it", host);

  async function inPass(work) {
    const unit = deps.store.lease();
    const pass = new PassContext(deps, unit, new CodeRunner(deps.runCode, () => {}).forPass());
    try {
      return await work(pass.chain.simulator);
    } finally {
      pass.commit();
      unit.release();
    }
  }

  return {
    proxy,
    clock,
    balance: () => inPass((simulator) => simulator.balance()),
    /** One pass. Returns the call's payload, or its failure. */
    async simulate(call) {
      proxy.requests.length = 0;
      const { txs, failedAttempts } = await inPass((simulator) =>
        simulator.simulate([{ occurrences: [{ task: "job", key: "0" }], call }]),
      );
      return txs[0]?.payload ?? failedAttempts[0].failure;
    },
    /** What the last pass asked. */
    calls: (method) => proxy.requests.flatMap(callsOf).filter((call) => call.method === method),
  };
}
