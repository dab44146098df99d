// Chainlink Automation: `checkUpkeep`, or `checkLog` in a job that events trigger, and then `performUpkeep`.
import { encodeFunctionData, type Hex, parseAbi, zeroAddress } from "viem";
import type { UpkeepAction } from "../../../../config/types.ts";
import { BadInput } from "../../../../core/bad-input.ts";
import type { TriggerInput } from "../../../../core/ports/jobs.ts";
import type { RunLog } from "../../events/runs.ts";
import type { Action, ActionContext, Condition } from "../action.ts";

const AUTOMATION = parseAbi([
  "struct Log { uint256 index; uint256 timestamp; bytes32 txHash; uint256 blockNumber; bytes32 blockHash; address source; bytes32[] topics; bytes data; }",
  "function checkLog(Log log, bytes checkData)",
  "function checkUpkeep(bytes checkData)",
  "function performUpkeep(bytes performData)",
]);

export function upkeepAction({ to, checkData }: UpkeepAction, { value, isOnEvent }: ActionContext): Action {
  // Chainlink's `cannotExecute` modifier admits only the zero address as the origin.
  const checkWith = (data: Hex) => ({ from: zeroAddress, to, data, revertIsFalse: false });
  const condition: Condition = isOnEvent
    ? {
        signature: "checkLog(Log,bytes)",
        hasPayload: true,
        check: (input) => checkWith(checkLog(input, checkData)),
      }
    : { signature: "checkUpkeep(bytes)", hasPayload: true, check: checkWith(checkUpkeep(checkData)) };
  return {
    target: to,
    call: "performUpkeep(bytes)",
    condition,
    calls: (_input, payload) => [
      {
        to,
        data: encodeFunctionData({ abi: AUTOMATION, functionName: "performUpkeep", args: [payload] }),
        value,
      },
    ],
  };
}

function checkUpkeep(checkData: Hex): Hex {
  return encodeFunctionData({ abi: AUTOMATION, functionName: "checkUpkeep", args: [checkData] });
}

function checkLog(input: TriggerInput, checkData: Hex): Hex {
  const log = input.log as RunLog | undefined;
  if (!log) throw new BadInput("checkLog needs a log, and this run has none");
  const struct = {
    index: BigInt(log.logIndex),
    timestamp: BigInt(log.blockTimestamp),
    txHash: log.transactionHash,
    blockNumber: BigInt(log.blockNumber),
    blockHash: log.blockHash,
    source: log.address,
    topics: log.topics,
    data: log.data,
  };
  return encodeFunctionData({ abi: AUTOMATION, functionName: "checkLog", args: [struct, checkData] });
}
