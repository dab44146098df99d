import { defineJob, type OnSuccess } from "edgekeeper/jobs";
import { parseAbi, parseEther } from "viem";

const abi = parseAbi(["function pending() view returns (uint256)", "function harvest()"]);

export default defineJob(async ({ client, params }) => {
  const pending = await client.readContract({ address: params.vault, abi, functionName: "pending" });
  if (pending < parseEther("1")) return { skip: "too little to harvest" };
  return { calls: [{ to: params.vault, abi, functionName: "harvest" }] };
});

export const onSuccess: OnSuccess = async ({ secrets, storage, txIds }) => {
  const count = ((await storage.get<number>("harvests")) ?? 0) + 1;
  await storage.set("harvests", count);
  const body = JSON.stringify({ text: `Harvest ${count}: ${txIds[0]}` });
  await fetch(String(secrets.SLACK_URL), { method: "POST", body });
};
