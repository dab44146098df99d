import { availableParallelism } from "node:os";
import { join } from "node:path";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

const IN_WORKERD = "test/**/*.workerd.test.ts";
const ON_REAL_ALGOD = "test/**/*.localnet.test.ts";
const ON_REAL_GETH = "test/**/*.geth.test.ts";
// Running one suite on both the stand-in and a real node keeps the stand-in honest.
const ON_EITHER_ALGOD = "test/**/*.scenario.test.ts";
const ON_EITHER_EVM_NODE = ["test/evm/scenarios/!(*.slow).test.ts", "test/evm-jobs/!(*.geth).test.ts"];
/** Tests that start the Worker, a browser or another process, that wait for real seconds, or that run many passes. */
const SLOW = [
  "test/**/*.slow.test.ts",
  "test/*/worker.test.ts",
  "test/algorand/{event-feed,groups,jobs,pitfalls,relay,replies,serving}.test.ts",
  "test/algorand/{actions,events,keeper,relay}.scenario.test.ts",
  "test/cli/{doctor,doctor.scenario,doctor-limits}.test.ts",
  "test/cli/creators/{algorand,algorand.scenario,evm}.test.ts",
  "test/config/as-saved.test.ts",
  "test/core/jobs/ticks.test.ts",
  "test/dashboard/pages.test.ts",
  "test/evm/{sender,storm,ticks}.test.ts",
  "test/evm/scenarios/{kms,on-time,private,providers,rewards,sending}.test.ts",
  "test/evm-jobs/{calls,events,simulate}.test.ts",
  "test/evm-registry/{earning,limits,serving}.test.ts",
  "test/keys/algorand.scenario.test.ts",
  "test/scripts/launch.test.ts",
  "test/simulation/simulation.test.ts",
  "test/worker/deploy.test.ts",
];

// Vite spells a text import its own way.
const textImports = {
  name: "text-imports",
  enforce: "pre",
  transform: (code: string, id: string) =>
    id.endsWith("/assets/index.ts") ? code.replaceAll('" with { type: "text" }', '?raw"') : null,
} as const;

function inNode(name: string, { env = {}, ...options }: { env?: object; [option: string]: unknown }) {
  // Tests that start the command share a cache, so that each need not compile the libraries again.
  const NODE_COMPILE_CACHE = join(import.meta.dirname, ".cache", "compiled");
  return {
    plugins: [textImports],
    // An example imports the package by its name, which would otherwise need a build.
    resolve: { alias: { "edgekeeper/evm": join(import.meta.dirname, "clients/evm/index.ts") } },
    test: {
      name,
      css: true,
      env: { NODE_COMPILE_CACHE, ...env },
      globalSetup: "test/support/scratch-folder.ts",
      testTimeout: 90_000,
      hookTimeout: 90_000,
      ...options,
    },
  };
}

export default defineConfig({
  test: {
    // Many tests spend their time waiting for a node, so there are more workers than a small machine has cores.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    projects: [
      inNode("node", {
        include: ["test/**/*.test.ts"],
        exclude: [IN_WORKERD, ON_REAL_ALGOD, ON_REAL_GETH, ...SLOW],
        // Loading viem, algosdk and the keeper takes longer than most files' tests, so a worker does it once.
        isolate: false,
      }),
      {
        plugins: [
          textImports,
          cloudflareTest({ remoteBindings: false, wrangler: { configPath: "test/worker/wrangler.toml" } }),
        ],
        test: { name: "workerd", include: [IN_WORKERD], testTimeout: 60_000 },
      },
      inNode("slow", { include: SLOW }),
      inNode("geth", {
        include: [ON_REAL_GETH, ...ON_EITHER_EVM_NODE],
        env: { EDGEKEEPER_TEST_EVM: "geth" },
      }),
      inNode("localnet", {
        include: [ON_REAL_ALGOD, ON_EITHER_ALGOD],
        // On a dev-mode node, one file's sends would move another's rounds.
        fileParallelism: false,
        env: { EDGEKEEPER_TEST_ALGOD: "real" },
        testTimeout: 600_000,
        hookTimeout: 300_000,
      }),
    ],
  },
});
