import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startLocalWorker } from "../../cli/local/worker.ts";
import { startGeth } from "../../devnet/geth.ts";
import { answered, answering, CONTRACTS, networkToml, userOf } from "./world.ts";

const EVENTS = 1_000;
const PATIENCE = { timeout: 240_000, interval: 200 };

test("1,000 events in one block, with the Worker killed in the middle, are each answered once", {
  timeout: 600_000,
}, async () => {
  const geth = await startGeth({ blockTimeSeconds: 1 });
  const stateDir = await mkdtemp(join(tmpdir(), "edgekeeper-burst-"));
  onTestFinished(() => Promise.all([geth.stop(), rm(stateDir, { recursive: true, force: true })]));
  const isMined = (client, hash) => client.getTransactionReceipt({ hash });
  const user = userOf(geth, (client, hash) => vi.waitFor(() => isMined(client, hash), PATIENCE));
  const oracle = await user.deploy(CONTRACTS.Oracle);

  const events = [];
  async function startWorker() {
    const variables = {
      KEY: geth.keys[1],
      EDGEKEEPER_TOML: networkToml(geth, geth.url, { job: answering(oracle) }),
    };
    const onEvent = (event) => events.push(event);
    const worker = await startLocalWorker({ variables, stateDir, host: "127.0.0.1", port: 0, onEvent });
    onTestFinished(() => worker.kill());
    await worker.operate({ kind: "start" });
    await worker.keepTime();
    return worker;
  }

  const doomed = await startWorker();
  await oracle.write("request", 0, EVENTS);
  await vi.waitUntil(async () => (await oracle.read("total")) >= EVENTS / 3, PATIENCE);
  await doomed.kill();
  expect(await oracle.read("total")).toBeLessThan(EVENTS);

  const worker = await startWorker();
  const queued = async () =>
    (await (await fetch(`${worker.url}/networks/evm/tasks/job`)).json()).facts.queued;
  await vi.waitUntil(async () => (await oracle.read("total")) >= EVENTS && (await queued()) === 0, PATIENCE);
  expect((await answered(oracle)).sort((a, b) => a - b)).toEqual(
    Array.from({ length: EVENTS }, (_, id) => id),
  );
  expect(events.filter(({ event }) => event === "execute_failed")).toEqual([]);
});
