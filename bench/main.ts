// `npm run bench -- NAME…` runs some benchmarks, and no name runs them all. docs/performance.md has the method.
import { cpus } from "node:os";

const BENCHMARKS: Record<string, () => Promise<{ run(): Promise<void> }>> = {
  "arcron-lateness": () => import("./arcron/lateness.ts"),
  "arcron-relay": () => import("./arcron/relay.ts"),
  "arcron-burst": () => import("./arcron/burst.ts"),
  "arcron-scan": () => import("./arcron/cold-scan.ts"),
  "arcron-day": () => import("./arcron/day.ts"),
  "arcron-size": () => import("./arcron/size.ts"),
  "evm-jobs": () => import("./evm-jobs.ts"),
  "evm-events": () => import("./evm-events.ts"),
  "evm-on-time": () => import("./evm-on-time.ts"),
  signers: () => import("./signers.ts"),
  "evm-registry": () => import("./evm-registry.ts"),
  "evm-day": () => import("./evm-day.ts"),
  "code-jobs": () => import("./code-jobs.ts"),
  "registry-gas": () => import("./registry-gas.ts"),
  "registry-profit": () => import("./registry-profit.ts"),
  dashboard: () => import("./dashboard.ts"),
  "run-memory": () => import("./run-memory.ts"),
};

const wanted = process.argv.slice(2);
const chosen = Object.entries(BENCHMARKS).filter(
  ([name]) => wanted.length === 0 || wanted.some((start) => name.startsWith(start)),
);
if (chosen.length === 0) {
  console.error(`No such benchmark. There are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const [name, load] of chosen) {
  console.error(`Running ${name}…`);
  await (await load()).run();
}
