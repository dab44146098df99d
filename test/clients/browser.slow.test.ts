// The two exports as they are shipped, bundled again as a web app would, and used from a page.
import { createServer } from "node:http";
import { join } from "node:path";
import { build } from "esbuild";
import { privateKeyToAddress } from "viem/accounts";
import { describe, expect, it, onTestFinished } from "vitest";
import { demoCounterBytecode } from "../../contracts/evm/artifacts/demo-counter-bytecode.ts";
import { startAlgorandStandIn } from "../../devnet/algorand.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { CLIENT_BUILD } from "../../scripts/client-build.js";
import { CHROMIUM, visit } from "../dashboard/browser.ts";

const outdir = join(import.meta.dirname, "../../.cache/clients");
await build({ ...CLIENT_BUILD, outdir });

/** Serves a page that puts these modules on `window`, and passes its requests under /node to a node. */
async function pageWith(modules, nodeUrl) {
  const contents = Object.entries(modules)
    .map(([name, path]) => `import * as ${name} from "${path}"; window.${name} = ${name};`)
    .join("\n");
  const app = await build({
    stdin: { contents, resolveDir: outdir },
    bundle: true,
    platform: "browser",
    write: false,
  });
  const server = createServer(async (request, response) => {
    if (request.url === "/app.js") return response.end(app.outputFiles[0].text);
    if (!request.url.startsWith("/node"))
      return response
        .setHeader("content-type", "text/html; charset=utf-8")
        .end('<script src="/app.js"></script>');
    const reply = await fetch(nodeUrl + request.url.slice("/node".length), {
      method: request.method,
      headers: { "content-type": request.headers["content-type"] ?? "" },
      body: request.method === "POST" ? Buffer.concat(await request.toArray()) : undefined,
    });
    response.writeHead(reply.status).end(Buffer.from(await reply.arrayBuffer()));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return visit(`http://127.0.0.1:${server.address().port}/`);
}

it("both load in Node, with their ABIs", async () => {
  const [evm, algorand] = await Promise.all(
    ["evm", "algorand"].map((name) => import(join(outdir, `${name}.js`))),
  );
  expect(evm.registryAbi).toContainEqual(expect.objectContaining({ name: "registerCron" }));
  expect(algorand.registryArc56.methods).toContainEqual(expect.objectContaining({ name: "execute" }));
  expect(algorand.Refusal).toBe(evm.Refusal);
});

describe.skipIf(!CHROMIUM)("in Chromium", () => {
  it("a page deploys an EVM registry and registers a task, through an account that the wallet holds", async () => {
    const anvil = await startAnvil();
    onTestFinished(() => anvil.stop());
    const page = await pageWith({ evm: "./evm.js", viem: "viem" }, anvil.url);
    const account = privateKeyToAddress(anvil.keys[0]);

    const seen = await page.evaluate(
      async ([account, bytecode]) => {
        const client = viem
          .createWalletClient({ account, transport: viem.http("/node"), pollingInterval: 50 })
          .extend(viem.publicActions);
        const hash = await client.deployContract({
          abi: [],
          bytecode: viem.concat([bytecode, viem.pad("0x3c")]),
          chain: null,
        });
        const { contractAddress: to } = await client.waitForTransactionReceipt({ hash });
        const deployed = await (await evm.planDeploy({ client })).send();
        const registry = await evm.openRegistry({ client, address: deployed.registry });
        const calling = (functionName) => ({
          call: { to, abi: viem.parseAbi([`function ${functionName}()`]), functionName },
          cron: "0 9 * * mon-fri",
        });
        const refusal = await registry.planRegister(calling("absent")).catch((error) => error);
        const { id } = await (await registry.planRegister(calling("tick"))).send();
        return {
          code: refusal.code,
          hasNode: "Buffer" in window || "process" in window,
          ...(await registry.inspectTask(id)),
        };
      },
      [account, demoCounterBytecode],
    );
    expect(seen).toMatchObject({
      hasNode: false,
      code: "CallFails",
      task: { id: 0n, owner: account, cron: "0 9 * * 1-5" },
      diagnosis: { state: "waiting" },
    });
  });

  it("a page deploys an Algorand registry, and registers and cancels an upkeep", async () => {
    const chain = await startAlgorandStandIn({ devMode: true });
    onTestFinished(() => chain.stop());
    const page = await pageWith({ algorand: "./algorand.js", algosdk: "algosdk" }, chain.url);
    const target = await chain.deployDemoTarget();

    const seen = await page.evaluate(
      async ([mnemonic, target]) => {
        const account = algosdk.mnemonicToSecretKey(mnemonic);
        const signing = {
          algod: new algosdk.Algodv2("", `${location.origin}/node`),
          sender: account.addr,
          signer: algosdk.makeBasicAccountTransactionSigner(account),
        };
        const { registry: appId } = await (await algorand.planDeploy(signing)).send();
        const registry = await algorand.openRegistry({ ...signing, appId });
        const plan = await registry.planRegister({
          target,
          call: { method: "tick()uint64" },
          every: { rounds: 50 },
        });
        const { id } = await plan.send();
        const { upkeeps } = await registry.listUpkeeps();
        await (await registry.planCancel(id)).send();
        return { warnings: plan.warnings, upkeeps, after: await registry.inspectUpkeep(id) };
      },
      [chain.funder.mnemonic, target],
    );
    expect(seen).toMatchObject({
      warnings: [{ code: "RegistryUnfrozen" }],
      upkeeps: [{ id: 0n, target, fee: 4_000n, escrow: 400_000n, intervalRounds: 50 }],
      after: { diagnosis: { state: "ended" } },
    });
  });
});
