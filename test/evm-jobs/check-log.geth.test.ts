import { decodeAbiParameters, decodeFunctionData, parseAbiParameters } from "viem";
import { expect, test } from "vitest";
import { compileLogUpkeepCounter } from "./chainlink.ts";
import { startWorld } from "./world.ts";

const LOG = parseAbiParameters(
  "(uint256 index, uint256 timestamp, bytes32 txHash, uint256 blockNumber, bytes32 blockHash, address source, bytes32[] topics, bytes data)",
);
const contract = compileLogUpkeepCounter();
const world = await startWorld();

test("Chainlink's LogUpkeepCounter is handed each log whole, and answers the logs of its own answers", async () => {
  const counter = await world.deploy(contract, 1_000);
  const keeper = await world.keeper({
    job: `on = { event = "Trigger(uint256 a, uint256 b)", address = "${counter.address}" }\nupkeep = "${counter.address}"`,
  });
  const { logs, blockNumber, blockHash, transactionHash } = await counter.write("start");
  await keeper.executed(3);

  const performed = await counter.logs("PerformingUpkeep");
  expect(performed.slice(0, 3).map(({ args }) => args.counter)).toEqual([1n, 2n, 3n]);
  const { input } = await world.client.getTransaction({ hash: performed[0].transactionHash });
  const [log] = decodeAbiParameters(LOG, decodeFunctionData({ abi: contract.abi, data: input }).args[0]);
  expect({ ...log, source: log.source.toLowerCase() }).toEqual({
    index: 2n,
    timestamp: (await world.client.getBlock({ blockNumber })).timestamp,
    txHash: transactionHash,
    blockNumber,
    blockHash,
    source: counter.address,
    topics: logs[2].topics,
    data: logs[2].data,
  });
});
