import { join } from "node:path";
import { encodeFunctionData, getAddress, toFunctionSelector } from "viem";
import { beforeEach, describe, expect, test } from "vitest";
import { examine } from "../../cli/doctor/doctor.ts";
import { onCall, rewriteResult, rpcError } from "../../devnet/rpc-faults.ts";
import { finding, invoke } from "../cli/invoke.ts";
import { ACTIONS, CODE_FILES, payee } from "./every-action.ts";
import {
  deployViaContracts,
  GENESIS_ACCOUNTS,
  MULTI_SEND,
  MULTI_SEND_ADDRESS,
  MULTI_SEND_CALL_ONLY,
  ROLE,
} from "./via-contracts.ts";
import { CONTRACTS, newAddress, startWorld } from "./world.ts";

const world = await startWorld({ accounts: GENESIS_ACCOUNTS });
const deploy = await deployViaContracts(world);
const files = { ...CODE_FILES, "Tally.json": JSON.stringify(CONTRACTS.Tally.abi) };
const NO_SUCH_METHOD = rpcError(-32601, "the method does not exist");

let tally;
beforeEach(async () => {
  const deployed = await world.deploy(CONTRACTS.Tally);
  tally = { ...deployed, address: getAddress(deployed.address) };
});

const jobOf = (via, keys) => `on = "manual"\nabi = "Tally.json"\n${via}\n${keys}`;
const markOn = ({ address }, id, more = "") => `{ to = "${address}", call = "mark", args = [${id}] ${more} }`;
const listOf = (...calls) => `calls = [${calls.join(", ")}]`;
const marks = async () => (await tally.logs("Marked")).map(({ args }) => args);
const fund = (to, value) => world.mined(world.client.sendTransaction({ to, value }));
const sent = () => world.client.getTransactionCount({ address: world.address });

/** Starts one run of each job. */
async function run(jobs) {
  const keeper = await world.keeper(jobs, { files });
  for (const name of Object.keys(jobs)) await keeper.keeper.submit(name, "1", { kind: "manual" });
  return keeper;
}

/** The first failure of each job, by its name. */
async function failuresOf(keeper, count = 1) {
  const reasons = () =>
    Object.fromEntries(
      keeper
        .events("execute_failed")
        .toReversed()
        .map(({ job, reason }) => [job, reason]),
    );
  await keeper.runUntil(() => Object.keys(reasons()).length >= count, { pollMs: 2_000 });
  return reasons();
}

function doctor(jobs) {
  const folder = world.folder(jobs, { files });
  return examine({ config: join(folder, "keeper.toml"), envFile: join(folder, ".dev.vars") });
}

