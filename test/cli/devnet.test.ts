import { expect, test } from "vitest";
import { folderWith, invoke } from "./invoke.ts";

// scripts/check-tutorials.ts runs the chains themselves.
test.each([
  ['chain = "evm"\nchain_id = 1', "networks.a.rpc: a practice chain needs an address such as"],
  ['chain = "algorand"\ngenesis = "testnet"', 'a practice chain needs genesis = "localnet"'],
])("devnet refuses a network that is not local: %s", async (keys, message) => {
  const toml = `[networks.a]\n${keys}\nrpc = "https://node.test"\nwatch_only = true`;
  const result = await invoke(["devnet"], { cwd: folderWith({ "keeper.toml": toml }) });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
