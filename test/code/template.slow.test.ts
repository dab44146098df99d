import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { init } from "../../cli/init/init.ts";
import { openCode } from "../../cli/project/open-code.ts";
import { readConfig } from "../../cli/support/config.ts";
import { serveHosts, TARGET, writeFolder } from "./project.ts";

test.each([
  [
    "evm",
    { chainId: "8453", rpc: "https://node.test", to: TARGET },
    { to: TARGET, signature: "update(uint256)" },
  ],
  ["algorand", { genesis: "localnet", to: "1234" }, { to: 1234, args: [2000_50000000n] }],
])("init --template writes a price pusher that runs on %s", async (_chain, flags, call) => {
  const folder = writeFolder({ "empty.env": "" });
  const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await init(folder, { ...flags, template: true, watchOnly: true, yes: true }).finally(() =>
    stdout.mockRestore(),
  );
  const loaded = readConfig({ config: join(folder, "keeper.toml"), envFile: join(folder, "empty.env") });
  expect(loaded.config.warnings).toEqual([]);

  serveHosts({ "api.coinbase.com": () => Response.json({ data: { amount: "2000.5" } }) });
  const runCode = (await openCode(loaded)).forNetwork(loaded.config.networks[0].name);
  const request = {
    kind: "decide",
    job: "price",
    run: { key: "0", dueMs: 0, trigger: { kind: "schedule" } },
  };
  const first = await runCode({ ...request, storage: new Map() });
  expect(first.calls).toMatchObject([call]);
  expect(await runCode({ ...request, storage: first.storage })).toMatchObject({ kind: "skip" });
});