describe.each(["safe", "roles", "gelato_proxy"])("through a %s", (kind) => {
  test("every action's call, and its check, come from the contract", async () => {
    const id = { safe: 10, roles: 20, gelato_proxy: 30 }[kind];
    const { via, caller } = await deploy[kind]({ targets: [tally.address, payee(id + 2)] });
    await fund(caller, 5n);
    await tally.write("setAsker", caller);
    const jobs = Object.entries(ACTIONS).map(([name, keys], index) => [
      name,
      jobOf(via, keys(tally.address, id + index)),
    ]);
    const keeper = await run(Object.fromEntries(jobs));
    await keeper.executed(jobs.length);

    expect((await marks()).map((mark) => mark.caller)).toEqual(Array(jobs.length - 1).fill(caller));
    expect(await world.client.getBalance({ address: payee(id + 2) })).toBe(1n);
    expect(await world.client.getBalance({ address: caller })).toBe(4n);
    expect(await sent()).toBe(jobs.length);
    expect(keeper.keeper.task("run").output).toEqual([`marking as ${caller}`]);
  });

  test("an inner revert fails in simulation with its own reason, and costs nothing", async () => {
    const open = await world.deploy(CONTRACTS.Tally);
    const token = await world.deploy(CONTRACTS.Token, 1, world.address, 0);
    const nobody = newAddress();
    const { via, caller } = await deploy[kind]({
      targets: [tally.address, open.address, token.address, nobody],
    });
    await tally.write("setShut", true);
    const transfer = `{ transfer = { token = "${token.address}", to = "${nobody}", amount = 1 } }`;
    const keeper = await run({
      one: jobOf(via, listOf(markOn(tally, 7))),
      batch: jobOf(via, listOf(markOn(open, 1), markOn(tally, 8))),
      poor: jobOf(via, listOf(markOn(open, 1), markOn(open, 2, ', value = "9 wei"'))),
      token: jobOf(via, listOf(markOn(open, 1), transfer)),
      typo: jobOf(via, listOf(markOn({ address: nobody }, 1))),
      notDue: jobOf(via, `${listOf(markOn(tally, 9))}\nskip_on_revert = true`),
    });
    expect(await failuresOf(keeper, 5)).toEqual({
      one: "execution reverted: Shut(7)",
      batch: `call 2 of 2, to ${tally.address}, would fail: execution reverted: Shut(8)`,
      poor: `${caller} holds 0 wei, and must send 9. Fund it`,
      token: expect.stringMatching(/^call 2 of 2.*the token returned false/),
      typo: expect.stringContaining(`there is no contract at ${nobody}`),
    });
    expect(keeper.keeper.task("notDue").reason).toContain("Shut(9)");
    expect(await sent()).toBe(0);
  });

  test("a batch whose last call fails only in its block is undone whole, and is not booked as executed", async () => {
    const last = await world.deploy(CONTRACTS.Tally);
    const { via } = await deploy[kind]({ targets: [tally.address, last.address] });
    const keeper = await run({ job: jobOf(via, listOf(markOn(tally, 1), markOn(last, 2))) });
    await shutBeforeTheKeeperLands(keeper, last);
    expect((await failuresOf(keeper)).job).toMatch(
      kind === "safe" ? /Safe logged that the inner call failed/ : /then reverted/,
    );
    expect([await marks(), keeper.events("executed")]).toEqual([[], []]);

    await last.write("setShut", false);
    await keeper.executed(1);
    expect(await marks()).toHaveLength(1);
  });

  test("a keeper without access is told how to get it, by its runs and by doctor, even with skip_on_revert", async () => {
    const { via } = await deploy[kind]({ keeper: newAddress(), targets: [tally.address] });
    const jobs = { job: jobOf(via, `${listOf(markOn(tally, 1))}\nskip_on_revert = true`) };
    const fix = {
      safe: `enableModule(${world.address})`,
      roles: `assignRoles(${world.address}, [${ROLE}], [true])`,
      gelato_proxy: "the account that created the Gelato tasks",
    }[kind];
    expect((await failuresOf(await run(jobs))).job).toContain(fix);
    expect(await doctor(jobs)).toContainEqual(finding("fail", "via", "The keeper", fix));
  });

  test("an address that has no such contract is named", async () => {
    const via = `via = { ${kind} = "${newAddress()}" ${kind === "roles" ? ', role = "keeper"' : ""} }`;
    const jobs = {
      call: jobOf(via, listOf(markOn(tally, 1))),
      code: jobOf(via, ACTIONS.run(tally.address, 1)),
    };
    const missing = expect.stringMatching(/^there is no (Safe|Roles modifier|contract) at/);
    expect(await failuresOf(await run(jobs), 2)).toEqual({ call: missing, code: missing });
    expect(await doctor(jobs)).toContainEqual(finding("fail", "via", "There is no such contract"));
  });

  test("doctor and simulate show the caller and the inner calls", async () => {
    const { via, caller } = await deploy[kind]({ targets: [tally.address] });
    const jobs = {
      job: jobOf(via, listOf(markOn(tally, 1), markOn(tally, 2))),
      code: jobOf(via, ACTIONS.run(tally.address, 3)),
    };
    const findings = await doctor(jobs);
    expect(findings.filter(({ check }) => check === "via")).toEqual([
      finding("ok", "via", "The keeper may call through"),
      finding("ok", "via", "one atomic transaction"),
      ...(kind === "roles" ? [] : [finding("warn", "via", "key controls everything", "Roles")]),
    ]);
    expect(findings.filter(({ check }) => check.startsWith("job"))).toMatchObject(
      Array(2).fill({ status: "ok", caller }),
    );

    const simulate = async (...args) =>
      (await invoke(["simulate", ...args], { cwd: world.folder(jobs, { files }) })).stdout;
    expect(await simulate("job")).toMatch(
      /1\. an atomic batch of 2 calls through the .*\n {3}1\. mark\(1\).*\n {3}2\. mark\(2\)/s,
    );
    expect(JSON.parse(await simulate("code", "--json"))).toMatchObject({
      outcome: "send",
      caller,
      output: [`marking as ${caller}`],
      calls: [{ inner: [{ to: tally.address, call: "mark(3)" }] }],
    });
  });
});

