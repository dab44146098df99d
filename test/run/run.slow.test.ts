import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { answer, hold } from "../../devnet/faults.ts";
import { ADMIN_TOKEN, ALGOD_TOKEN, setScene } from "./scene.ts";

const RUN = "run --env-file arcron.env --port 0";
const SEND = /^POST \/v2\/transactions$/;

const occupantOf = (path) => JSON.parse(readFileSync(join(path, ".edgekeeper/occupant.json"), "utf8"));
const answers = (url) =>
  fetch(url).then(
    () => true,
    () => false,
  );
const untilGone = (url) => vi.waitUntil(async () => !(await answers(url)), 30_000);

function storedBytes(path) {
  const files = readdirSync(join(path, ".edgekeeper"), { recursive: true, withFileTypes: true });
  return files
    .filter((file) => file.isFile())
    .map((file) => readFileSync(join(file.parentPath, file.name), "latin1"));
}

test("an Arcron env file runs, is steered from outside, drains on SIGTERM, and leaks no secret", async () => {
  const { edgekeeper, path, chain, node, target, account, dueUpkeep } = await setScene();
  await chain.call(target, "set_refusing(bool)void", true);
  const id = dueUpkeep();
  node.add(answer(500, `bad token ${ALGOD_TOKEN}`), { times: 1 });
  const keeper = edgekeeper(RUN);
  const url = await keeper.url();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  await keeper.waitFor("execute_failed", { upkeep_id: id });

  const steer = (line, env?) => edgekeeper(`${line} --env-file arcron.env --url ${url}`, env).ended;
  const steered = await Promise.all([
    steer(`retry-now ${id} --json`),
    steer("retry-now 99"),
    steer("clear-backoff", { ADMIN_TOKEN: "not-the-admin-token" }),
  ]);
  expect(steered.map(({ code }) => code)).toEqual([1, 2, 2]);
  expect(JSON.parse(steered[0].stdout).outcome).toBe("failed");
  expect(await steer("clear-backoff")).toMatchObject({ code: 0, stdout: "localnet: 1 cleared\n" });

  // Miniflare's own tools stay out of reach.
  const rerouted = await fetch(`${url}/health`, { headers: { "mf-route-override": "controller" } });
  expect(await rerouted.json()).toMatchObject({ ok: true });
  expect((await fetch(`${url}/cdn-cgi/local/scheduled`)).status).toBe(404);

  const sending = hold();
  node.add(sending, { when: SEND });
  await chain.call(target, "set_refusing(bool)void", false);
  await sending.reached;
  keeper.signalGroup("SIGTERM");
  await keeper.waitFor("shutdown_requested", { signal: "SIGTERM" });
  sending.release();
  const { code, stdout, stderr } = await keeper.ended;
  expect([code, stderr, keeper.logged("runtime"), keeper.logged("started").length]).toEqual([0, "", [], 1]);
  expect(keeper.events.map(({ event }) => event).slice(-3)).toEqual([
    "shutdown_requested",
    "sent",
    "stopped",
  ]);

  const everything = [stdout, JSON.stringify(steered), ...storedBytes(path)].join();
  for (const secret of [account.mnemonic, ALGOD_TOKEN, ADMIN_TOKEN]) expect(everything).not.toContain(secret);
});

