// What one EVM node lacks, where the keeper can only make do without it.
import { type Hex, zeroAddress } from "viem";
import { EvmNode, type Query } from "../../keeper/chains/evm/node/node.ts";
import { ethCall, getBlock, type Outcome, type Tag } from "../../keeper/chains/evm/node/queries.ts";
import type { Endpoint, EvmConfig } from "../../keeper/config/types.ts";
import type { ChainContext } from "../../keeper/core/ports/context.ts";
import { type Finding, warn } from "./finding.ts";

const SIMULATES: Query<boolean> = {
  method: "eth_simulateV1",
  params: [{ blockStateCalls: [{ calls: [] }] }, "latest"],
  read: Array.isArray,
  recover: () => false,
};
/** Code that returns one word: PUSH1 32, PUSH1 0, RETURN. */
const RETURNS_A_WORD: Hex = "0x60206000f3";
/** No node has a block this far ahead of its head. */
const FAR_AHEAD_BLOCKS = 1_000_000;

export async function examineEvmNode(
  network: EvmConfig,
  context: ChainContext,
  endpoint: Endpoint,
  check: string,
): Promise<Finding[]> {
  const node = new EvmNode({ ...network, rpc: [endpoint] }, context);
  // Each is asked by itself, since a gateway may refuse a whole request for one of its calls.
  const answerTo = async <Answer>(query: Query<Answer>) => (await node.each([query]))[0];
  const returns = (tag: Tag, ...overrides: object[]) => {
    const call = ethCall({ to: zeroAddress, data: "0x" }, tag, ...overrides);
    const read = (result: unknown) => (call.read(result) as Extract<Outcome, { returned: Hex }>).returned;
    return answerTo<Hex | null>({ ...call, read, recover: () => null });
  };
  const findings: Finding[] = [];

  if ((await answerTo(SIMULATES)) !== true) {
    const text = "It has no eth_simulateV1, so gas is sized by a rougher method.";
    findings.push(
      warn(check, text, "Prefer a node that has it, or set gas_limit on a job that needs much gas."),
    );
    const overridden = await returns("latest", { [zeroAddress]: { code: RETURNS_A_WORD } });
    if (overridden === null || overridden === "0x") {
      const text =
        "It takes no state overrides either. Of a job's several calls, each is simulated only in its turn, so the first can be sent although a later one will fail.";
      findings.push(warn(check, text, "Prefer a node that has eth_simulateV1 or state overrides."));
    }
  }

  const [{ number: height }] = await node.all([getBlock("latest")]);
  const refusesHeights = (await returns(Math.max(0, height - 1))) === null;
  if (refusesHeights || (await returns(height + FAR_AHEAD_BLOCKS)) === "0x") {
    const text = `It ${refusesHeights ? "refuses" : "ignores"} a block number, and serves only the latest state. If one of its servers lags, a condition that was just served can look true again.`;
    findings.push(warn(check, text, "Prefer another node, or have the contract refuse a second run."));
  }

  const chainId: Query = { method: "eth_chainId", params: [], read: String };
  await node.all(Array.from({ length: network.batchSize }, () => ({ ...chainId })));
  const size = node.limits.batchSize();
  if (size < network.batchSize) {
    const text = `It refuses a batch of ${network.batchSize} calls, and takes ${size}.`;
    findings.push(warn(check, text, `Set batch_size = ${size}, or use a node with a higher limit.`));
  }
  return findings;
}
