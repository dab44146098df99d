import { availableParallelism } from "node:os";
import { join } from "node:path";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

const IN_WORKERD = "test/**/*.workerd.test.ts";
const ON_REAL_ALGOD = "test/**/*.localnet.test.ts";
// One suite for both the stand-in and a real node, which holds the first to the second.
const ON_EITHER_ALGOD = "test/**/*.scenario.test.ts";
const ON_REAL_GETH = "test/**/*.geth.test.ts";
const ON_EITHER_EVM_NODE = "test/evm/scenarios/!(*.slow).test.ts";
const SLOW = ["test/**/*.slow.test.ts"];

// Vite spells a text import its own way.
const textImports = {
  name: "text-imports",
  enforce: "pre",
  transform: (code: string, id: string) =>
    id.endsWith("/assets/index.ts") ? code.replaceAll('" with { type: "text" }', '?raw"') : null,
} as const;

function inNode(name: string, files: { include: string[]; exclude?: string[] }, env = {}) {
  // Many tests start the command, which then need not compile its libraries each time.
  const NODE_COMPILE_CACHE = join(import.meta.dirname, ".cache", "compiled");
  const timeouts = { testTimeout: 90_000, hookTimeout: 90_000 };
  return {
    plugins: [textImports],
    test: { name, css: true, env: { NODE_COMPILE_CACHE, ...env }, ...files, ...timeouts },
  };
}

export default defineConfig({
  test: {
    // Many tests spend their time waiting for a block, so there are more workers than a small machine has cores.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    projects: [
      inNode("node", {
        include: ["test/**/*.test.ts"],
        exclude: [IN_WORKERD, ON_REAL_ALGOD, ON_REAL_GETH, ...SLOW],
      }),
      inNode("slow", { include: SLOW }),
      inNode("geth", { include: [ON_REAL_GETH, ON_EITHER_EVM_NODE] }, { EDGEKEEPER_TEST_EVM: "geth" }),
      {
        plugins: [
          textImports,
          cloudflareTest({ remoteBindings: false, wrangler: { configPath: "test/worker/wrangler.toml" } }),
        ],
        test: { name: "workerd", include: [IN_WORKERD], testTimeout: 60_000 },
      },
      {
        test: {
          name: "localnet",
          include: [ON_REAL_ALGOD, ON_EITHER_ALGOD],
          // On a dev-mode node, one file's sends would move another's rounds.
          fileParallelism: false,
          env: { EDGEKEEPER_TEST_ALGOD: "real" },
          testTimeout: 600_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