/** Shuts the target with a higher tip, once the keeper's transaction is in the pool. */
async function shutBeforeTheKeeperLands(keeper, { address }) {
  await keeper.runUntil(() => keeper.events("sent").length > 0);
  const fees = { maxPriorityFeePerGas: 10n ** 11n, maxFeePerGas: 10n ** 12n };
  await world.client.writeContract({
    address,
    abi: CONTRACTS.Tally.abi,
    functionName: "setShut",
    args: [true],
    ...fees,
  });
}

test("a Safe's false is not booked as executed if the job has left the config meanwhile", async () => {
  const { via } = await deploy.safe();
  const before = await run({ job: jobOf(via, listOf(markOn(tally, 1))) });
  await shutBeforeTheKeeperLands(before, tally);
  await world.clock.sleep(4_000);
  const after = await world.keeper(
    { other: jobOf("", listOf(markOn(tally, 2))) },
    { files, sql: before.sql },
  );
  await after.runUntil(() => after.keeper.report().flights === 0, { pollMs: 2_000 });
  expect([await sent(), await marks(), after.events("executed")]).toEqual([1, [], []]);
});

test("allow judges the inner call", async () => {
  const { via } = await deploy.safe();
  const job = jobOf(via, ACTIONS.run(tally.address, 1).replace("mark(uint256)", "toil(uint256)"));
  expect((await failuresOf(await run({ job }))).job).toContain(`Add to allow: { to = "${tally.address}"`);
});

test("checks find the contract's own balance and code, however many there are", async () => {
  const { via, caller } = await deploy.safe();
  await fund(caller, 77n);
  const holding = (wei) =>
    jobOf(via, `${listOf(markOn(tally, wei))}\nwhen = { call = "callerHolds", args = [${wei}] }`);
  const jobs = Object.fromEntries([75, 76, 77, 78, 79, 80].map((wei) => [`holds${wei}`, holding(wei)]));
  const keeper = await world.keeper(jobs, { files, settings: "batch_size = 4" });
  for (const name of Object.keys(jobs)) await keeper.keeper.submit(name, "1", { kind: "manual" });
  await keeper.executed(1);
  expect(await marks()).toMatchObject([{ id: 77n }]);
  expect(keeper.events("execute_failed")).toEqual([]);
});

describe("on a node without eth_simulateV1 or access lists", () => {
  beforeEach(() => {
    for (const method of ["eth_simulateV1", "eth_createAccessList"])
      onCall(world.proxy, method, NO_SUCH_METHOD);
  });

  test("a Safe's call gets the gas that its inner call needs", async () => {
    const { via } = await deploy.safe();
    const keeper = await run({ job: jobOf(via, `to = "${tally.address}"\ncall = "toil"\nargs = [1]`) });
    await keeper.executed(1);
    expect([(await marks()).length, await sent()]).toEqual([1, 1]);
  });

  test("a batch still fails with its inner reason", async () => {
    const { via } = await deploy.safe();
    await tally.write("setShut", true);
    const keeper = await run({
      job: jobOf(via, listOf(`{ to = "${tally.address}", call = "isDue" }`, markOn(tally, 2))),
    });
    expect((await failuresOf(keeper)).job).toMatch(/^call 2 of 2.*Shut\(2\)/);
  });
});

