// Walks a contract's accounts, one page in each run, and settles those that are overdue. Its place is kept in
// storage, so a list of any length fits within a run's limits.
import { defineJob } from "edgekeeper/jobs";
import { parseAbi } from "viem";

const abi = parseAbi([
  "function accountCount() view returns (uint256)",
  "function accounts(uint256 index) view returns (address)",
  "function isOverdue(address account) view returns (bool)",
  "function settle(address account)",
]);

/** Even if every account of a page is overdue, its calls are within the limit of 64. */
const PAGE_SIZE = 50;

export default defineJob(async ({ client, params, storage }) => {
  const ledger = { address: params.ledger, abi };
  const count = Number(await client.readContract({ ...ledger, functionName: "accountCount" }));
  const stored = (await storage.get<number>("next")) ?? 0;
  const first = stored < count ? stored : 0;
  const end = Math.min(first + PAGE_SIZE, count);
  await storage.set("next", end);

  // Reads that start together share a request, so a page costs two.
  const indexes = Array.from({ length: end - first }, (_, offset) => BigInt(first + offset));
  const accounts = await Promise.all(
    indexes.map((index) => client.readContract({ ...ledger, functionName: "accounts", args: [index] })),
  );
  const isOverdue = await Promise.all(
    accounts.map((account) => client.readContract({ ...ledger, functionName: "isOverdue", args: [account] })),
  );

  const overdue = accounts.filter((_, index) => isOverdue[index]);
  if (overdue.length === 0) return { skip: `none of ${accounts.length} accounts is overdue` };
  return {
    calls: overdue.map((account) => ({ to: params.ledger, abi, functionName: "settle", args: [account] })),
  };
});