test("kill -9 leaves no second signer, frees the folder and the port, and keeps the backoff", async () => {
  const { edgekeeper, path, chain, node, registry, dueUpkeep } = await setScene();
  const broken = dueUpkeep({ target: 424_242n });
  const first = edgekeeper(RUN);
  const url = await first.url();
  await first.waitFor("execute_failed", { upkeep_id: broken });
  const rival = await edgekeeper(RUN).ended;
  expect(rival).toMatchObject({ code: 2, stderr: expect.stringContaining("another keeper is using") });

  const sending = hold("reply");
  node.add(sending, { when: SEND, times: 1 });
  const id = dueUpkeep();
  fetch(`${url}/networks/localnet/scan`, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  }).catch(() => {});
  await sending.reached;
  const task = () => fetch(`${url}/networks/localnet/tasks/${broken}`).then((reply) => reply.json());
  const { failures } = await task();
  const { controllerUrl } = occupantOf(path);
  first.child.kill("SIGKILL");
  const second = edgekeeper(`run --env-file arcron.env --port ${new URL(url).port}`);
  await untilGone(controllerUrl);

  await second.waitFor("executed", { upkeep_id: id });
  expect(failures).toBeGreaterThan(0);
  expect((await task()).failures).toBeGreaterThanOrEqual(failures);
  expect(await chain.executions(registry, 0)).toHaveLength(1);
});

test("a workerd that outlives both its parents reaches no node, and the next run ends it", async () => {
  const { edgekeeper, path, node, dueUpkeep } = await setScene();
  const first = edgekeeper(RUN);
  await first.waitFor("heartbeat");
  const { controllerUrl, processGroup: runtime } = occupantOf(path);
  // Stopped first, so that neither can clean up after the other.
  for (const signal of ["SIGSTOP", "SIGKILL"])
    for (const pid of [first.child.pid, runtime]) process.kill(pid, signal);
  await first.ended;

  dueUpkeep();
  node.takeRequests();
  await fetch(controllerUrl, { method: "POST", body: JSON.stringify({ operation: { kind: "start" } }) });
  expect(node.requests).toEqual([]);

  const second = edgekeeper(RUN);
  await second.waitFor("executed");
  expect(await answers(controllerUrl)).toBe(false);
});

test("a second signal exits without waiting for the pass", async () => {
  const { edgekeeper, node } = await setScene();
  const stuck = hold();
  node.add(stuck);
  const keeper = edgekeeper(`${RUN} --log-format text`);
  await stuck.reached;
  const signalling = setInterval(() => keeper.child.kill("SIGINT"), 300);
  const { code, stdout } = await keeper.ended.finally(() => clearInterval(signalling));
  expect(code).toBe(130);
  expect(stdout).toMatch(
    /^\d\d:\d\d:\d\d listening url=http:\/\/127.*\n.* shutdown_requested signal=SIGINT\n$/,
  );
});

test("--once sends, settles, logs a heartbeat and exits", async () => {
  const { edgekeeper, chain, target, account, dueUpkeep } = await setScene();
  const id = dueUpkeep();
  const once = edgekeeper("run --once --no-state", { KEEPER_MNEMONIC: account.mnemonic });
  expect(await once.ended).toMatchObject({ code: 0, stderr: "" });
  expect(once.logged("executed")).toMatchObject([{ upkeep_id: id }]);
  expect([once.events[0].event, once.events.at(-1).event]).toEqual(["started", "heartbeat"]);
  expect(await chain.counter(target)).toBe(1n);
});

test("A14: --once with no secret set is never green", async () => {
  const { edgekeeper } = await setScene();
  const { code, stdout } = await edgekeeper("run --once").ended;
  expect([code, stdout]).toEqual([1, expect.stringContaining("KEEPER_MNEMONIC is not set")]);
});

test("what cannot run exits 2, with its cause on stderr and in the log", async () => {
  const { edgekeeper, node } = await setScene();
  const refusals = {
    [`${RUN} --app-id 999`]: "999",
    "run --env-file arcron.env --align soon": "KEEPER_ALIGN_SECONDS",
    "run --sweep-dry-run": "do not change a keeper.toml",
    "run --port 0 --state keeper.toml": "--state",
    [`run --port ${node.port}`]: "--port",
  };
  for (const [line, cause] of Object.entries(refusals)) {
    const command = edgekeeper(line);
    expect(await command.ended, line).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    expect(command.logged("fatal"), line).toMatchObject([{ reason: expect.stringContaining(cause) }]);
  }
});