describe("MultiSendCallOnly", () => {
  const twoMarks = () => listOf(markOn(tally, 1), markOn(tally, 2));
  const withMultiSend = (via, { address }) => via.replace(" }", `, multi_send = "${address}" }`);

  test("is used at another address only if the code there is Safe's own", async () => {
    const { via } = await deploy.safe();
    const keeper = await run({
      genuine: jobOf(withMultiSend(via, await world.deploy(MULTI_SEND_CALL_ONLY)), twoMarks()),
      delegating: jobOf(withMultiSend(via, await world.deploy(MULTI_SEND)), twoMarks()),
      empty: jobOf(withMultiSend(via, { address: newAddress() }), twoMarks()),
    });
    const refused = expect.stringContaining("is not Safe's MultiSendCallOnly");
    expect(await failuresOf(keeper, 2)).toEqual({ delegating: refused, empty: refused });
    await keeper.executed(1);
    expect([(await marks()).length, await sent()]).toEqual([2, 1]);
  });

  test.each(["safe", "roles"])(
    "is done without where a %s cannot use it, and doctor says so",
    async (kind) => {
      const { via } = await deploy[kind]({ targets: [tally.address], unwraps: false });
      const isMultiSend = ({ params }) => params[0] === MULTI_SEND_ADDRESS;
      const otherCode = rewriteResult(() => MULTI_SEND.deployedBytecode);
      if (kind === "safe") onCall(world.proxy, "eth_getCode", otherCode, { when: isMultiSend });
      const shut = await world.deploy(CONTRACTS.Tally);
      await shut.write("setShut", true);
      const jobs = {
        job: jobOf(via, twoMarks()),
        doomed: jobOf(via, listOf(markOn(tally, 3), markOn(shut, 4))),
      };
      const keeper = await run(jobs);
      await keeper.executed(1);
      expect([(await marks()).map(({ id }) => id), await sent()]).toEqual([[1n, 2n], 2]);
      expect((await failuresOf(keeper)).doomed).toMatch(
        kind === "safe" ? /^call 2 of 2.*Shut\(4\)/ : /may not call that address/,
      );
      if (kind === "safe") expect(await doctor(jobs)).toContainEqual(finding("warn", "via", "not atomic"));
    },
  );
});

test("doctor finds a function that the role lacks though its job is not due, and a modifier that its Safe lacks", async () => {
  const { via, roles } = await deploy.roles({ isEnabled: false });
  await roles.write("scopeTarget", ROLE, tally.address);
  await tally.write("setAsker", newAddress());
  const findings = await doctor({ job: jobOf(via, ACTIONS.call(tally.address, 1)) });
  expect(findings.filter(({ status }) => status === "fail")).toEqual([
    finding("fail", "via", "is not a module of its Safe", `enableModule(${getAddress(roles.address)})`),
    finding(
      "fail",
      "via",
      "may not call that function",
      `${toFunctionSelector("mark(uint256)")} on ${tally.address}`,
    ),
  ]);
});

describe("a hand-written module call", () => {
  async function handWritten(name) {
    const { caller } = await deploy.safe();
    const data = encodeFunctionData({ abi: CONTRACTS.Tally.abi, functionName: "mark", args: [5] });
    const call = `call = "${name}(address,uint256,bytes,uint8)"\nargs = ["${tally.address}", 0, "${data}", 0]`;
    return { job: jobOf("", `to = "${caller}"\n${call}`) };
  }

  test("fails in simulation when the Safe returns false, and doctor warns of it", async () => {
    const jobs = await handWritten("execTransactionFromModuleReturnData");
    await tally.write("setShut", true);
    expect((await failuresOf(await run(jobs))).job).toBe(
      "the module call returned false: execution reverted: Shut(5)",
    );
    expect(await doctor(jobs)).toContainEqual(finding("warn", "job job", "a module's call", "via = { safe"));
  });

  test("is read from its receipt", async () => {
    const keeper = await run(await handWritten("execTransactionFromModule"));
    await shutBeforeTheKeeperLands(keeper, tally);
    expect((await failuresOf(keeper)).job).toContain("the inner call failed");
    await keeper.runFor(20_000);
    expect([keeper.events("executed"), await sent()]).toEqual([[], 1]);
  });
});
